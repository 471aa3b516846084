"""Turns a file's label cells into the labels of a task.

items = read_items(path, Columns(task=None))  # or the task, if it is known
items.label_cells.cells()  # as the file has them, to tell the task by
items.label_cells.labels("tags")  # as `submit_labels` takes them
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pickwise.errors import InvalidError
from pickwise.tables.columns import Columns
from pickwise.tables.label_studio import flat_answers
from pickwise.tables.labels import class_names, read_labels, spellings
from pickwise.tables.rows import Rows, is_number
from pickwise.tables.tag_cells import counts_in, is_blank, tags_in
from pickwise_client.values import USABLE_NUMBER, is_usable

_UNSPLIT = "# "  # these part tags in some files, and are within names in others


@dataclass(frozen=True)
class LabelColumn:
    """A file's column of labels, in runs of rows. A bare number stands for so many blank rows."""

    parts: tuple[Rows | int, ...]

    @classmethod
    def of(cls, rows: Rows, name: str | None) -> LabelColumn:
        if name is None or rows.columns.no_labels:
            return cls.blank(len(rows))
        return cls((flat_answers(rows, name).only(name),))

    @classmethod
    def blank(cls, count: int) -> LabelColumn:
        return cls((count,))

    @classmethod
    def joined(cls, columns: Iterable[LabelColumn]) -> LabelColumn:
        return cls(tuple(part for column in columns for part in column.parts))

    def cells(self) -> list[Any]:
        """A text, number, bool, list or dict for each row, or None. CSV has only texts."""
        return [None if is_blank(cell) else cell for cell in self._each(Rows.values)]

    def labels(self, task: str, known: Collection[str] = ()) -> list[Any]:
        """A class, a sorted list of tags, a float or a dict of counts for each row, or None.

        The `known` classes keep their spelling. A cell of another kind is refused by its row.
        """
        first = next((part for part in self.parts if isinstance(part, Rows)), None)
        if first is None or task == "number":
            return list(self._each(_numbers))
        if task == "class":
            return tidied(list(self._each(read_labels)), task, first.path, first.columns, known)
        known = frozenset(known)
        found = list(self._each(lambda rows, name: _sets(rows, name, task, known)))
        labels = tidied(found, task, first.path, first.columns, known)
        if task == "tags":
            self._check_split(first, {name for tags in labels for name in tags or ()}, known)
        return labels

    def _each(self, read: Callable[[Rows, str], list[Any]]) -> Iterator[Any]:
        for part in self.parts:
            yield from [None] * part if isinstance(part, int) else read(part, *part.cells)

    def _check_split(self, first: Rows, names: set[str], known: frozenset[str]) -> None:
        """Refuses a plain cell such as `haze road` where `haze` and `road` are tags too."""
        if first.columns.exact_labels:
            return
        tags, cells = names | known, self._each(Rows.values)
        for text in sorted((names - known).intersection(c for c in cells if isinstance(c, str))):
            if any(mark in text and tags.issuperset(text.split(mark)) for mark in _UNSPLIT):
                raise InvalidError(
                    f"{first.path}: {text[:60]!r} looks like several tags. Put `;` between them,"
                    " or give --exact-labels if that is the name of one"
                )


def tidied(
    labels: list[Any], task: str, path: Path, columns: Columns, known: Collection[str] = ()
) -> list[Any]:
    """With one spelling for each class."""
    if task == "number":
        return labels
    if task == "class":
        names = class_names((label or "" for label in labels), path, columns, known)
        return [names[label or ""] or None for label in labels]
    names = spellings((name for label in labels for name in label or ()), path, columns, known)
    if task == "regions":
        return [counts and _renamed(counts, names) for counts in labels]
    return [tags and sorted({names[name] for name in tags}) for tags in labels]


def _renamed(counts: dict[str, int], names: dict[str, str]) -> dict[str, int]:
    renamed = Counter[str]()
    for name, count in counts.items():
        renamed[names[name]] += count
    return dict(sorted(renamed.items()))


def _sets(rows: Rows, name: str, task: str, known: Collection[str]) -> list[Any]:
    """Tags or counts. Each distinct text is parsed once."""
    read = tags_in if task == "tags" else counts_in
    labels: list[Any] = []
    by_text: dict[str, Any] = {}
    for row, cell in enumerate(rows.values(name)):
        try:
            if is_blank(cell):
                labels.append(None)
            elif isinstance(cell, str):
                labels.append(by_text[cell] if cell in by_text else read(cell, known))
                by_text[cell] = labels[-1]
            else:
                labels.append(read(cell, known))
        except ValueError as error:
            raise rows.error(
                row, f"{cell!r:.60} is not a label for the task {task!r}: {error}"
            ) from error
    return labels


def _numbers(rows: Rows, name: str) -> list[float | None]:
    cells, values = rows.cells[name], rows.values(name)
    if name in rows.originals or not is_number(cells) or pa.types.is_boolean(cells.type):
        texts = pa.array([_number_text(value, rows) for value in values], pa.string())
        rows = replace(rows, cells={name: texts})
    numbers = rows.numbers(name, ", which the task 'number' takes")
    filled = np.array([value is not None and str(value).strip() != "" for value in values])
    for row in np.flatnonzero(filled & ~is_usable(numbers))[:1].tolist():
        raise rows.error(
            row,
            f"the task 'number' takes a number that is {USABLE_NUMBER}, not {values[row]!r:.60}."
            " A row without an answer has an empty cell",
        )
    return [number if has else None for number, has in zip(numbers.tolist(), filled, strict=True)]


def _number_text(value: Any, rows: Rows) -> str | None:
    """A number among cells of other kinds is read as the texts beside it are."""
    if value is None or isinstance(value, str):
        return value
    return str(value).replace(".", ",") if rows.columns.decimal_comma else str(value)
