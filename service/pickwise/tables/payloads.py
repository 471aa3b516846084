"""Reads a table of things to embed, texts or images' file names, with its other columns."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pickwise.errors import InvalidError
from pickwise.pool.attributes import check_values
from pickwise.tables.attributes import Kind, attribute_kind, attribute_values
from pickwise.tables.columns import TEXT_NAMES, Columns
from pickwise.tables.formats import read_table
from pickwise.tables.roles import free_columns
from pickwise.tables.rows import Rows, is_plain
from pickwise.tables.targets import LabelColumn
from pickwise_client.values import Label


class PayloadRow(NamedTuple):
    id: str
    payload: str  # a text, or the path of an image
    label: Label | None
    attributes: dict[str, str | float]  # those that the row has
    place: str = ""  # in the file, for messages


def _fits(rows: Rows, name: str, kind: Kind) -> bool:
    """Whether a pool would take the column as an attribute of that kind."""
    try:
        check_values([""] * len(rows), attribute_values(rows, {name: kind}))
    except InvalidError:
        return False
    return True


class PayloadTable:
    """Reads the file once to learn its labels and its attributes, and again for each iteration."""

    def __init__(self, path: Path, columns: Columns) -> None:
        self._path, self._columns = path, columns
        self._id_column: str | None = None
        self._payload_column = ""
        self.attributes: dict[str, Kind] = {}
        labels = []
        unfit: set[str] = set()
        for rows in read_table(path, columns):
            if not rows.first:
                self._find_columns(rows)
            labels.append(LabelColumn.of(rows, rows.label_column()))
            free = free_columns(rows, self._id_column, self._payload_column, rows.label_column())
            for name in free:
                if kind := attribute_kind(rows, name):
                    kinds = (str,) if self.attributes.get(name) is str else (kind, str)
                    if fitting := next((k for k in kinds if _fits(rows, name, k)), None):
                        self.attributes[name] = fitting
                    else:
                        unfit.add(name)
            unfit.update(name for name in free if not is_plain(rows.cells[name]))
        self.left_out = sorted(unfit)
        self.attributes = {n: kind for n, kind in self.attributes.items() if n not in unfit}
        try:
            self._labels = LabelColumn.joined(labels).labels(columns.task or "class")
        except InvalidError as error:
            raise InvalidError(
                f"{error}. --task says what kind the labels are, and --no-labels leaves them out"
            ) from error

    def _find_columns(self, rows: Rows) -> None:
        rows.check_names()
        if (name := rows.find(self._columns.text, TEXT_NAMES)) is None:
            raise rows.lacks("column 'text'", ". Name the column of texts with --text-column")
        self._id_column, self._payload_column = rows.id_column(), name

    def __iter__(self) -> Iterator[PayloadRow]:
        for rows in read_table(self._path, self._columns):
            labels = self._labels[rows.first : rows.first + len(rows)]
            attributes: list[dict[str, str | float]] = [{} for _ in range(len(rows))]
            for name, values in attribute_values(rows, self.attributes).items():
                for found, value in zip(attributes, values.tolist(), strict=True):
                    if value != "" and value == value:
                        found[name] = value
            ids, payloads = rows.ids(self._id_column), rows.texts(self._payload_column)
            places = map(rows.place, range(len(rows)))
            yield from map(PayloadRow, ids, payloads, labels, attributes, places, strict=True)
