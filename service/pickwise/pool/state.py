"""What a pool's log adds up to."""

import threading
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from operator import itemgetter

import numpy as np

from pickwise.arrays import NO_ROWS, Array, Bools, Column, Ints, are_in, groups, pack
from pickwise.errors import NotFoundError, StaleError
from pickwise.pool.attributes import Attributes, from_message
from pickwise.pool.directory import RECORD, Directory, column_of, extend
from pickwise.pool.pages import PAGE_ROWS, Table, in_pages, pages_of
from pickwise.pool.payloads import Payloads, file_names, read_payloads
from pickwise.pool.segments import Piece, as_array
from pickwise.pool.shards import shard_rows
from pickwise.store.events.pool_pb2 import (
    Checkpoint,
    EpochStarted,
    ItemPage,
    ItemsStored,
    PoolCounts,
    PoolEvent,
)
from pickwise.store.files import Folder, read_message

_BYTES_PER_ITEM = 200  # mostly the id, as a Python string in an array and a dict
_INLINE = ("stored", "epoch", "plain_epoch")  # older releases' events, which hold their content


class PoolState:
    """An id keeps its row, even while it is removed, until it is erased or reclaimed.

    No other item ever takes that row, so nothing that still names it can mean another item.
    """

    def __init__(self, folder: Folder, dim: int) -> None:
        self.folder, self.dim, self.shard_rows = folder, dim, shard_rows(dim)
        self._lock = threading.RLock()  # selections read without the journal's
        self.size, self.counts = 0, PoolCounts()
        self.directory = Directory(folder, dim, self._lock)
        self.attributes = Attributes(self._lock)
        self.row_of: dict[str, int] = {}
        self._ids = Column(object)  # by position in the directory; "" once its erasure has begun
        self._alive = Column(bool)
        self.pieces: dict[int, list[Piece]] = {}  # by shard; a later one overwrites an earlier one
        self.epoch: EpochStarted | None = None
        self.epoch_file = ""
        self.erasing: Ints = NO_ROWS
        # The last checkpoint, and what has happened since.
        self.checkpoint, self.checkpoint_offset = Checkpoint(), 0
        self.recent: list[PoolEvent | None] = []  # None for one that holds its content
        self.changed_pages: set[int] = set()
        self.outdated_bytes = 0  # about, of the files of ids, attributes and epochs

    @property
    def nbytes(self) -> int:
        items = _BYTES_PER_ITEM * len(self._ids.values)
        return items + 2 * self.counts.rows + self.attributes.nbytes

    @property
    def alive(self) -> Column:
        """For every row that has been given out."""
        with self._lock:
            return self._alive

    @property
    def removals(self) -> int:
        with self._lock:
            return self.counts.removals

    def rows(self, ids: Sequence[str]) -> Ints:
        try:
            return np.fromiter(map(self.row_of.__getitem__, ids), np.int64, len(ids))
        except KeyError as error:
            why = ". If it was removed, its space has been reclaimed" * bool(self.counts.reclaimed)
            item = error.args[0][:200]
            raise NotFoundError(f"the pool has no item with id {item!r}{why}") from None

    def known_rows(self, ids: Sequence[str]) -> Ints:
        return self.rows([item for item in ids if item in self.row_of])

    def ids_of(self, rows: Ints) -> list[str]:
        """An item that is gone has an empty one."""
        (positions, found), ids = self.directory.find(rows), np.full(len(rows), "", object)
        ids[found] = self._ids.values[positions[found]]
        return list(ids)

    def holds(self, rows: Ints) -> Bools:
        found = self.directory.find(rows)[1]
        return found & ~are_in(rows, self.erasing) if len(self.erasing) else found

    def check_held(self, rows: Ints) -> None:
        if not self.holds(rows).all():
            raise StaleError(uid=self.folder.uid)

    def arrival_times(self, rows: Ints) -> Array:
        """When each item got its vector, in whole seconds; 0 if an older release stored it."""
        return self.directory.take("time", rows)

    def count_changed(self, rows: Ints, epoch: EpochStarted) -> int:
        """How many of the rows were removed, or given a vector, during the epoch."""
        is_recent = self.directory.take("upload", rows) >= epoch.segments
        return int(np.count_nonzero(is_recent | ~self._alive.values[rows]))

    def arrived_since(self, epoch: EpochStarted) -> Ints:
        is_recent = self.directory.records.values["upload"] >= epoch.segments
        rows: Ints = self.directory.rows.values[is_recent]
        return np.compress(self._alive.values[rows], rows)

    def files(self) -> set[str]:
        """All that a replay from the last checkpoint needs."""
        names = {*self.checkpoint.pages.values(), *self.directory.segments()}
        names.add(self.checkpoint.epoch_file)
        return names.union(*map(file_names, filter(None, self.recent))) - {""}

    def table(self, pages: Collection[int]) -> Table:
        """A copy of those pages."""
        directory = self.directory
        part, replaced = in_pages(directory.rows.values, pages), directory.replaced.values
        rows, replaced = directory.rows.values[part], replaced[in_pages(replaced["row"], pages)]
        return Table(
            rows,
            self._ids.values[part],
            self._alive.values[rows],
            directory.records.values[part],
            replaced[np.argsort(replaced["row"])],
            self.attributes.of(rows),
        )

    def summary(self) -> Checkpoint:
        """The present state, but with the last checkpoint's pages."""
        return Checkpoint(
            pages=self.checkpoint.pages,
            attributes=self.attributes.kinds,
            epoch_file=self.epoch_file,
            counts=self.counts,
            erasing_rows=pack(self.erasing, "<i8"),
        )

    def apply(self, event: PoolEvent, offset: int) -> None:
        """Reads the event's files first, so that a missing one leaves the state as it was."""
        payloads, checkpoint = read_payloads(self.folder, event), event.checkpoint
        pages = self._read_pages(checkpoint) if event.HasField("checkpoint") else None
        with self._lock:
            if pages is not None:
                self._restore(checkpoint, pages, payloads)
                self.checkpoint_offset = offset
            elif event.WhichOneof("change") not in (None, "model"):
                self._change(event, payloads)
            self.size = event.size
            self.counts.spared = max(min(self.counts.spared, len(self.row_of) - self.size), 0)

    def _change(self, event: PoolEvent, payloads: Payloads) -> None:
        change = event.WhichOneof("change")
        self.counts.events += 1
        self.recent.append(None if change in _INLINE else event)
        match change:
            case "stored_in":
                files = event.stored_in
                self._store(payloads.items[files.items], files.segment, event.time)
            case "stored":
                self._store(event.stored, event.stored.segment, 0)
            case "removed_rows":
                self._remove(np.frombuffer(event.removed_rows, "<i8"))
            case "kept_rows":
                self._touch(np.frombuffer(event.kept_rows, "<i8"))
            case "erasing_rows":
                self._begin_erasing(np.frombuffer(event.erasing_rows, "<i8"))
            case "epoch_file":
                self._start_epoch(payloads.epochs[event.epoch_file], event.epoch_file)
            case "epoch":
                self._start_epoch(event.epoch, "")
            case "plain_epoch":
                self.epoch = None
                self.counts.epochs += 1

    def _touch(self, rows: Ints) -> None:
        self.directory.records.values["changed"][self.directory.positions(rows)] = (
            self.counts.events
        )
        self.changed_pages |= pages_of(rows)

    def _store(self, stored: ItemsStored, segment: str, time: int) -> None:
        first, named = self.counts.rows, [NO_ROWS]
        if segment:
            named.append(self._store_vectors(stored, segment, time))
        for message in stored.attributes:
            rows, values = from_message(message)
            named.append(rows := np.where(rows < 0, first - 1 - rows, rows))
            self.attributes.apply(message.name, rows, values)
        self._touch(rows := np.concatenate(named))
        self.outdated_bytes += int(stored.ByteSize() * np.mean(rows < first)) if len(rows) else 0

    def _store_vectors(self, stored: ItemsStored, segment: str, time: int) -> Ints:
        counts, new_ids = self.counts, list(stored.new_ids)
        span = range(counts.rows, counts.rows + len(new_ids))
        self.row_of.update(zip(new_ids, span, strict=True))
        extend(self._ids, np.array(new_ids, object))
        added, rewritten = as_array(span), np.frombuffer(stored.rewritten_rows, "<i8")
        rows = np.concatenate([added, rewritten])
        records = np.zeros(len(rows), RECORD)
        records["fingerprint"] = np.frombuffer(stored.fingerprints, "<u8")
        records["segment"], records["offset"] = self.directory.number(segment), np.arange(len(rows))
        records["upload"], records["time"] = counts.segments, time
        self.directory.add(added, rewritten, records)
        self._alive.put(rows, True)
        self._cut_into_pieces(added, records[: len(added)])
        self._cut_into_pieces(rewritten, records[len(added) :])
        counts.rows, counts.segments = span.stop, counts.segments + 1
        counts.rewrites += bool(len(rewritten))
        counts.churn += len(rows)
        return rows

    def _cut_into_pieces(self, rows: Ints, records: Array) -> None:
        """Of one segment."""
        for shard, members in groups(rows // self.shard_rows):
            pieces, segment = self.pieces.setdefault(shard, []), int(records["segment"][0])
            offsets, hashes = records["offset"][members], records["fingerprint"][members]
            name = self.directory.names[segment]
            pieces.append(Piece.after(pieces, name, offsets, rows[members], hashes))

    def _remove(self, rows: Ints) -> None:
        self.counts.churn += int(self._alive.values[rows].sum())
        self.counts.removals += 1
        self._alive.put(rows, False)
        self._touch(rows)

    def _begin_erasing(self, rows: Ints) -> None:
        self._remove(rows)
        self._forget(rows)
        self._ids.values[self.directory.positions(rows)] = ""
        self.erasing = np.concatenate([self.erasing, rows])
        self.counts.erasures += 1

    def _forget(self, rows: Ints) -> None:
        for item in filter(None, self.ids_of(rows)):
            del self.row_of[item]
        self.attributes.clear(rows)

    def _start_epoch(self, epoch: EpochStarted, file: str) -> None:
        self.outdated_bytes += self.epoch.ByteSize() if self.epoch else 0
        self.epoch, self.epoch_file = epoch, file
        self.counts.churn -= epoch.churn
        self.counts.epochs += 1
        measured = np.frombuffer(epoch.measured_rows, "<i8")
        self._touch(measured[~self._alive.values[measured]])  # its atlas needs their vectors

    def _read_pages(self, checkpoint: Checkpoint) -> dict[int, ItemPage | None]:
        """Those that differ from what this state has; None for one that is gone."""
        old, new = dict(self.checkpoint.pages), dict(checkpoint.pages)
        numbers = self.changed_pages | {n for n in (*old, *new) if old.get(n) != new.get(n)}
        return {
            number: read_message(ItemPage, self.folder.data / new[number])
            if number in new
            else None
            for number in sorted(numbers)
        }

    def _restore(
        self, checkpoint: Checkpoint, pages: Mapping[int, ItemPage | None], payloads: Payloads
    ) -> None:
        self.checkpoint, self.recent, self.changed_pages = checkpoint, [], set()
        self.counts, self.outdated_bytes = copy(checkpoint.counts), 0
        self.epoch_file = checkpoint.epoch_file
        self.epoch = payloads.epochs.get(checkpoint.epoch_file)
        self.erasing = np.frombuffer(checkpoint.erasing_rows, "<i8")
        for kind in checkpoint.attributes:
            self.attributes.declare(kind)
        tables = [Table.of_page(page, self.directory.number) for page in pages.values() if page]
        self._replace_pages(pages, tables)
        self._cut_again(pages)
        for event in checkpoint.later:
            self._change(event, payloads)

    def _replace_pages(self, pages: Collection[int], tables: Sequence[Table]) -> None:
        directory = self.directory
        held, replaced = directory.rows.values, directory.replaced.values
        stays = ~in_pages(held, pages)
        self._forget(held[~stays])
        self._alive = column_of(self._alive.values)  # readers may hold the old one
        self._alive.grow_to(self.counts.rows)
        self._alive.put(held[~stays], False)
        for table in tables:
            self.row_of.update(zip(table.ids.tolist(), table.rows.tolist(), strict=True))
            self._alive.put(table.rows, table.alive)
            for name, (rows, values) in table.attributes.items():
                self.attributes.apply(name, rows, values)
        self.row_of.pop("", None)
        self.attributes.repack()
        rows = np.concatenate([held[stays], *(table.rows for table in tables)])
        ids = np.concatenate([self._ids.values[stays], *(table.ids for table in tables)])
        records = [directory.records.values.compress(stays), *(table.records for table in tables)]
        former = [replaced[~in_pages(replaced["row"], pages)], *(t.replaced for t in tables)]
        order = np.argsort(rows, kind="stable")
        self._ids = column_of(ids[order])
        directory.reset(rows[order], np.concatenate(records).take(order), np.concatenate(former))

    def _cut_again(self, pages: Collection[int]) -> None:
        """In an order that every server finds, and that uploads of new items would have given."""
        width, directory = self.shard_rows, self.directory
        spans = (range(n * PAGE_ROWS // width, -(-(n + 1) * PAGE_ROWS // width)) for n in pages)
        for shard in set[int]().union(*spans):
            self.pieces.pop(shard, None)
            part = slice(*directory.rows.values.searchsorted([shard * width, (shard + 1) * width]))
            rows, records = directory.rows.values[part], directory.records.values[part]
            for members in sorted((of for _, of in groups(records["segment"])), key=itemgetter(0)):
                self._cut_into_pieces(rows[members], records.take(members))
