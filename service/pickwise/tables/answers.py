"""Reads label files: the columns `id` and `label`, and optionally `annotator` and `outcome`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pyarrow as pa

from pickwise.errors import InvalidError, listed
from pickwise.tables.columns import Columns, column_name
from pickwise.tables.formats import read_table
from pickwise.tables.formulas import unguarded
from pickwise.tables.label_studio import annotated, answered_controls, numbered_tasks
from pickwise.tables.labels import loosely
from pickwise.tables.rows import Rows
from pickwise.tables.tag_cells import is_blank
from pickwise.tables.targets import LabelColumn
from pickwise_client import NoLabel
from pickwise_client.values import Label, classes_in

_TASKS_KEPT = 200
_OUTCOMES = {outcome.value: outcome for outcome in NoLabel}


@dataclass
class Answers:
    by_annotator: dict[str, dict[str, Label | NoLabel]] = field(default_factory=dict)
    blank: int = 0  # rows that have not been answered yet
    by_index: str | None = None  # the index that gave the ids, for want of a column of them
    tasks: dict[str, set[str]] = field(default_factory=dict)  # texts, by possible task number


def _texts(rows: Rows, name: str) -> list[str]:
    if name not in rows.cells:
        return [""] * len(rows)
    return list(map(unguarded, rows.texts(name))) if rows.untyped else rows.texts(name)


def _tables(path: Path, columns: Columns) -> Iterator[Rows]:
    return read_table(path, replace(columns, by_answer=True))


def _label_column(rows: Rows, classes: Collection[str], answered: list[bool]) -> LabelColumn:
    """With blanks for the rows that are not `answered`."""
    name = rows.label_column()
    if name is None and (by_class := _by_class(rows, classes)):
        return LabelColumn.of(rows.with_values("label", by_class), "label")
    if name is None and "outcome" not in rows.cells:
        raise rows.lacks("column 'label'", ". Name the column of labels with --label-column")
    if name is not None and rows.untyped:
        rows = replace(rows, cells={**rows.cells, name: pa.array(_texts(rows, name), pa.string())})
    return LabelColumn.of(rows if name is None else rows.masked(name, answered), name)


def _by_class(rows: Rows, classes: Collection[str]) -> list[dict[str, Any] | None]:
    """Tags or counts from a column for each class, if the file has them all."""
    if rows.columns.task not in ("tags", "regions"):
        return []
    header = {unguarded(name) if rows.untyped else name: name for name in rows.cells}
    wanted = {column_name(name): name for name in classes}
    if len(wanted) < len(classes) or wanted.keys().isdisjoint(header):
        return []
    if missing := [name for column, name in wanted.items() if column not in header]:
        raise rows.lacks(f"column 'label', and no column for the classes {listed(sorted(missing))}")
    marks = zip(*(rows.values(header[column]) for column in wanted), strict=True)
    return [
        None if all(map(is_blank, row)) else dict(zip(wanted.values(), row, strict=True))
        for row in marks
    ]


def _person(rows: Rows, row: int, who: str, people: dict[str, str]) -> str:
    """The file's first spelling of the name, which may encode its accents in another way."""
    other = people.setdefault(loosely(who), who)
    if normalize("NFC", other) != normalize("NFC", who):
        raise rows.error(
            row,
            f"the annotators {other!r} and {who!r} look like one person. Spell them alike, or give"
            " --exact-labels if they are two",
        )
    return other


def read_classes(path: Path, columns: Columns) -> list[str]:
    """The classes in the labels of any table, sorted."""
    parts = (_label_column(rows, (), [True] * len(rows)) for rows in _tables(path, columns))
    labels = LabelColumn.joined(parts).labels(columns.task or "class")
    return sorted({name for label in labels for name in classes_in(label)})


def read_answers(
    path: Path, columns: Columns, annotator: str = "", classes: Collection[str] = ()
) -> Answers:
    """`annotator` stands in where a row names none. `classes` are the campaign's so far."""
    answers, chunks, parts, controls = Answers(), [], [], set()
    for rows in _tables(path, columns):
        parts.append(_label_column(rows, classes, annotated(rows)))
        controls |= answered_controls(rows)
        if (id_column := rows.id_column()) is None:
            raise rows.lacks("column 'id'", ". Name the column of ids with --id-column")
        cells = [_texts(rows, name) for name in (id_column, "annotator", "outcome")]
        if id_column == rows.key and columns.id is None:
            answers.by_index = id_column
        if id_column == "id" and columns.id is None and not answers.tasks:
            answers.tasks = numbered_tasks(rows, _TASKS_KEPT)
        chunks.append((replace(rows, cells={}, originals={}), cells))
    # Only now, since what one label means may depend on the others.
    labels = LabelColumn.joined(parts).labels(columns.task or "class", classes)
    if controls and all(label in (None, [], {}) for label in labels):
        raise InvalidError(
            f"{path} has answers to {listed(sorted(controls))}, but none gives a label for the"
            f" task {columns.task!r}{'' if columns.label is None else ' under --label-column'}"
        )
    people: dict[str, str] = {}
    for rows, cells in chunks:
        own = labels[rows.first : rows.first + len(cells[0])]
        for row, (label, item, who, outcome) in enumerate(zip(own, *cells, strict=True)):
            if label is None and not outcome:
                answers.blank += 1
                continue
            if not item:
                raise rows.error(row, "the id is empty")
            if outcome and (label is not None or outcome.lower() not in _OUTCOMES):
                raise rows.error(
                    row,
                    f"the outcome is {outcome[:60]!r}. It must be empty beside a label, and"
                    f" otherwise one of {', '.join(_OUTCOMES)}",
                )
            answer = _OUTCOMES[outcome.lower()] if label is None else label
            if who and who not in answers.by_annotator and not columns.exact_labels:
                who = _person(rows, row, who, people)
            earlier = answers.by_annotator.setdefault(who or annotator, {}).setdefault(item, answer)
            if earlier != answer:
                said = earlier.value if isinstance(earlier, NoLabel) else earlier
                raise rows.error(
                    row,
                    f"id {item!r} is {outcome or label!r} here and {said!r} above. Keep one, or"
                    " tell two people's answers apart in a column `annotator`",
                )
    return answers
