"""Reads label files: the columns `id` and `label`, and optionally `annotator` and `outcome`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from pickwise.tables.columns import ID_NAMES, Columns
from pickwise.tables.formats import read_table
from pickwise.tables.formulas import unguarded
from pickwise.tables.rows import Rows
from pickwise.tables.spellings import unified
from pickwise_client import NoLabel

_OUTCOMES = {outcome.value: outcome for outcome in NoLabel}


@dataclass
class Answers:
    by_annotator: dict[str, dict[str, str | NoLabel]] = field(default_factory=dict)
    blank: int = 0  # rows that have not been answered yet


def _texts(rows: Rows, name: str | None) -> list[str]:
    if name is None or name not in rows.cells:
        return [""] * len(rows)
    return list(map(unguarded, rows.texts(name))) if rows.untyped else rows.texts(name)


def _labels(rows: Rows) -> list[str]:
    name = rows.label_column()
    if name is None and "outcome" not in rows.cells:
        raise rows.lacks("column 'label'", ". Name the column of labels with --label-column")
    return _texts(rows, name)


def read_classes(path: Path, columns: Columns) -> list[str]:
    """The distinct labels of any table, sorted."""
    found = {label for rows in read_table(path, columns) for label in _labels(rows) if label}
    return sorted(set(unified(sorted(found), path, columns)))


def read_answers(
    path: Path, columns: Columns, annotator: str = "", classes: Collection[str] = ()
) -> Answers:
    """`annotator` stands in where a row names none. `classes` are the campaign's so far."""
    answers, known = Answers(), set(classes)
    for rows in read_table(path, columns):
        if (id_column := rows.find(columns.id, ID_NAMES)) is None:
            raise rows.lacks("column 'id'", ". Name the column of ids with --id-column")
        labels = unified(_labels(rows), path, columns, known)
        known.update(labels)
        cells = (_texts(rows, name) for name in (id_column, "annotator", "outcome"))
        for row, (label, item, who, outcome) in enumerate(zip(labels, *cells, strict=True)):
            if not (label or outcome):
                answers.blank += 1
                continue
            if not item:
                raise rows.error(row, "the id is empty")
            if outcome and (label or outcome.lower() not in _OUTCOMES):
                raise rows.error(
                    row,
                    f"the outcome is {outcome[:60]!r}. It must be empty beside a label, and"
                    f" otherwise one of {', '.join(_OUTCOMES)}",
                )
            answer = label or _OUTCOMES[outcome.lower()]
            earlier = answers.by_annotator.setdefault(who or annotator, {}).setdefault(item, answer)
            if earlier != answer:
                said = earlier if isinstance(earlier, str) else earlier.value
                raise rows.error(
                    row,
                    f"id {item!r} is {label or outcome!r} here and {said!r} above. Keep one, or"
                    " tell two people's answers apart in a column `annotator`",
                )
    return answers
