"""Array types, and small array tools that every layer uses."""

from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]

NO_ROWS: Ints = np.empty(0, np.int64)


class Column:
    """An array that grows at its end in amortised constant time."""

    def __init__(self, dtype: DTypeLike, fill: float = 0) -> None:
        self._buffer: Array = np.empty(0, dtype)
        self._dtype, self._fill = dtype, fill
        self.values: Array = self._buffer

    def grow_to(self, length: int) -> None:
        used = len(self.values)
        if length > len(self._buffer):
            self._buffer = np.empty(length + length // 4 + 16, self._dtype)
            self._buffer[:used] = self.values
        if length > used:
            self._buffer[used:length] = self._fill
            self.values = self._buffer[:length]

    def put(self, rows: Ints, values: ArrayLike) -> None:
        self.grow_to(int(rows.max(initial=-1)) + 1)
        self.values[rows] = values


def traceable[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Lets an argument answer for the function, as NumPy's own do through `__array_function__`.

    The export of a model needs that where a step cannot be followed as plain arithmetic.
    """

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        for argument in arguments:
            answer = getattr(argument, "__array_function__", None)
            if answer is not None and not isinstance(argument, np.ndarray):
                result: Result = answer(call, (), arguments, options)
                return result
        return function(*arguments, **options)

    return call


@traceable
def filled(rows: Floats, width: int, value: float) -> Floats:
    """So many columns of the value, for each of the rows."""
    return np.full((len(rows), width), value, "f4")


@traceable
def looked_up(table: Floats, positions: Ints) -> Floats:
    return table[positions]


def are_in(values: Array, others: ArrayLike) -> Bools:
    """Within a larger expression, the overloads of `np.isin` take mypy minutes."""
    return np.isin(values, others)


def pack(values: ArrayLike, dtype: str) -> bytes:
    return np.asarray(values, dtype).tobytes()


def read_only[A: Array](array: A) -> A:
    view = array.view()
    view.flags.writeable = False
    return view


def joined[Table](tables: Sequence[Table]) -> Table:
    """End to end. Each is of one dataclass, whose fields are arrays with a row for each item."""
    columns = zip(*(vars(table).values() for table in tables), strict=True)
    return type(tables[0])(*map(np.concatenate, columns))


def blocks(length: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, length)) for start in range(0, length, max(size, 1)))


def row_blocks(length: int, width: int) -> Iterator[slice]:
    """Runs of a matrix's rows that are short enough for working copies of them not to matter."""
    return blocks(length, 2**19 // width)


def groups(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct key, with the positions at which it stands."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    starts = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist()] if len(keys) else []
    for start, stop in pairwise([*starts, len(keys)]):
        yield int(ordered[start]), order[start:stop]


def largest(values: Floats, count: int) -> Ints:
    """The positions of the `count` largest values, largest first."""
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    if 0 < 32 * count < len(values):  # a sample's threshold spares most of the partition
        above = np.flatnonzero(values >= np.sort(values[::16])[-(count // 10 + 2)])
        if count <= len(above) < len(values) / 2:
            return above[largest(values[above], count)]
    best = np.argpartition(values, -count)[len(values) - count :]
    return best[np.argsort(-values[best], kind="stable")]


@traceable
def squared_norms(vectors: Floats) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return norms


def unit(vectors: Floats) -> Floats:
    """One vector or a row for each, at length 1. A vector of zeros stays so."""
    wide = vectors.astype("f8")
    lengths = np.maximum(np.linalg.norm(wide, axis=-1, keepdims=True), 1e-300)
    return np.asarray(wide / lengths, "f4")


def squared_distances(a: Floats, b: Floats) -> Floats:
    distances: Floats = (-2 * a) @ b.T
    distances += squared_norms(a)[:, None]
    distances += squared_norms(b)
    return distances.clip(0, np.inf, out=distances)


def fastest_order(columns: int) -> Literal["C", "F"]:
    """For a matrix whose rows will be reduced, which is slow if they are short and contiguous."""
    return "F" if columns <= 64 else "C"


def softmax(scores: Floats, out: Floats | None = None) -> Floats:
    """Over each row. Keeps the memory order."""
    shifted: Floats = np.subtract(scores, scores.max(axis=1, keepdims=True), out=out)
    # Below this the results are denormal numbers, on which processors are slow.
    np.exp(shifted.clip(-60, 0, out=shifted), out=shifted)
    shifted *= 1 / shifted.sum(axis=1, keepdims=True)
    return shifted
