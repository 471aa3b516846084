"""Which rows a pool holds, and where their vectors are stored."""

import threading
from collections.abc import Mapping

import numpy as np

from pickwise.arrays import NO_ROWS, Array, Bools, Column, Ints
from pickwise.errors import StaleError
from pickwise.pool.segments import Locations
from pickwise.store.files import Folder

# `upload` counts the segments that had been uploaded before the row's vector, and `time` is when it
# came. `changed` counts the pool's events up to the last one that named the row.
RECORD = np.dtype(
    [
        ("fingerprint", "<u8"),
        ("changed", "<u8"),
        ("segment", "<i4"),
        ("offset", "<i4"),
        ("upload", "<u4"),
        ("time", "<u4"),
    ]
)
REPLACED = np.dtype([("row", "<i4"), ("segment", "<i4")])  # a vector that is still on disk


def column_of(values: Array) -> Column:
    column = Column(values.dtype)
    extend(column, values)
    return column


def extend(column: Column, values: Array) -> None:
    length = len(column.values)
    column.grow_to(length + len(values))
    column.values[length:] = values


class Directory:
    """Apart from the pool's state, so that a cache that holds it does not keep the ids alive.

    The rows ascend, with gaps where items have been dropped. A row's record is at its position.
    """

    def __init__(self, folder: Folder, dim: int, lock: threading.RLock) -> None:
        self._folder, self._dim, self._lock = folder, dim, lock
        self.rows, self.records, self.replaced = Column(np.int64), Column(RECORD), Column(REPLACED)
        self.names: dict[int, str] = {}  # of the segments, by a number that is this process's own
        self._numbers: dict[str, int] = {}
        self._next_number = 0
        self._ordered: Array = np.empty(0, np.uint64)  # the fingerprints of the first rows
        self._version = 0  # changes with any of those

    def segments(self) -> list[str]:
        return list(self._numbers)

    def number(self, segment: str) -> int:
        if segment not in self._numbers:
            self._numbers[segment], self.names[self._next_number] = self._next_number, segment
            self._next_number += 1
        return self._numbers[segment]

    def find(self, rows: Ints) -> tuple[Ints, Bools]:
        """Each row's position, and whether the row is there."""
        held = self.rows.values
        if not len(held):
            return np.zeros(len(rows), np.int64), np.zeros(len(rows), bool)
        has_gaps = held[-1] - held[0] >= len(held)
        positions = (held.searchsorted(rows) if has_gaps else rows - held[0]).clip(0, len(held) - 1)
        return positions, held[positions] == rows

    def positions(self, rows: Ints) -> Ints:
        positions, found = self.find(rows)
        if not found.all():
            raise StaleError(uid=self._folder.uid)
        return positions

    def take(self, field: str, rows: Ints) -> Array:
        with self._lock:
            values: Array = self.records.values[field][self.positions(rows)]
            return values

    def add(self, added: Ints, rewritten: Ints, records: Array) -> None:
        """`records` has those of the new rows, and then those of the known ones."""
        if len(rewritten):
            positions, replaced = self.positions(rewritten), np.empty(len(rewritten), REPLACED)
            replaced["row"] = rewritten
            replaced["segment"] = self.records.values["segment"][positions]
            extend(self.replaced, replaced)
            self.records.values[positions] = records[len(added) :]
            self._forget_order()
        extend(self.rows, added)
        extend(self.records, records[: len(added)])

    def reset(self, rows: Ints, records: Array, replaced: Array) -> None:
        """Takes new arrays, since views share the old rows."""
        self.rows, self.records, self.replaced = map(column_of, (rows, records, replaced))
        used = np.zeros(self._next_number, bool)
        used[records["segment"]] = used[replaced["segment"]] = True
        self.names = {number: name for number, name in self.names.items() if used[number]}
        self._numbers = {name: number for number, name in self.names.items()}
        self._forget_order()

    def _forget_order(self) -> None:
        self._ordered, self._version = np.empty(0, np.uint64), self._version + 1

    def locate(self, rows: Ints) -> Locations:
        with self._lock:
            return self.locations(self.records.values.take(self.positions(rows)), self.names)

    def locations(self, records: Array, names: Mapping[int, str]) -> Locations:
        used, segment = np.unique(records["segment"], return_inverse=True)
        segments = [names[number] for number in used.tolist()]
        offset, fingerprints = records["offset"].astype(np.int64), records["fingerprint"].copy()
        return Locations(self._folder, self._dim, segments, segment, offset, fingerprints)

    def copies(self) -> tuple[Ints, Ints]:
        """The rows whose vector another row has too, and a group number for each."""
        with self._lock:
            held, fingerprints = self.rows.values, self.records.values["fingerprint"]
            ordered, version = self._ordered, self._version
        ordered = np.concatenate([ordered, np.sort(fingerprints[len(ordered) :])])
        ordered.sort(kind="stable")  # which merges two sorted runs in one pass
        with self._lock:
            if version == self._version:
                self._ordered = ordered
        shared = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
        if not len(shared):
            return NO_ROWS, NO_ROWS
        group = np.searchsorted(shared[:-1], fingerprints)
        is_shared = shared[group] == fingerprints
        return held[is_shared], group[is_shared]
