"""Items' attributes, by column: all numbers (NaN for none) or all texts ("" for none)."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pickwise import limits
from pickwise.arrays import Array, Bools, Ints, pack
from pickwise.errors import InvalidError, listed
from pickwise.pool.columns import Numbers, Texts, has_value, is_text
from pickwise.store.events.pool_pb2 import AttributeKind, AttributeValues

COST = "cost"
_ALWAYS_NUMBERS = (COST, "x", "y")


@dataclass(frozen=True)
class Condition:
    attribute: str
    any_of: Sequence[str] = ()
    low: float | None = None
    high: float | None = None


def check_values(ids: Sequence[str], attributes: Mapping[str, Array]) -> None:
    limits.NAME_LENGTH.check_texts("attribute name", attributes)
    for name, values in attributes.items():
        if len(values) != len(ids):
            raise InvalidError(f"attribute {name!r} has {len(values)} values for {len(ids)} ids")
        if is_text(values):
            limits.TEXT_LENGTH.check_texts(f"attribute {name!r}", values, empty=True)
            continue
        least = 0 if name == COST else -1e300
        for bad in np.flatnonzero((values < least) | (values > 1e300))[:1].tolist():
            raise InvalidError(f"attribute {name!r} of id {ids[bad]!r} is {values[bad]}")


class Attributes:
    def __init__(self, lock: threading.RLock) -> None:
        self._columns: dict[str, Numbers | Texts] = {}
        self._lock = lock  # selections read while uploads write
        self.nbytes = 0
        self.highest_cost = 0.0  # that any item has ever had

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    @property
    def kinds(self) -> list[AttributeKind]:
        columns = self._columns.items()
        return [AttributeKind(name=name, texts=isinstance(c, Texts)) for name, c in columns]

    def declare(self, kind: AttributeKind) -> None:
        if kind.name not in self._columns:
            column = self._columns[kind.name] = Texts() if kind.texts else Numbers()
            self.nbytes += column.nbytes

    def check(self, incoming: Mapping[str, Array]) -> None:
        limits.ATTRIBUTES.check_room(len({*self._columns, *incoming}))
        for name, values in incoming.items():
            known = name in self._columns or name in _ALWAYS_NUMBERS
            holds_texts = isinstance(self._columns.get(name), Texts)
            if known and is_text(values) != holds_texts:
                kind = "texts" if holds_texts else "numbers"
                raise InvalidError(f"attribute {name!r} holds {kind}")

    def changes(self, rows: Ints, incoming: Mapping[str, Array]) -> list[AttributeValues]:
        """What must be stored for the rows to have those values, or none where none is given."""
        # A column without any value says nothing about its kind, and starts no attribute.
        given = {name: values for name, values in incoming.items() if has_value(values).any()}
        self.check(given)
        changes = []
        for name, values in incoming.items():
            changed = has_value(values)
            if name in self._columns:
                before = self.take(name, rows)
                if name not in given:
                    values = np.full_like(before, "" if is_text(before) else np.nan)
                changed = (changed | has_value(before)) & (values != before)
            if changed.any():
                changes.append(as_message(name, rows[changed], values[changed]))
        return changes

    def apply(self, name: str, rows: Ints, values: Array) -> None:
        with self._lock:
            self.declare(AttributeKind(name=name, texts=is_text(values)))
            column = self._columns[name]
            self.nbytes -= column.nbytes
            if isinstance(column, Texts):
                column.put(rows, values.tolist())
            else:
                column.put(rows, values)
            self.nbytes += column.nbytes
        if name == COST:
            self.highest_cost = float(np.nanmax(values, initial=self.highest_cost))

    def clear(self, rows: Ints) -> None:
        for name, (theirs, values) in self.of(rows).items():
            self.apply(name, theirs, np.full_like(values, "" if is_text(values) else np.nan))

    def repack(self) -> None:
        with self._lock:
            for column in self._columns.values():
                column.repack()
            self.nbytes = sum(column.nbytes for column in self._columns.values())

    def of(self, rows: Ints) -> dict[str, tuple[Ints, Array]]:
        """For each attribute, those of the rows that have a value, and their values."""
        found = {}
        for name in self.names:
            given = has_value(values := self.take(name, rows))
            found[name] = rows[given], values[given]
        return found

    def take(self, name: str, rows: Ints) -> Array:
        with self._lock:
            return self._columns[name].take(rows)

    def passing(self, condition: Condition, count: int) -> Bools:
        name, bounded = condition.attribute, (condition.low, condition.high) != (None, None)
        if name not in self._columns:
            raise InvalidError(
                f"no item has attribute {name!r}; there are: {listed(self._columns)}"
            )
        with self._lock:
            column = self._columns[name]
            if isinstance(column, Texts):
                if bounded or not condition.any_of:
                    raise InvalidError(f"attribute {name!r} holds texts: filter it with any_of")
                return column.among(list(condition.any_of), count)
            if condition.any_of or not bounded:
                raise InvalidError(f"attribute {name!r} holds numbers: filter it with min or max")
            low = -np.inf if condition.low is None else condition.low
            high = np.inf if condition.high is None else condition.high
            values = column.first(count)
            return (values >= low) & (values <= high)


def as_message(name: str, rows: Ints, values: Array) -> AttributeValues:
    if is_text(values):
        return AttributeValues(name=name, rows=pack(rows, "<i8"), texts=values.tolist())
    return AttributeValues(name=name, rows=pack(rows, "<i8"), numbers=pack(values, "<f8"))


def from_message(message: AttributeValues) -> tuple[Ints, Array]:
    rows = np.frombuffer(message.rows, "<i8")
    if message.texts:
        return rows, np.array(list(message.texts), object)
    return rows, np.frombuffer(message.numbers, "<f8")
