"""Takes a backup while servers go on writing, compacting and erasing.

Any first part of a log is a state that the service was in, and files never change. A file that has
gone was replaced, so the backup reads on to a state whose files it can all have. Campaigns are read
before their pool, so that every label's item is in the backup too.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from pickwise.backup.archive import (
    BACKUP_VERSION,
    CATALOG,
    MANIFEST,
    Contents,
    entry_in,
    write_record,
)
from pickwise.backup.sources import CampaignSource, PoolSource, Source
from pickwise.campaign.holding import needed_rows
from pickwise.engine.catalog import CATALOG_LOG
from pickwise.errors import DamagedError, ExistsError, GoneError, NotFoundError, UnavailableError
from pickwise.pool.segments import SEGMENT_SUFFIX
from pickwise.pool.sweeping import MARKER_SUFFIX
from pickwise.store.base import Store
from pickwise.store.events.catalog_pb2 import CatalogEvent, Entry
from pickwise.store.files import Folder, decode_arrays, reading, sync_folder
from pickwise.store.journal import Journal


def save_backup(store: Store, data_dir: Path, path: Path) -> Contents:
    """The file appears whole or not at all, and only its owner can read it."""
    if path.exists():
        raise ExistsError(f"{path} exists, and a backup never replaces a file")
    try:
        with tempfile.TemporaryDirectory(".partial", dir=path.parent) as scratch:
            partial = Path(scratch) / "backup"
            with ZipFile(partial, "w") as archive:
                saver = _Saver(store, data_dir, archive, Path(scratch))
                contents = saver.save()
            if outdated := saver.outdated():
                partial = _without(partial, outdated)
            partial.chmod(0o600)
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.rename(path)
        sync_folder(path.parent)
    except OSError as error:
        raise UnavailableError(f"cannot write {path}: {error.strerror}") from error
    return contents


def _without(path: Path, members: Collection[str]) -> Path:
    """A copy, since a ZIP file cannot lose a member."""
    with ZipFile(path) as old, ZipFile(path.with_suffix(".pruned"), "w") as new:
        for name in old.namelist():
            if name not in members:
                with old.open(name) as source, new.open(name, "w", force_zip64=True) as member:
                    shutil.copyfileobj(source, member)
    return path.with_suffix(".pruned")


class _Saver:
    def __init__(self, store: Store, data_dir: Path, archive: ZipFile, scratch: Path) -> None:
        self._store, self._data_dir = store, data_dir
        self._archive, self._scratch = archive, scratch
        self._creations: dict[str, CatalogEvent] = {}  # of what exists, by uid
        self._catalog = Journal(store, CATALOG_LOG, CatalogEvent, self._follow)
        self._copied: set[str] = set()
        self._members: dict[str, list[str]] = {}  # of each pool or campaign that has been saved
        self._sizes: dict[str, int] = {}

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
        for pool in (entry for entry in entries if not entry.pool):
            self._save_pool(pool, [entry for entry in entries if entry.pool == pool.name])
        self._catalog.refresh()  # a pool may have reclaimed the items of a deleted campaign
        kept = [entry for entry in entries if entry.uid in self._creations]
        with self._archive.open(CATALOG, "w") as member:
            for entry in kept:
                write_record(member, self._creations[entry.uid].SerializeToString())
        items = [self._sizes[entry.uid] for entry in kept if not entry.pool]
        labels = [self._sizes[entry.uid] for entry in kept if entry.pool]
        contents = Contents(taken_at, len(items), sum(items), len(labels), sum(labels))
        self._archive.writestr(MANIFEST, json.dumps({"version": BACKUP_VERSION} | asdict(contents)))
        return contents

    def outdated(self) -> set[str]:
        """Members that were replaced or deleted after their copying, and may hold erased data."""
        needed = (self._members.get(uid, ()) for uid in self._creations)
        return set(self._archive.namelist()).difference([CATALOG, MANIFEST], *needed)

    def _save_pool(self, entry: Entry, users: Sequence[Entry]) -> None:
        """With its campaigns."""
        pool = PoolSource(entry, self._store, self._scratch, Folder(self._data_dir, entry.uid))
        campaigns = [CampaignSource(user, self._store, self._scratch) for user in users]
        while self._unless_deleted(pool, pool.catch_up):
            erasures = pool.state.counts.erasures
            campaigns = [campaign for campaign in campaigns if self._copy(campaign)]
            if not self._copy(pool):
                return
            if pool.state.counts.erasures == erasures and not self._is_ahead(pool, campaigns):
                for campaign in campaigns:
                    # A restore numbers the records from 0, which a snapshot's offsets must match.
                    snapshot = None if campaign.start else campaign.snapshot
                    more = {f"snapshots/{campaign.entry.uid}": snapshot} if snapshot else {}
                    self._finish(campaign, campaign.state.answers.vote_count, more)
                # A server that finds the marker at its start finishes the erasure.
                marker = {_member(pool, f"{entry.uid}{MARKER_SUFFIX}"): b""}
                self._finish(pool, pool.state.size, marker if len(pool.state.erasing) else {})
                return

    def _is_ahead(self, pool: PoolSource, campaigns: Sequence[CampaignSource]) -> bool:
        """Whether the pool has reclaimed an item that a campaign let go of after it was read."""
        for campaign in campaigns:
            journal, state = campaign.journal, campaign.state
            is_held = pool.state.holds(needed_rows(state, max(journal.now, state.time))).all()
            if not is_held and self._store.read(journal.log, 0, 0).length != journal.offset:
                return not len(pool.state.erasing)
        return False

    def _unless_deleted(self, source: Source[Any], step: Callable[[], None]) -> bool:
        try:
            step()
        except DamagedError:
            self._catalog.refresh()
            if source.entry.uid in self._creations:
                raise
            return False
        return True

    def _copy(self, source: Source[Any]) -> bool:
        """Returns whether it still exists."""
        return self._unless_deleted(source, lambda: self._copy_files(source))

    def _copy_files(self, source: Source[Any]) -> None:
        gone: dict[str, GoneError] = {}
        while True:
            self._copy_log(source)
            names = list(source.files())
            for name in gone.keys() & names:  # so it was lost, not replaced
                raise gone[name]
            gone = {}
            for name in names:
                try:
                    self._copy_file(source, name)
                except GoneError as error:
                    gone[name] = error
            if not gone:
                return

    def _copy_log(self, source: Source[Any]) -> None:
        source.catch_up()

    def _copy_file(self, source: Source[Any], name: str) -> None:
        member, path = _member(source, name), Folder(self._data_dir, source.entry.uid).data / name
        if member in self._copied:
            return
        if isinstance(source, PoolSource) and path.suffix == SEGMENT_SUFFIX:
            source.check_segment(name)
            self._copy_blocks(member, _blocks_of(path))
        else:
            self._copy_arrays(member, path)
        self._copied.add(member)

    def _copy_arrays(self, member: str, path: Path) -> None:
        with reading(path) as file:
            data = file.read()
        decode_arrays(data, member)  # checks it
        self._archive.writestr(member, data)

    def _copy_blocks(self, name: str, blocks: Iterator[bytes]) -> None:
        with self._archive.open(name, "w", force_zip64=True) as member:
            member.writelines(blocks)

    def _finish(self, source: Source[Any], size: int, more: Mapping[str, bytes]) -> None:
        uid = source.entry.uid
        self._copy_blocks(f"logs/{uid}", _blocks_of(source.records))
        source.records.unlink()
        for member, data in more.items():
            self._archive.writestr(member, data)
        files = (_member(source, name) for name in source.files())
        self._members[uid], self._sizes[uid] = [f"logs/{uid}", *more, *files], size


def _member(source: Source[Any], name: str) -> str:
    return f"data/{source.entry.uid}/{name}"


def _blocks_of(path: Path) -> Iterator[bytes]:
    """Apart from the writing, so that a full disk is not reported as a failure to read."""
    with reading(path) as file:
        while block := file.read(1 << 20):
            yield block
