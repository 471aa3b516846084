"""The table through which a reviewer settles items: its columns, and how it is read back.

A row is settled by a mark under `confirm`, which keeps the label under `current`, or by another
under `label`. Both start empty, so a row that nobody looked at settles nothing.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from pickwise.errors import InvalidError
from pickwise.tables.answers import Answers, answers_in, read_marks, read_texts, tables_of
from pickwise.tables.columns import Columns
from pickwise.tables.rows import Rows
from pickwise.tables.tag_cells import is_blank
from pickwise.tables.writing import LABEL_TYPES
from pickwise_client import NoLabel, ReviewItem
from pickwise_client.values import classes_in


def sheet_header(task: str) -> dict[str, type]:
    kind = LABEL_TYPES[task]
    shown = {"id": str, "why": str, "votes": str, "suggested": kind, "current": kind}
    return shown | {"confirm": str, "label": kind, "outcome": str}


def sheet_row(item: str, found: ReviewItem) -> tuple[Any, ...]:
    """In the order of `sheet_header`."""
    is_rejected = found.label is NoLabel.REJECT
    why = "rejected" if is_rejected else "disputed" if found.dissent else "doubtful"
    current = None if is_rejected else found.label
    suggested = (
        float(f"{found.suggested:.6g}") if type(found.suggested) is float else found.suggested
    )
    return item, why, votes_text(found.votes), suggested, current, None, None, None


def votes_text(votes: Mapping[str, Any]) -> str:
    return " | ".join(f"{who or 'unnamed'}: {label_text(said)}" for who, said in votes.items())


def label_text(label: Any) -> str:
    if isinstance(label, NoLabel):
        return f"({label.value})"
    if label is None or isinstance(label, str):
        return label or ""
    return json.dumps(label, ensure_ascii=False)


def read_review(
    path: Path, columns: Columns, annotator: str, classes: Collection[str], former: Collection[str]
) -> Answers:
    """A new label or an outcome goes before a mark in the same row."""
    tables = list(tables_of(path, columns))
    if "confirm" not in tables[0].cells:
        raise tables[0].lacks(
            "column 'confirm'", ". To settle the labels of any table, use `pickwise label --final`"
        )
    answers = answers_in(path, map(_with_label_column, tables), columns, annotator, classes, former)
    changed = {item for given in answers.by_annotator.values() for item in given}
    kept = answers_in(path, _confirmed(tables, changed), columns, annotator, classes, former)
    for who, given in kept.by_annotator.items():
        _check_known(path, given, {*classes, *former})
        answers.by_annotator.setdefault(who, {}).update(given)
    answers.blank -= sum(map(len, tables)) - kept.blank
    return answers


def _with_label_column(rows: Rows) -> Rows:
    """A program may have dropped it for being empty."""
    return rows if "label" in rows.cells else rows.with_values("label", [None] * len(rows))


def _confirmed(tables: list[Rows], changed: set[str]) -> Iterator[Rows]:
    """As tables of labels, with those of the marked rows."""
    for rows in tables:
        if "current" not in rows.cells:
            raise rows.lacks("column 'current', which has the labels that a mark confirms")
        ids = read_texts(rows, rows.id_column() or "id")
        pairs = zip(read_marks(rows, "confirm"), ids, strict=True)
        marks, outcomes = [mark and item not in changed for mark, item in pairs], []
        cells = zip(marks, rows.values("current"), read_texts(rows, "why"), strict=True)
        for row, (is_marked, label, why) in enumerate(cells):
            is_reject = is_marked and is_blank(label)
            if is_reject and why.lower() != "rejected":
                raise rows.error(row, "it is confirmed, but its cell under `current` is empty")
            outcomes.append(NoLabel.REJECT.value if is_reject else "")
        kept = rows.masked("current", marks)
        yield replace(
            kept,
            columns=replace(rows.columns, label="current"),
            cells={**kept.cells, "outcome": pa.array(outcomes, pa.string())},
        )


def _check_known(path: Path, confirmed: Mapping[str, Any], classes: Collection[str]) -> None:
    """A spreadsheet turns 007 into 7, and 1-2 into a date, in cells that nobody touched."""
    for item, label in confirmed.items():
        if unknown := sorted(classes_in(label).difference(classes)):
            raise InvalidError(
                f"{path}: id {item!r} is confirmed as {unknown[0]!r}, which is no class of the"
                " campaign. Write the label that you mean under `label`"
            )
