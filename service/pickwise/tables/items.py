"""Turns a file into items: ids, vectors, labels if it has them, and attributes."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pickwise import limits
from pickwise.errors import InvalidError
from pickwise.tables.attributes import Kind, attribute_kind, attribute_values
from pickwise.tables.columns import Columns
from pickwise.tables.formats import read_table
from pickwise.tables.labels import class_names, read_labels
from pickwise.tables.missing import ColumnMeans
from pickwise.tables.numpy_files import read_npz
from pickwise.tables.roles import VectorColumns, find_vector, free_columns
from pickwise.tables.rows import Rows
from pickwise.tables.targets import LabelColumn

_USUAL = Columns()
_TOTALS = ("total", "totals", "grand total", "sum")


@dataclass(frozen=True)
class Items:
    ids: list[str]
    vectors: NDArray[np.float32]
    labels: list[str] | None = None  # classes, with "" for none. Other tasks have `label_cells`
    attributes: dict[str, NDArray[Any]] = field(default_factory=dict)  # objects, or float64
    geometry: str | None = None  # None if the file does not tell
    progress: float = 1.0  # the share of the file that ends with these
    missing: int = 0  # numbers of the vectors that the file lacks
    label_cells: LabelColumn | None = None  # as the file has them, whatever the task


class ItemReader:
    """Yields a file's items in chunks of bounded size. Its fields describe what it has read.

    Where the geometry is `features`, a missing number is NaN. A `geometry` that is given overrules
    the file's, and `measurements` are the columns of the vectors that these are to join. With
    `lasting_ids`, row numbers serve as ids only where there is one way to count the rows.
    """

    def __init__(
        self,
        path: Path,
        columns: Columns = _USUAL,
        geometry: str | None = None,
        measurements: Collection[str] = (),
        *,
        lasting_ids: bool = False,
    ) -> None:
        self.path, self.columns = path, columns
        self._geometry, self._measurements = geometry, frozenset(measurements)
        self._lasting_ids = lasting_ids
        self.id_column: str | None = None
        self.label_column: str | None = None
        self.vector = VectorColumns([], spread=False)
        self.attributes: dict[str, Kind] = {}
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
            rows.check_names()
            self.id_column = rows.id_column()
            free = free_columns(rows, self.id_column, self.label_column)
            self.vector = find_vector(rows, free, self._measurements)
        ids = rows.ids(self.id_column)
        if self.vector.spread and rows.progress == 1 and ids[-1].lower().rstrip(":") in _TOTALS:
            raise rows.error(len(rows) - 1, f"{ids[-1]!r} is a row of totals, not an item")
        its_own = self.vector.geometry if rows.geometry is None else rows.geometry
        geometry = self._geometry or its_own
        if geometry not in (None, "embedding", "features"):
            raise InvalidError(
                f"{self.path}: geometry must be 'embedding' or 'features', not {geometry!r}"
            )
        if self._lasting_ids and self.id_column is None and geometry == "features":
            _check_numbering(rows)
        labels, cells = None, None
        if self.label_column is not None:
            cells = LabelColumn.of(rows, self.label_column)
            labels = read_labels(rows, self.label_column) if self.columns.task == "class" else None
        vectors = self._vectors(rows)
        missing = self._count_missing(rows, vectors, geometry)
        attributes = self._attributes(rows)
        return Items(ids, vectors, labels, attributes, geometry, rows.progress, missing, cells)

    def _vectors(self, rows: Rows) -> NDArray[np.float32]:
        names = self.vector.names
        if self.vector.spread:
            remedy = ". --text-attribute keeps a column out of the vector"
            numbers = np.column_stack([rows.numbers(name, remedy) for name in names])
        else:
            numbers = rows.vectors(names[0], self._dim)
        self._dim = numbers.shape[1]
        with np.errstate(over="ignore"):
            return numbers.astype(np.float32, copy=False)

    def _count_missing(self, rows: Rows, vectors: NDArray[np.float32], geometry: str | None) -> int:
        """Refuses any number that a pool cannot take, and that cannot be filled in."""
        most = limits.MAGNITUDE.most
        if -most <= vectors.min() <= vectors.max() <= most:
            return 0
        missing = np.isnan(vectors)
        faults = {f"infinite or beyond {most:.0e}": np.abs(vectors) > most}
        if geometry != "features":
            faults["missing or NaN. Only the geometry `features` takes missing values"] = missing
        for fault, found in faults.items():
            if found.any():
                row, position = divmod(int(found.argmax()), vectors.shape[1])
                spread, names = self.vector.spread, self.vector.names
                what = f"column {names[position]!r}" if spread else "a number of the vector"
                raise rows.error(row, f"{what} is {fault}")
        if rows.untyped and (empty := missing.all(1)).any():
            self._check_for_notes(rows, empty)
        return int(missing.sum())

    def _check_for_notes(self, rows: Rows, empty: Any) -> None:
        """A footnote or a heading would otherwise be an item with every number missing."""
        columns = [rows.texts(name) for name in rows.cells if name not in self.vector.names]
        for row in np.flatnonzero(empty).tolist():
            filled = [texts[row] for texts in columns if texts[row]]
            if len(filled) == 1 and " " in filled[0]:
                raise rows.error(row, f"{filled[0][:60]!r} stands alone, like a note, not an item")

    def _attributes(self, rows: Rows) -> dict[str, NDArray[Any]]:
        free = free_columns(rows, self.id_column, self.label_column, *self.vector.names)
        for name in free:
            if name not in self.attributes and (kind := attribute_kind(rows, name)):
                self.attributes[name] = kind
        self.left_out = [name for name in free if name not in self.attributes]
        return attribute_values(rows, self.attributes)


def _check_numbering(rows: Rows) -> None:
    """pandas writes an item whose every value is missing as a spreadsheet writes a spacer."""
    if rows.first_blank and rows.first_blank < rows.lines[-1]:
        raise InvalidError(
            f"{rows.path}, {rows.line_name} {rows.first_blank}: every cell is empty, and the ids"
            " below are row numbers that depend on whether this is an item. Write NA in its cells"
            " if it is, delete it if it is not, or add a column `id`"
        )


def read_items(
    path: Path, columns: Columns = _USUAL, geometry: str | None = None, like: Items | None = None
) -> Items:
    """The whole file at once, with its missing numbers filled in.

    Test items take the spellings of classes and the means of columns from the items `like`.
    """
    return _joined(path, columns, list(ItemReader(path, columns, geometry)), like)


def read_test_items(
    path: Path, columns: Columns = _USUAL, geometry: str | None = None, like: Items | None = None
) -> Items | None:
    """The arrays of an npz whose names end in `_test`, if it has any."""
    if path.suffix.lower() != ".npz":
        return None
    reader = ItemReader(path, columns, geometry)
    chunks = list(map(reader.items_of, read_npz(path, columns, test=True)))
    return _joined(path, columns, chunks, like) if chunks else None


def check_distinct(path: Path, ids: Iterable[str]) -> None:
    seen: set[str] = set()
    for item in ids:
        if item in seen:
            raise InvalidError(f"{path}: id {item!r} comes twice")
        seen.add(item)


def _joined(path: Path, columns: Columns, chunks: Sequence[Items], like: Items | None) -> Items:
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
    names = class_names(labels, path, columns, set((like and like.labels) or ()))
    cells = LabelColumn.joined(c.label_cells or LabelColumn.blank(len(c.ids)) for c in chunks)
    vectors = np.concatenate([chunk.vectors for chunk in chunks])
    if missing := sum(chunk.missing for chunk in chunks):
        means = ColumnMeans()
        fits = like is not None and like.vectors.shape[1] == vectors.shape[1]
        means.add(like.vectors if like and fits else vectors)
        vectors = means.filled(vectors)
    return replace(
        last,
        ids=ids,
        vectors=vectors,
        labels=None if last.labels is None else [names[label] for label in labels],
        attributes=attributes,
        missing=missing,
        label_cells=last.label_cells and cells,
    )
