"""Reads label files: `id` and `label`, and optionally `annotator`, `outcome` and `final`."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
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
_FLAGS = {"": False, "false": False, "true": True}
_MARKS = (
    _FLAGS
    | dict.fromkeys(("x", "yes", "y", "ok", "1", "1.0", "\N{CHECK MARK}"), True)
    | dict.fromkeys(("no", "n", "0", "0.0"), False)
)


@dataclass
class Answers:
    by_annotator: dict[str, dict[str, Label | NoLabel]] = field(default_factory=dict)
    finals: dict[str, dict[str, Label | NoLabel]] = field(default_factory=dict)  # likewise
    blank: int = 0  # rows that have not been answered yet
    by_index: str | None = None  # the index that gave the ids, for want of a column of them
    tasks: dict[str, set[str]] = field(default_factory=dict)  # texts, by possible task number
    # How many rows for the same id came first, by (is final, annotator, id). Most have none.
    turns: dict[tuple[bool, str, str], int] = field(default_factory=dict)
    tested: set[str] = field(default_factory=set)  # the ids that an export marks as test items

    def all_final(self) -> Answers:
        finals = {
            who: self.by_annotator.get(who, {}) | self.finals.get(who, {})
            for who in self.by_annotator | self.finals
        }
        turns = {(True, who, item): turn for (_, who, item), turn in sorted(self.turns.items())}
        return replace(self, by_annotator={}, finals=finals, turns=turns)

    def batches(self) -> list[tuple[bool, str, dict[str, Label | NoLabel]]]:
        """Each is final or not, and of one annotator. The final ones come first.

        An item's answers keep the file's order, which decides between finals and level votes.
        """
        found: dict[tuple[bool, int, str], dict[str, Label | NoLabel]] = {}
        for is_final, by_annotator in ((True, self.finals), (False, self.by_annotator)):
            for who, theirs in by_annotator.items():
                for item, answer in theirs.items():
                    turn = self.turns.get((is_final, who, item), 0)
                    found.setdefault((is_final, turn, who), {})[item] = answer
        in_order = sorted(found, key=lambda key: (not key[0], key[1]))
        return [(is_final, who, found[is_final, turn, who]) for is_final, turn, who in in_order]


def read_texts(rows: Rows, name: str) -> list[str]:
    if name not in rows.cells:
        return [""] * len(rows)
    return list(map(unguarded, rows.texts(name))) if rows.untyped else rows.texts(name)


def read_marks(rows: Rows, name: str) -> list[bool]:
    """Whether each row is ticked."""
    texts = [text.strip().lower() for text in rows.texts(name)]
    for row, text in enumerate(texts):
        if text not in _MARKS:
            raise rows.error(row, f"column {name!r} must have `x` or nothing, not {text[:60]!r}")
    return [_MARKS[text] for text in texts]


def _flags(rows: Rows, name: str) -> list[bool]:
    """As an export writes it. A column of that name with any other values is the user's own."""
    cells = rows.values(name) if name in rows.cells else ()
    flags = [_FLAGS.get("" if is_blank(cell) else str(cell).lower()) for cell in cells]
    is_ours = flags and None not in flags and rows.label_column() not in (None, name)
    return list(map(bool, flags)) if is_ours else [False] * len(rows)


def tables_of(path: Path, columns: Columns) -> Iterator[Rows]:
    return read_table(path, replace(columns, by_answer=True))


def _label_column(rows: Rows, classes: Collection[str], answered: list[bool]) -> LabelColumn:
    """With blanks for the rows that are not `answered`."""
    name = rows.label_column()
    if name is None and (by_class := _by_class(rows, classes)):
        return LabelColumn.of(rows.with_values("label", by_class), "label")
    if name is None and "outcome" not in rows.cells:
        raise rows.lacks("column 'label'", ". Name the column of labels with --label-column")
    if name is not None and rows.untyped:
        rows = replace(
            rows, cells={**rows.cells, name: pa.array(read_texts(rows, name), pa.string())}
        )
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
    parts = (_label_column(rows, (), [True] * len(rows)) for rows in tables_of(path, columns))
    labels = LabelColumn.joined(parts).labels(columns.task or "class")
    return sorted({name for label in labels for name in classes_in(label)})


def read_answers(
    path: Path,
    columns: Columns,
    annotator: str = "",
    classes: Collection[str] = (),
    former: Collection[str] = (),
) -> Answers:
    """`annotator` stands in where a row names none.

    `classes` are the campaign's so far, and `former` the names that it has renamed or split.
    """
    return answers_in(path, tables_of(path, columns), columns, annotator, classes, former)


def answers_in(
    path: Path,
    tables: Iterable[Rows],
    columns: Columns,
    annotator: str,
    classes: Collection[str],
    former: Collection[str],
) -> Answers:
    answers, chunks, parts, controls = Answers(), [], [], set()
    for rows in tables:
        parts.append(_label_column(rows, classes, annotated(rows)))
        controls |= answered_controls(rows)
        if (id_column := rows.id_column()) is None:
            raise rows.lacks("column 'id'", ". Name the column of ids with --id-column")
        cells = [read_texts(rows, name) for name in (id_column, "annotator", "outcome")]
        if id_column == rows.key and columns.id is None:
            answers.by_index = id_column
        if id_column == "id" and columns.id is None and not answers.tasks:
            answers.tasks = numbered_tasks(rows, _TASKS_KEPT)
        chunks.append((replace(rows, cells={}, originals={}), cells, _flags(rows, "final")))
        answers.tested.update(compress(cells[0], _flags(rows, "test")))
    # Only now, since what one label means may depend on the others.
    labels = LabelColumn.joined(parts).labels(columns.task or "class", {*classes, *former})
    if controls and all(label in (None, [], {}) for label in labels):
        raise InvalidError(
            f"{path} has answers to {listed(sorted(controls))}, but none gives a label for the"
            f" task {columns.task!r}{'' if columns.label is None else ' under --label-column'}"
        )
    people: dict[str, str] = {}
    seen = Counter[str]()
    for rows, cells, finals in chunks:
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
            among = answers.finals if finals[row] else answers.by_annotator
            earlier = among.setdefault(who or annotator, {}).setdefault(item, answer)
            if turn := seen[item]:
                answers.turns[finals[row], who or annotator, item] = turn
            seen[item] += 1
            if earlier != answer:
                said = earlier.value if isinstance(earlier, NoLabel) else earlier
                raise rows.error(
                    row,
                    f"id {item!r} is {outcome or label!r} here and {said!r} above. Keep one, or"
                    " tell two people's answers apart in a column `annotator`",
                )
    return answers
