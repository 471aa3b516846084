"""One attribute's values by row, in memory that follows how many items have one."""

import sys

import numpy as np
from numpy.typing import DTypeLike

from pickwise.arrays import Array, Bools, Column, Ints

_ENTRY_BYTES = 120  # of a dict, with the Python numbers that it holds
_ROWS_PER_VALUE = 16  # up to here, an array is no larger than a dict


def is_text(values: Array) -> bool:
    return values.dtype == object


def has_value(values: Array) -> Bools:
    """An item without a value has "" among texts, and NaN among numbers."""
    return np.asarray(values != "" if is_text(values) else ~np.isnan(values))


class Numbers:
    """An array for a run of rows in which values are common, and a dict for those outside it."""

    def __init__(self, dtype: DTypeLike = np.float64, none: float = np.nan) -> None:
        self._dense, self._none = Column(dtype, none), none
        self._start = 0  # the array's first row
        self._beyond: dict[int, float] = {}
        self._sorted: tuple[Ints, Array] | None = None  # the dict, for reading
        self._count = 0

    @property
    def nbytes(self) -> int:
        return self._dense.values.nbytes + _ENTRY_BYTES * len(self._beyond)

    def _held(self, values: Array) -> Bools:
        return np.asarray((values != self._none) & has_value(values))

    def _inside(self, rows: Ints) -> Bools:
        return (rows >= self._start) & (rows < self._start + len(self._dense.values))

    def put(self, rows: Ints, values: Array) -> Array:
        """`rows` do not repeat. Returns the values that they had."""
        before = np.full(len(rows), self._none, self._dense.values.dtype)
        inside = self._inside(rows)
        before[inside] = self._dense.values[rows[inside] - self._start]
        if self._beyond:
            before[~inside] = [self._beyond.pop(row, self._none) for row in rows[~inside].tolist()]
        held, self._sorted = self._held(values), None
        self._count += int(held.sum() - self._held(before).sum())
        if (last := int(rows[held].max(initial=-1))) - self._start < _ROWS_PER_VALUE * self._count:
            self._extend_to(last + 1)
        inside = self._inside(rows)
        self._dense.values[rows[inside] - self._start] = values[inside]
        held &= ~inside
        self._beyond.update(zip(rows[held].tolist(), values[held].tolist(), strict=True))
        return before

    def _extend_to(self, stop: int) -> None:
        passed = range(self._start + len(self._dense.values), stop)
        self._dense.grow_to(stop - self._start)
        for row in self._beyond.keys() & passed if self._beyond else ():
            self._dense.values[row - self._start] = self._beyond.pop(row)

    def repack(self) -> None:
        """Starts the array where that takes the least memory, since early rows may have gone."""
        dense, (rows, values) = self._dense.values, self._in_order()
        held = np.flatnonzero(self._held(dense))
        rows, values = np.append(held + self._start, rows), np.append(dense[held], values)
        order = np.argsort(rows, kind="stable")
        rows, values = rows[order], values[order]
        nbytes = _ENTRY_BYTES * np.arange(len(rows)) - dense.itemsize * rows
        cut = int(nbytes.argmin()) if len(rows) else 0
        self._dense, self._sorted = Column(dense.dtype, self._none), None
        self._start = int(rows[cut]) if len(rows) else 0
        self._dense.put(rows[cut:] - self._start, values[cut:])
        self._beyond = dict(zip(rows[:cut].tolist(), values[:cut].tolist(), strict=True))

    def take(self, rows: Ints) -> Array:
        """No value for a negative row."""
        dense, inside = self._dense.values, self._inside(rows)
        values = np.full(len(rows), self._none, dense.dtype)
        values[inside] = dense[rows[inside] - self._start]
        if self._beyond:
            theirs, beyond = self._in_order()
            position = theirs[:-1].searchsorted(rows)
            np.copyto(values, beyond[position], where=theirs[position] == rows)
        return values

    def first(self, count: int) -> Array:
        """`take` for every row below `count`, but quicker."""
        dense = self._dense.values[: max(count - self._start, 0)]
        if len(dense) == count:
            return dense
        values = np.full(count, self._none, dense.dtype)
        values[self._start : self._start + len(dense)] = dense
        rows, beyond = self._in_order()
        values[rows[rows < count]] = beyond[rows < count]
        return values

    def _in_order(self) -> tuple[Ints, Array]:
        if self._sorted is None:
            rows = np.fromiter(self._beyond, np.int64)
            values = np.fromiter(self._beyond.values(), self._dense.values.dtype)
            order = rows.argsort()
            self._sorted = rows[order], values[order]
        return self._sorted


class Texts:
    """Each distinct text is held once, while an item has it, so that a filter compares numbers."""

    def __init__(self) -> None:
        self._column = Numbers(np.int32, 0)
        self._texts, self._codes = [""], {"": 0}
        self._users = Column(np.int32)  # how many items have each code
        self._spare: list[int] = []
        self._text_bytes = 0

    @property
    def nbytes(self) -> int:
        return self._column.nbytes + self._text_bytes + _ENTRY_BYTES * len(self._texts)

    def put(self, rows: Ints, texts: list[str]) -> None:
        codes = np.fromiter(map(self._encode, texts), np.int32, len(texts))
        before = self._column.put(rows, codes)
        self._users.grow_to(len(self._texts))
        users, before = self._users.values, before[before > 0]
        np.add.at(users, codes[codes > 0], 1)
        np.subtract.at(users, before, 1)
        for code in np.unique(before[users[before] == 0]).tolist():
            text, self._texts[code] = self._texts[code], ""
            del self._codes[text]
            self._text_bytes -= sys.getsizeof(text)
            self._spare.append(code)

    def _encode(self, text: str) -> int:
        code = self._codes.get(text)
        if code is None:
            if self._spare:
                code = self._spare.pop()
                self._texts[code] = text
            else:
                code = len(self._texts)
                self._texts.append(text)
            self._codes[text] = code
            self._text_bytes += sys.getsizeof(text)
        return code

    def repack(self) -> None:
        self._column.repack()

    def take(self, rows: Ints) -> Array:
        return np.array([self._texts[code] for code in self._column.take(rows).tolist()], object)

    def among(self, texts: list[str], count: int) -> Bools:
        """Whether each of the first rows has one of the texts."""
        return np.isin(self._column.first(count), [self._codes.get(t) or -1 for t in texts])
