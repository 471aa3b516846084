"""Items' attributes, by column: all numbers (NaN for none) or all texts ("" for none)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pickwise import limits
from pickwise.arrays import Array, Bools, Column, Ints
from pickwise.errors import InvalidError, listed
from pickwise.store.events.pool_pb2 import AttributeValues

COST = "cost"
_ALWAYS_NUMBERS = (COST, "x", "y")


def is_text(values: Array) -> bool:
    return values.dtype == object


@dataclass(frozen=True)
class Condition:
    attribute: str
    any_of: Sequence[str] = ()
    low: float | None = None
    high: float | None = None


class _Texts:
    """Each distinct text is held once, so that a filter compares numbers."""

    def __init__(self) -> None:
        self.texts, self.codes = [""], {"": 0}

    def encode(self, texts: Sequence[str]) -> list[int]:
        for text in texts:
            if self.codes.setdefault(text, len(self.texts)) == len(self.texts):
                self.texts.append(text)
        return [self.codes[text] for text in texts]


class Attributes:
    def __init__(self) -> None:
        self._columns: dict[str, Column] = {}
        self._texts: dict[str, _Texts] = {}
        self.nbytes = 0
        self.highest_cost = 0.0  # that any item has ever had

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def check(self, incoming: Mapping[str, Array]) -> None:
        limits.ATTRIBUTES.check_room(len({*self._columns, *incoming}))
        for name, values in incoming.items():
            known = name in self._columns or name in _ALWAYS_NUMBERS
            if known and is_text(values) != (name in self._texts):
                kind = "texts" if name in self._texts else "numbers"
                raise InvalidError(f"attribute {name!r} holds {kind}")

    def apply(self, event: AttributeValues) -> None:
        rows = np.frombuffer(event.rows, "<i8")
        self.nbytes += event.ByteSize() + 100 * len(event.texts)
        if event.texts:
            codes = self._texts.setdefault(event.name, _Texts()).encode(list(event.texts))
            self._columns.setdefault(event.name, Column(np.int32)).put(rows, codes)
        else:
            numbers = np.frombuffer(event.numbers, "<f8")
            self._columns.setdefault(event.name, Column(np.float64, np.nan)).put(rows, numbers)
            if event.name == COST:
                self.highest_cost = float(np.nanmax(numbers, initial=self.highest_cost))

    def _stored(self, name: str, rows: Ints) -> Array:
        values = self._columns[name].values
        inside = (rows >= 0) & (rows < len(values))
        return np.where(
            inside, values.take(rows, mode="clip"), 0 if name in self._texts else np.nan
        )

    def take(self, name: str, rows: Ints) -> Array:
        stored = self._stored(name, rows)
        if name not in self._texts:
            return stored
        texts = self._texts[name].texts
        return np.array([texts[code] for code in stored.tolist()], object)

    def passing(self, condition: Condition, count: int) -> Bools:
        name, bounded = condition.attribute, (condition.low, condition.high) != (None, None)
        if name not in self._columns:
            raise InvalidError(
                f"no item has attribute {name!r}; there are: {listed(self._columns)}"
            )
        values, passing = self._columns[name].values[:count], np.zeros(count, bool)
        if name in self._texts:
            if bounded or not condition.any_of:
                raise InvalidError(f"attribute {name!r} holds texts: filter it with any_of")
            codes = self._texts[name].codes
            passing[: len(values)] = np.isin(values, [codes.get(t) or -1 for t in condition.any_of])
        else:
            if condition.any_of or not bounded:
                raise InvalidError(f"attribute {name!r} holds numbers: filter it with min or max")
            low = -np.inf if condition.low is None else condition.low
            high = np.inf if condition.high is None else condition.high
            passing[: len(values)] = (values >= low) & (values <= high)
        return passing
