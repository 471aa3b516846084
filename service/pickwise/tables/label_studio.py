"""Label Studio's exports: flattens the JSON one, and tells answers from data in the flat ones."""

import json
import re
from contextlib import suppress
from typing import Any

from pickwise.errors import InvalidError, listed
from pickwise.tables.columns import CONTENTS, ID_NAMES, Columns, column_name
from pickwise.tables.rows import Rows, is_text
from pickwise.tables.tag_cells import is_blank

ANNOTATION_ID = "annotation_id"  # marks the flat exports: CSV, TSV and JSON-MIN
_NUMBERED = "id is a task number"  # marks a flattened task whose data has no id
_CONTROLS = "controls that have answers"  # of a flattened task
_SKIP = object()
_ABOUT_ANNOTATION = (ANNOTATION_ID, "annotator", "created_at", "updated_at", "lead_time")


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and (
        "annotations" in record or record.keys() <= {"id", "data", "meta", "predictions"}
    )


def task_rows(task: dict[str, Any], columns: Columns) -> list[dict[str, Any]]:
    """One row with every label of the task, or `by_answer` one for each annotator."""
    label = column_name(columns.label or "label")
    row = dict(task["data"])
    match task:
        case {"meta": {"pickwise": {"item": str(item)}}}:  # the connector's own tasks
            row[ID_NAMES[0]] = item
    numbered = "id" in task and not any(column_name(key) in ID_NAMES for key in row)
    if numbered:
        row["id"] = task["id"]
    if "annotations" not in task:
        return [row]
    try:
        answers = _answers(task["annotations"] or [], columns)
    except (TypeError, AttributeError) as error:
        raise ValueError(
            f"its annotations are not as Label Studio writes them ({error})"
        ) from error
    # What was imported under this name is not what the annotators said.
    row = {key: value for key, value in row.items() if column_name(key) != label}
    if not (columns.by_answer and answers):
        given = [said for said in answers.values() if said is not _SKIP]
        return [row | {label: _shared(given, columns)}]
    row |= {_NUMBERED: True} if numbered else {}
    if not _reads_choices(columns):
        results = (result for one in task["annotations"] for result in one.get("result") or ())
        row[_CONTROLS] = sorted({str(result.get("from_name")) for result in results})
    return [
        row
        | {"annotator": who}
        | ({label: None, "outcome": "skip"} if said is _SKIP else {label: said})
        for who, said in answers.items()
    ]


def _reads_choices(columns: Columns) -> bool:
    return columns.task in ("class", None)


def _shared(given: list[Any], columns: Columns) -> Any:
    """The label of a task as an item. Several choices are for its reader to take or refuse."""
    if _reads_choices(columns):
        return [choice for said in given for choice in said]
    given = [said for said in given if said is not None]
    if any(said != given[0] for said in given):
        raise ValueError("its annotators disagree. `pickwise label` submits each of their answers")
    return given[0] if given else None


def answered_controls(rows: Rows) -> set[str]:
    """Those that have any answer in a JSON export, unless the task is `class`."""
    names = rows.values(_CONTROLS) if _CONTROLS in rows.cells else ()
    return {name for found in names for name in found or ()}


def flat_answers(rows: Rows, name: str) -> Rows:
    """A flat export lists each result's value, and leaves an answer without results empty."""
    task = rows.columns.task
    if ANNOTATION_ID not in rows.cells or task is None or task == "class":
        return rows
    cells = zip(rows.values(name), _filled(rows, ANNOTATION_ID), strict=True)
    return rows.with_values(
        name, [_flat_answer(cell, task) if done else cell for cell, done in cells]
    )


def _flat_answer(cell: Any, task: str) -> Any:
    if is_blank(cell):
        return _label_of([], task)
    if task == "tags" and isinstance(cell, str) and cell[0] not in "[{":
        return [cell]  # a lone choice is written bare, whatever its name holds
    with suppress(ValueError, RecursionError):
        values = json.loads(cell) if isinstance(cell, str) else cell
        if isinstance(values, list) and all(isinstance(value, dict) for value in values):
            label = _label_of([{"value": value} for value in values], task)
            # Results of another kind stay as they are, to be refused.
            return cell if values and label in (None, [], {}) else label
    return cell


