"""Selectors from outside Pickwise, which a simulation runs beside its own strategies."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from pickwise.arrays import Array, Floats, Ints
from pickwise.errors import InvalidError

HOW_TO_SELECT = (
    "a selector is given as a class or function that takes (pool, seed), and makes an object with"
    " select(size) and teach(rows, labels)"
)


@dataclass(frozen=True)
class PoolTask:
    """The kind of label, and a function that fits the task's fixed judge to some labels."""

    name: str
    fit: Callable[[Floats, Array], Any]


@dataclass(frozen=True)
class Pool:
    """All that a selector is shown. It holds no label and no test item."""

    raw: Floats
    geometry: str
    scale: Callable[[Floats], Floats]  # to the space in which Pickwise compares vectors
    attributes: dict[str, Array]
    task: PoolTask


@runtime_checkable
class Selector(Protocol):
    """Rows are those of `Pool.raw`, and labels are an array with an entry or a row for each."""

    def select(self, size: int, /) -> ArrayLike: ...

    def teach(self, rows: Ints, labels: Array, /) -> object: ...


type MakeSelector = Callable[[Pool, int], Selector]


def check_maker(name: str, make: Any) -> MakeSelector:
    """Before any run, since runs may take long."""
    if isinstance(make, Selector) and not isinstance(make, type):
        raise InvalidError(
            f"strategy {name!r} is a selector that is already made, but each run needs a fresh one"
            f" on its own pool: {HOW_TO_SELECT}"
        )
    try:
        inspect.signature(make, annotation_format=Format.FORWARDREF).bind("pool", "seed")
    except TypeError, ValueError:
        raise InvalidError(
            f"strategy {name!r} is not a name, a Strategy or a selector: {HOW_TO_SELECT}."
            " A term, draw or policy goes in `plugins`"
        ) from None
    checked: MakeSelector = make
    return checked


class CheckedSelector:
    """Holds a selector to the rules that the engine keeps, so that none gains an unfair label."""

    def __init__(self, name: str, make: MakeSelector, pool: Pool, seed: int) -> None:
        self._name, self._is_labelled = name, np.zeros(len(pool.raw), bool)
        try:
            self._selector = make(pool, seed)
        except (TypeError, AttributeError) as error:  # as from a function that wants an array
            raise InvalidError(
                f"strategy {name!r} raised {error!r}; note that {HOW_TO_SELECT}"
            ) from error
        if not isinstance(self._selector, Selector):
            made = type(self._selector).__name__
            raise InvalidError(f"strategy {name!r} returned a {made!r}, but {HOW_TO_SELECT}")

    def teach(self, rows: Ints, labels: Array) -> None:
        self._is_labelled[rows] = True
        self._selector.teach(rows.copy(), labels)

    def select(self, size: int) -> Ints:
        answer = self._selector.select(size)
        try:
            rows = np.asarray(answer)
        except ValueError:  # such as rows together with their utilities
            rows = np.asarray(f"a {type(answer).__name__} of unlike parts")
        if fault := self._fault(rows, size):
            raise InvalidError(f"selector {self._name!r} {fault}")
        return rows.astype(np.int64)

    def _fault(self, rows: Array, size: int) -> str | None:
        if rows.shape != (size,):
            given = f"an array of shape {rows.shape}" if rows.ndim else str(rows)[:60]
            return f"was asked for {size} rows, and returned {given}"
        if rows.dtype.kind not in "iu":
            return f"must return rows as whole numbers, not as {rows.dtype}"
        count = len(self._is_labelled)
        if len(outside := rows[(rows < 0) | (rows >= count)]):
            return f"returned row {outside[0]}, but the pool has rows 0 to {count - 1}"
        if len(known := rows[self._is_labelled[rows]]):
            return f"returned row {known[0]}, which is already labelled"
        distinct, counts = np.unique(rows, return_counts=True)
        return f"returned row {distinct[counts.argmax()]} twice" if counts.max() > 1 else None
