"""The default store: one SQLite file in the data folder."""

import itertools
import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import filelock

from pickwise.errors import (
    DamagedError,
    ExhaustedError,
    NotReadyError,
    ServiceError,
    UnavailableError,
)
from pickwise.store.base import (
    FORMAT_VERSION,
    PAGE,
    LogGoneError,
    Published,
    Tail,
    check_format,
    checksums,
    verify,
)
from pickwise.store.files import is_scratch

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE logs (log TEXT PRIMARY KEY, length INTEGER) WITHOUT ROWID;
CREATE TABLE records (
    log TEXT, position INTEGER, checksum INTEGER, record BLOB, PRIMARY KEY (log, position)
);
CREATE TABLE snapshots (log TEXT PRIMARY KEY, snapshot BLOB);
CREATE TABLE weights (campaign TEXT PRIMARY KEY, weights TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
# Every statement here is sound, so a plain error means that the tables are not.
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
# By default the write-ahead log takes 4 MB, which is more than a small pool does.
_SHORT_WAL = "PRAGMA wal_autocheckpoint = 250", f"PRAGMA journal_size_limit = {1 << 20}"
_CHECKPOINT = "PRAGMA wal_checkpoint(TRUNCATE)"
_BUSY_SECONDS = 30
_UNKNOWN = 0, -1  # an extent that ends at no offset


def _trimmed(log: str) -> str:
    """The name under which `logs` has the length of the part that was trimmed."""
    return f"{log} trimmed"


def _extent(database: sqlite3.Connection, log: str) -> tuple[int, int]:
    """The first offset and the length. Both are kept twice, so that a loss shows at either end."""
    first, length, lowest, counted = database.execute(
        "SELECT coalesce((SELECT length FROM logs WHERE log = :trimmed), 0),"
        " coalesce((SELECT length FROM logs WHERE log = :log), 0),"
        " coalesce((SELECT min(position) FROM records WHERE log = :log), 0),"
        " coalesce((SELECT max(position) + 1 FROM records WHERE log = :log), 0)",
        {"log": log, "trimmed": _trimmed(log)},
    ).fetchone()
    if (first, length) != (lowest, counted):
        raise LogGoneError(log)
    return first, length


class _Connection:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self.raw = sqlite3.connect(
            path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    @contextmanager
    def transaction(self, *first: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self.raw:
                for statement in first:
                    self.raw.execute(statement)
                yield self.raw
        except sqlite3.ProgrammingError as error:
            raise UnavailableError(f"the store is closed: {error}") from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            # An error without a code is Python's own: text in the file is not UTF-8.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code == sqlite3.SQLITE_FULL:
                raise ExhaustedError(f"the disk that holds {self._path.name} is full") from error
            if code in _DAMAGE:
                raise DamagedError(
                    f"{self._path.name} is damaged ({error}): restore a backup"
                ) from error
            raise UnavailableError(f"cannot use {self._path.name}: {error}") from error

    def close(self) -> None:
        with self._lock:
            self.raw.close()


class SqliteStore:
    """With `exclusive` off it opens beside a running server, as a backup does."""

    def __init__(
        self, folder: Path, clock: Callable[[], float] = time.time, *, exclusive: bool = True
    ) -> None:
        path, self._clock = folder / "state.sqlite", clock
        # The only writer knows where each log ends, so a look for news need not wait for the file.
        self._extents: dict[str, tuple[int, int]] = {}
        self._exclusive = exclusive
        with ExitStack() as opened:
            try:
                folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                if exclusive:
                    claim = filelock.FileLock(folder / "state.lock", timeout=0, thread_local=False)
                    opened.enter_context(claim)
                # Two connections, so that a read never waits for a write to reach the disk.
                self._writer = opened.enter_context(closing(_Connection(path)))
                self._reader = opened.enter_context(closing(_Connection(path)))
            except filelock.Timeout:
                raise NotReadyError(
                    f"another server is using {folder}, or a local client that is still open."
                    " Close that one first; replicas need --redis-url"
                ) from None
            except (OSError, sqlite3.OperationalError) as error:
                raise NotReadyError(f"cannot keep state in {folder}: {error}") from error
            synchronous = f"PRAGMA synchronous = {'OFF' if is_scratch(folder) else 'FULL'}"
            with self._writer.transaction(synchronous, *_SHORT_WAL) as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                check_format(str(path), version)
                if not version:
                    database.executescript(_SCHEMA)
            self._is_current = version in (0, FORMAT_VERSION)
            self._opened = opened.pop_all()

    def read(self, log: str, offset: int, count: int = PAGE) -> Tail:
        first, length = self._extents.get(log, _UNKNOWN)
        if self._exclusive and length == offset:
            return Tail([], length, self._clock(), first)
        with self._reader.transaction("BEGIN") as database:
            first, length = _extent(database, log)
            if length:
                self._extents.setdefault(log, (first, length))
            if length <= offset:
                return Tail([], length, self._clock(), first)
            found = database.execute(
                "SELECT checksum, coalesce(CAST(record AS BLOB), x'') FROM records"
                " WHERE log = ? AND position >= ? ORDER BY position LIMIT ?",
                (log, offset, count),
            ).fetchall()
        tail = Tail([record for _, record in found], length, self._clock(), first)
        return verify(log, offset, count, tail, [checksum for checksum, _ in found])

    def append(
        self, log: str, offset: int, records: Sequence[bytes], published: Published | None = None
    ) -> bool:
        with self._writer.transaction("BEGIN IMMEDIATE") as database:
            first, length = self._extents[log] = _extent(database, log)
            if length != offset:
                return False
            rows = zip(
                itertools.repeat(log),
                itertools.count(offset),
                checksums(log, offset, records),
                records,
            )
            database.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", rows)
            database.execute("REPLACE INTO logs VALUES (?, ?)", (log, offset + len(records)))
            if published:
                database.execute(
                    "REPLACE INTO weights VALUES (?, ?)",
                    (published.campaign, json.dumps(dict(published.weights))),
                )
            self._commit(database)
            self._extents[log] = first, offset + len(records)
            return True

    def _commit(self, database: sqlite3.Connection) -> None:
        if not self._is_current:
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        database.commit()
        self._is_current = True

    def trim(self, log: str, offset: int, restated: bytes | None = None) -> None:
        with self._writer.transaction("BEGIN IMMEDIATE") as database:
            first, length = _extent(database, log)
            if not first < offset < length:
                return
            database.execute("DELETE FROM records WHERE log = ? AND position < ?", (log, offset))
            database.execute("DELETE FROM snapshots WHERE log = ?", (log,))
            if restated is not None:
                row = log, offset, *checksums(log, offset, [restated]), restated
                database.execute("REPLACE INTO records VALUES (?, ?, ?, ?)", row)
            database.execute("REPLACE INTO logs VALUES (?, ?)", (_trimmed(log), offset))
            self._commit(database)
            self._extents[log] = offset, length
        self._shrink()

    def purge(self) -> str:
        # A deleted row can stay in the unused part of a page, even under `secure_delete`.
        with self._writer.transaction("VACUUM") as database:
            is_blocked, *_ = database.execute(_CHECKPOINT).fetchone()
        if is_blocked:
            raise UnavailableError(
                "another program is reading state.sqlite, so state.sqlite-wal cannot be emptied"
            )
        return ""

    def _shrink(self) -> None:
        """The file shrinks at a checkpoint; if this one fails, a later one does it."""
        with suppress(ServiceError), self._writer.transaction() as database:
            database.execute("PRAGMA busy_timeout = 100")  # writes wait meanwhile
            try:
                database.execute(_CHECKPOINT)
            finally:
                database.execute(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")

    def snapshot(self, log: str) -> bytes | None:
        with self._reader.transaction("BEGIN") as database:
            row = database.execute(
                "SELECT CAST(snapshot AS BLOB) FROM snapshots WHERE log = ?", (log,)
            ).fetchone()
        return row[0] if row else None

    def save_snapshot(self, log: str, snapshot: bytes, offset: int = 0) -> None:
        with self._writer.transaction("BEGIN IMMEDIATE") as database:
            first, length = _extent(database, log)
            if length and (offset > first or not first):
                database.execute("REPLACE INTO snapshots VALUES (?, ?)", (log, snapshot))

    def weights(self, campaign: str) -> dict[str, float]:
        with self._reader.transaction("BEGIN") as database:
            query = "SELECT weights FROM weights WHERE campaign = ?"
            row = database.execute(query, (campaign,)).fetchone()
        return dict(json.loads(row[0])) if row else {}

    def drop(self, log: str, campaign: str | None = None) -> None:
        with self._writer.transaction("BEGIN IMMEDIATE") as database:
            for table in ("logs", "records", "snapshots"):
                database.execute(f"DELETE FROM {table} WHERE log = ?", (log,))
            database.execute("DELETE FROM logs WHERE log = ?", (_trimmed(log),))
            database.execute("DELETE FROM weights WHERE campaign = ?", (campaign,))
            self._extents[log] = _UNKNOWN  # so that no read under way can put the old one back
        self._shrink()

    def close(self) -> None:
        self._exclusive = False
        self._opened.close()
