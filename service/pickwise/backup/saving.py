"""Takes a backup while servers go on writing.

Logs only grow and files never change, so any first part of a log is a state that the service was
in. Campaigns are copied before pools, so that every label's item is in the backup too.
"""

import json
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

from google.protobuf.message import Message

from pickwise.arrays import blocks
from pickwise.backup.archive import (
    BACKUP_VERSION,
    CATALOG,
    MANIFEST,
    Contents,
    entry_in,
    log_of,
    write_record,
)
from pickwise.campaign.state import CampaignState
from pickwise.engine.catalog import CATALOG_LOG
from pickwise.errors import DamagedError, ExistsError, GoneError, NotFoundError, UnavailableError
from pickwise.pool.state import PoolState
from pickwise.store.base import PAGE, LogGoneError, Store
from pickwise.store.events.campaign_pb2 import CampaignEvent
from pickwise.store.events.catalog_pb2 import CatalogEvent, Entry
from pickwise.store.events.pool_pb2 import PoolEvent
from pickwise.store.files import Folder, decode_arrays, reading, sync_folder
from pickwise.store.journal import Journal


def save_backup(store: Store, data_dir: Path, path: Path) -> Contents:
    """The file appears whole or not at all, and only its owner can read it."""
    if path.exists():
        raise ExistsError(f"{path} exists, and a backup never replaces a file")
    try:
        with tempfile.TemporaryDirectory(".partial", dir=path.parent) as scratch:
            partial = Path(scratch) / "backup"
            partial.touch(0o600)
            with partial.open("wb") as file:
                with ZipFile(file, "w") as archive:
                    contents = _Saver(store, data_dir, archive).save()
                file.flush()
                os.fsync(file.fileno())
            partial.rename(path)
        sync_folder(path.parent)
    except OSError as error:
        raise UnavailableError(f"cannot write {path}: {error.strerror}") from error
    return contents


class _Saver:
    def __init__(self, store: Store, data_dir: Path, archive: ZipFile) -> None:
        self._store, self._data_dir, self._archive = store, data_dir, archive
        self._creations: dict[str, CatalogEvent] = {}  # of what exists, by uid
        self._catalog = Journal(store, CATALOG_LOG, CatalogEvent, self._follow)

    def _follow(self, event: CatalogEvent, _offset: int) -> None:
        change = event.WhichOneof("change") or ""
        if change.endswith("created"):
            self._creations[entry_in(event).uid] = event
        else:
            del self._creations[getattr(event, change).uid]

    def save(self) -> Contents:
        taken_at = datetime.now(UTC).isoformat(timespec="seconds")
        self._catalog.refresh()
        if not self._catalog.offset:
            raise NotFoundError(
                "this store has never held a pool: check --data-dir and --redis-url"
            )
        entries = [entry_in(creation) for creation in self._creations.values()]
        labels = {e.uid: self._unless_deleted(e, self._campaign) for e in entries if e.pool}
        items = {e.uid: self._unless_deleted(e, self._pool) for e in entries if not e.pool}
        kept = [uid for uid in self._creations if uid in labels or uid in items]
        with self._archive.open(CATALOG, "w") as member:
            for uid in kept:
                write_record(member, self._creations[uid].SerializeToString())
        pools, campaigns = (
            [sizes[uid] for uid in kept if uid in sizes] for sizes in (items, labels)
        )
        contents = Contents(taken_at, len(pools), sum(pools), len(campaigns), sum(campaigns))
        self._archive.writestr(MANIFEST, json.dumps({"version": BACKUP_VERSION} | asdict(contents)))
        return contents

    def _unless_deleted(self, entry: Entry, copy: Callable[[Entry, Folder], int]) -> int:
        try:
            return copy(entry, Folder(self._data_dir, entry.uid))
        except DamagedError:
            self._catalog.refresh()
            if entry.uid in self._creations:
                raise
            return 0

    def _campaign(self, entry: Entry, folder: Folder) -> int:
        if snapshot := self._store.snapshot(log_of(entry)):  # first, so that it is not ahead
            self._archive.writestr(f"snapshots/{entry.uid}", snapshot)
        state = CampaignState()
        journal = self._read_log(entry, CampaignEvent, state.apply)
        self._copy_predictions(folder, state, journal)
        self._copy_log(entry, journal.offset)
        return state.answers.vote_count

    def _copy_predictions(
        self, folder: Folder, state: CampaignState, journal: Journal[CampaignEvent]
    ) -> None:
        """A newer submission deletes files, so this reads on to a state whose files it all has."""
        copied: set[str] = set()
        while True:
            gone: dict[str, GoneError] = {}
            # The file of small submissions has the highest number, and the shortest life.
            for file in sorted(state.predictions.values(), key=lambda file: -file.shard):
                try:
                    if file.name not in copied:
                        self._copy_arrays(folder, file.name)
                        copied.add(file.name)
                except GoneError as error:
                    gone[file.name] = error
            if not gone:
                return
            journal.refresh()
            for file in state.predictions.values():
                if file.name in gone:
                    raise gone[file.name]

    def _copy_arrays(self, folder: Folder, name: str) -> None:
        member = f"data/{folder.uid}/{name}"
        with reading(folder.data / name) as file:
            data = file.read()
        decode_arrays(data, member)  # checks it
        self._archive.writestr(member, data)

    def _pool(self, entry: Entry, folder: Folder) -> int:
        state = PoolState(folder, entry.dim)
        self._copy_log(entry, self._read_log(entry, PoolEvent, state.apply).offset)
        pieces = [piece for shard in state.pieces.values() for piece in shard]
        for piece in pieces:
            deque(piece.read(folder, entry.dim), maxlen=0)  # checks it
        for name in sorted(state.files()):
            self._copy_file(folder, name)
        return state.size

    def _read_log[Event: Message](
        self, entry: Entry, kind: type[Event], apply: Callable[[Event, int], None]
    ) -> Journal[Event]:
        journal = Journal(self._store, log_of(entry), kind, apply)
        journal.refresh()
        if not journal.offset:
            raise LogGoneError(journal.log)
        return journal

    def _copy_log(self, entry: Entry, length: int) -> None:
        with self._archive.open(f"logs/{entry.uid}", "w", force_zip64=True) as member:
            for part in blocks(length, PAGE):
                tail = self._store.read(log_of(entry), part.start, part.stop - part.start)
                if tail.length < length:
                    raise LogGoneError(log_of(entry))
                for record in tail.records:
                    write_record(member, record)

    def _copy_file(self, folder: Folder, name: str) -> None:
        with self._archive.open(f"data/{folder.uid}/{name}", "w", force_zip64=True) as member:
            for block in _blocks_of(folder.data / name):
                member.write(block)


def _blocks_of(path: Path) -> Iterator[bytes]:
    """Apart from the writing, so that a full disk is not reported as a failure to read."""
    with reading(path) as file:
        while block := file.read(1 << 20):
            yield block