def numbered_tasks(rows: Rows, most: int) -> dict[str, set[str]]:
    """The texts in each of the first tasks, if the column `id` may hold Label Studio's numbers."""
    if rows.cells.keys().isdisjoint((_NUMBERED, ANNOTATION_ID)):
        return {}
    ids = rows.texts("id")
    if _NUMBERED in rows.cells:
        numbered = [row for row, mark in enumerate(_filled(rows, _NUMBERED)) if mark]
    elif all(re.fullmatch("([1-9][0-9]*)?", item) for item in ids):
        numbered = [row for row, mark in enumerate(_filled(rows, ANNOTATION_ID)) if mark]
    else:
        return {}
    texts = [rows.texts(name) for name, cells in rows.cells.items() if is_text(cells)]
    return {ids[row]: {column[row] for column in texts} for row in numbered[:most]}


def annotated(rows: Rows) -> list[bool]:
    """Whether each row's label is an answer. A flat export has its tasks' data in columns too."""
    if ANNOTATION_ID not in rows.cells or (label := rows.label_column()) is None:
        return [True] * len(rows)
    answered = _filled(rows, ANNOTATION_ID)

    def is_data(name: str) -> bool:
        return any(
            has and not done for has, done in zip(_filled(rows, name), answered, strict=True)
        )

    known = {label, *ID_NAMES, *CONTENTS, *_ABOUT_ANNOTATION, *rows.index, rows.id_column()}
    rivals = [n for n in rows.cells if n not in known and any(_filled(rows, n)) and not is_data(n)]
    if rows.columns.label is None and (rivals or is_data(label)):
        raise InvalidError(
            f"{rows.path} is a Label Studio export, whose column {label!r} may be imported data."
            f" Name the column of answers with --label-column: {listed([*rivals, label])}"
        )
    return answered


def _label_of(results: list[Any], task: str, controls: list[str] | None = None) -> Any:
    from pickwise_client.label_studio.results import label_of  # its package is slow to import

    return label_of(results, task, controls)


def _filled(rows: Rows, name: str) -> list[bool]:
    return [value not in (None, "", []) for value in rows.cells[name].to_pylist()]


def _answers(annotations: list[Any], columns: Columns) -> dict[str, Any]:
    """Each person's latest answer, or _SKIP."""
    answers: dict[str, Any] = {}
    read = _choices if _reads_choices(columns) else _label
    for annotation in sorted(annotations, key=lambda one: one.get("updated_at") or ""):
        who = annotation.get("completed_by")
        who = str((who.get("email") or who.get("id") if isinstance(who, dict) else who) or "")
        if annotation.get("was_cancelled"):
            answers.setdefault(who, _SKIP)
        else:
            answers[who] = read(annotation.get("result") or [], columns)
    return answers


def _label(results: list[Any], columns: Columns) -> Any:
    controls = None
    if columns.label is not None:
        wanted = column_name(columns.label)
        names = (one.get("from_name", "") for one in results)
        controls = [name for name in names if column_name(name) == wanted]
    try:
        return _label_of(results, str(columns.task), controls)
    except ValueError as error:
        raise ValueError(f"{error}. Choose the labels with --label-column") from error


def _choices(results: list[Any], columns: Columns) -> list[Any]:
    by_control = {
        column_name(result.get("from_name", "")): list(result["value"]["choices"])
        for result in results
        if "choices" in result.get("value", ())
    }
    if columns.label is not None:
        return by_control.get(column_name(columns.label), [])
    if len(by_control) > 1:
        raise ValueError(
            f"it has answers to {listed(by_control)}. Choose the labels with --label-column"
        )
    return next(iter(by_control.values()), [])
