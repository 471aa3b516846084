"""The default store: one SQLite file in the data folder."""

import fcntl
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pickwise.errors import DamagedError, ExhaustedError, NotReadyError, UnavailableError
from pickwise.store.base import FORMAT_VERSION, PAGE, Published, Tail, check_format

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE records (log TEXT, position INTEGER, record BLOB, PRIMARY KEY (log, position));
CREATE TABLE snapshots (log TEXT PRIMARY KEY, snapshot BLOB);
CREATE TABLE weights (campaign TEXT PRIMARY KEY, weights TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_LENGTH = "SELECT coalesce(max(position) + 1, 0) FROM records WHERE log = ?"


class _Connection:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self.raw = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)

    @contextmanager
    def transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self.raw:
                self.raw.execute(begin)
                yield self.raw
        except sqlite3.ProgrammingError as error:
            raise UnavailableError(f"the store is closed: {error}") from error
        except sqlite3.DatabaseError as error:
            code = error.sqlite_errorcode & 0xFF
            if code == sqlite3.SQLITE_FULL:
                raise ExhaustedError(f"the disk that holds {self._path.name} is full") from error
            damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            kind = DamagedError if damaged else UnavailableError
            raise kind(f"{self._path.name}: {error}") from error

    def close(self) -> None:
        with self._lock:
            self.raw.close()


class SqliteStore:
    """With `exclusive` off it opens beside a running server, as a backup does."""

    def __init__(
        self, folder: Path, clock: Callable[[], float] = time.time, *, exclusive: bool = True
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        path, self._clock = folder / "state.sqlite", clock
        self._claim = (folder / "state.lock").open("a")
        try:
            if exclusive:
                fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._claim.close()
            raise NotReadyError(
                f"another server is using {folder}; replicas need --redis-url"
            ) from None
        # Two connections, so that a read never waits for a write to reach the disk.
        self._writer, self._reader = _Connection(path), _Connection(path)
        try:
            with self._writer.transaction("PRAGMA synchronous = FULL") as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                check_format(str(path), version)
                if not version:
                    database.executescript(_SCHEMA)
        except Exception:
            self.close()
            raise

    def read(self, log: str, offset: int, count: int = PAGE) -> Tail:
        with self._reader.transaction("BEGIN") as database:
            length = database.execute(_LENGTH, (log,)).fetchone()[0]
            if length <= offset:
                return Tail([], length, self._clock())
            found = database.execute(
                "SELECT record FROM records WHERE log = ? AND position >= ?"
                " ORDER BY position LIMIT ?",
                (log, offset, count),
            )
            return Tail([record for (record,) in found], length, self._clock())

    def append(
        self, log: str, offset: int, records: Sequence[bytes], published: Published | None = None
    ) -> bool:
        with self._writer.transaction("BEGIN IMMEDIATE") as database:
            if database.execute(_LENGTH, (log,)).fetchone()[0] != offset:
                return False
            database.executemany(
                "INSERT INTO records VALUES (?, ?, ?)",
                [(log, position, record) for position, record in enumerate(records, offset)],
            )
            if published:
                database.execute(
                    "REPLACE INTO weights VALUES (?, ?)",
                    (published.campaign, json.dumps(dict(published.weights))),
                )
            return True

    def snapshot(self, log: str) -> bytes | None:
        with self._reader.transaction("BEGIN") as database:
            row = database.execute(
                "SELECT snapshot FROM snapshots WHERE log = ?", (log,)
            ).fetchone()
        return row[0] if row else None

    def save_snapshot(self, log: str, snapshot: bytes) -> None:
        with self._writer.transaction("BEGIN IMMEDIATE") as database:
            if database.execute(_LENGTH, (log,)).fetchone()[0]:
                database.execute("REPLACE INTO snapshots VALUES (?, ?)", (log, snapshot))

    def weights(self, campaign: str) -> dict[str, float]:
        with self._reader.transaction("BEGIN") as database:
            query = "SELECT weights FROM weights WHERE campaign = ?"
            row = database.execute(query, (campaign,)).fetchone()
        return dict(json.loads(row[0])) if row else {}

    def drop(self, log: str, campaign: str | None = None) -> None:
        with self._writer.transaction("BEGIN IMMEDIATE") as database:
            database.execute("DELETE FROM records WHERE log = ?", (log,))
            database.execute("DELETE FROM snapshots WHERE log = ?", (log,))
            database.execute("DELETE FROM weights WHERE campaign = ?", (campaign,))

    def close(self) -> None:
        self._reader.close()
        self._writer.close()
        self._claim.close()
