"""Turns a file into items: ids, vectors, labels if it has them, and attributes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pickwise import limits
from pickwise.errors import InvalidError
from pickwise.tables.columns import Columns
from pickwise.tables.formats import read_table
from pickwise.tables.numpy_files import read_npz
from pickwise.tables.roles import VectorColumns, attribute_kind, find_vector, free_columns
from pickwise.tables.rows import Rows
from pickwise.tables.spellings import unified

_USUAL = Columns()
_TOTALS = ("total", "totals", "grand total", "sum")


@dataclass(frozen=True)
class Items:
    ids: list[str]
    vectors: NDArray[np.float32]
    labels: list[str] | None = None  # "" for an item that has none
    attributes: dict[str, NDArray[Any]] = field(default_factory=dict)  # objects, or float64
    geometry: str | None = None  # None if the file does not tell
    progress: float = 1.0  # the share of the file that ends with these


class ItemReader:
    """Yields a file's items in chunks of bounded size. Its fields describe what it has read."""

    def __init__(self, path: Path, columns: Columns = _USUAL) -> None:
        self.path, self.columns = path, columns
        self.id_column: str | None = None
        self.label_column: str | None = None
        self.vector = VectorColumns([], spread=False)
        self.attributes: dict[str, type[str] | type[float]] = {}
        self.left_out: list[str] = []
        self._dim: int | None = None

    def __iter__(self) -> Iterator[Items]:
        return map(self.items_of, read_table(self.path, self.columns))

    @property
    def roles(self) -> dict[str, Any]:
        """The part that each column plays."""
        return {
            "id": self.id_column,
            "vector": self.vector.names,
            "label": self.label_column,
            "attributes": {n: "text" if k is str else "number" for n, k in self.attributes.items()},
            "left_out": self.left_out,
        }

    def items_of(self, rows: Rows) -> Items:
        self.label_column = rows.label_column()
        if not rows.first:
            given = self.columns
            for name in (*given.attributes, *given.text_attributes, *given.ignored):
                rows.named(name)
            self.id_column = rows.id_column()
            self.vector = find_vector(rows, free_columns(rows, self.id_column, self.label_column))
        ids = rows.ids(self.id_column)
        if self.vector.spread and rows.progress == 1 and ids[-1].lower().rstrip(":") in _TOTALS:
            raise rows.error(len(rows) - 1, f"{ids[-1]!r} is a row of totals, not an item")
        geometry = rows.facts.get("geometry", self.vector.geometry)
        if geometry not in (None, "embedding", "features"):
            raise InvalidError(
                f"{self.path}: geometry must be 'embedding' or 'features', not {geometry!r}"
            )
        labels = None if self.label_column is None else rows.texts(self.label_column)
        return Items(
            ids, self._vectors(rows), labels, self._attributes(rows), geometry, rows.progress
        )

    def _vectors(self, rows: Rows) -> NDArray[np.float32]:
        names = self.vector.names
        if self.vector.spread:
            remedy = ". --text-attribute keeps a column out of the vector"
            numbers = np.column_stack([rows.numbers(name, remedy) for name in names])
        else:
            numbers = rows.vectors(names[0], self._dim)
        self._dim = numbers.shape[1]
        with np.errstate(over="ignore"):
            vectors = numbers.astype(np.float32, copy=False)
        most = limits.MAGNITUDE.most
        if not -most <= vectors.min() <= vectors.max() <= most:
            row, position = divmod(int(np.argmin(np.abs(vectors) <= most)), self._dim)
            what = f"column {names[position]!r}" if self.vector.spread else "a number of the vector"
            raise rows.error(row, f"{what} is missing, NaN, infinite or beyond {most:.0e}")
        return vectors

    def _attributes(self, rows: Rows) -> dict[str, NDArray[Any]]:
        free = free_columns(rows, self.id_column, self.label_column, *self.vector.names)
        for name in free:
            if name not in self.attributes and (kind := attribute_kind(rows, name)):
                self.attributes[name] = kind
        self.left_out = [name for name in free if name not in self.attributes]
        remedy = ". --text-attribute keeps a column as typed, and --ignore-column leaves it out"
        return {
            name: np.array(rows.texts(name), object) if kind is str else rows.numbers(name, remedy)
            for name, kind in self.attributes.items()
        }


def read_items(path: Path, columns: Columns = _USUAL) -> Items:
    """The whole file at once."""
    return _joined(path, columns, list(ItemReader(path, columns)))


def read_test_items(path: Path, columns: Columns = _USUAL) -> Items | None:
    """The arrays of an npz whose names end in `_test`, if it has any."""
    if path.suffix.lower() != ".npz":
        return None
    chunks = list(map(ItemReader(path, columns).items_of, read_npz(path, columns, test=True)))
    return _joined(path, columns, chunks) if chunks else None


def check_distinct(path: Path, ids: Iterable[str]) -> None:
    seen: set[str] = set()
    for item in ids:
        if item in seen:
            raise InvalidError(f"{path}: id {item!r} comes twice")
        seen.add(item)


def _joined(path: Path, columns: Columns, chunks: Sequence[Items]) -> Items:
    """Labels and attributes may first appear in a later chunk, and then stay."""
    ids, last = [item for chunk in chunks for item in chunk.ids], chunks[-1]
    check_distinct(path, ids)
    attributes = {}
    for name, values in last.attributes.items():
        none = "" if values.dtype == object else np.nan
        attributes[name] = np.concatenate(
            [c.attributes.get(name, np.full(len(c.ids), none, values.dtype)) for c in chunks]
        )
    labels = [label for chunk in chunks for label in chunk.labels or [""] * len(chunk.ids)]
    return replace(
        last,
        ids=ids,
        vectors=np.concatenate([chunk.vectors for chunk in chunks]),
        labels=None if last.labels is None else unified(labels, path, columns),
        attributes=attributes,
    )
