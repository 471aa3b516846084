"""Tells the task from the labels. docs/simulation.md gives the rules."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from pickwise.errors import InvalidError
from pickwise.tables.columns import Columns
from pickwise.tables.rows import NO_NUMBER
from pickwise.tables.tag_cells import counts_in, tags_in

LISTS: Any = list | tuple | set | frozenset | np.ndarray
NUMBER: Any = Real | Decimal | np.bool_
_FEW = 20  # so many different whole numbers are classes, even if none comes twice
_FILLED = 0.95  # of the codes from the lowest to the highest, since a rare class may be absent
_ROWS_PER_CLASS = 3  # with fewer, the labels are hardly classes


@dataclass(frozen=True)
class Guess:
    task: str
    doubt: str = ""  # what else the labels could be
    rival: str = ""

    def question(self, option: str) -> str:
        """`option` is how the caller names a task, such as "--task {}"."""
        return f"{self.doubt}. Pass {option.format(self.task)} or {option.format(self.rival)}"

    def certain(self, option: str) -> str:
        if self.doubt:
            raise InvalidError(self.question(option))
        return self.task


def guess_task(labels: Collection[Any], rows: int) -> Guess:
    """From Python's values. The `labels` are those that some of the `rows` have."""
    kinds = set(map(type, labels))
    if any(issubclass(kind, Mapping) for kind in kinds):
        return Guess("regions")
    if any(issubclass(kind, LISTS) for kind in kinds):
        return Guess("tags")
    if all(issubclass(kind, NUMBER) for kind in kinds):
        return _of_numbers(np.array([*labels], "f8"), rows)
    return Guess("class")


def guess_file_task(cells: Sequence[Any], path: Path, columns: Columns) -> Guess:
    """From a file's cells that are not blank. There a list of one is a class, unless some list is
    longer, and a text may spell out any kind of label.
    """
    dicts = [found for found in map(_unpacked, cells) if isinstance(found, dict)]
    if not all(map(_holds_tags, dicts)):
        return Guess("regions")
    lists = [cell for cell in cells if isinstance(cell, list)]
    is_matrix = path.suffix.lower() == ".npz"  # which has no lists of its own
    if any(is_matrix or len({*map(str, cell)}) > 1 for cell in lists):
        return Guess("tags")
    if any("choices" not in found for found in dicts):  # marks, and not an export of one choice
        return Guess("tags")
    if columns.exact_labels or lists:
        return Guess("class")
    with suppress(ValueError, TypeError):
        texts = (str(cell) for cell in cells if str(cell).strip().lower() not in NO_NUMBER)
        numbers = [float(t.replace(",", ".") if columns.decimal_comma else t) for t in texts]
        return _of_numbers(np.array(numbers), len(numbers))
    return _of_texts({cell.strip() for cell in cells if isinstance(cell, str)})


def _unpacked(cell: Any) -> Any:
    if isinstance(cell, str) and cell.startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _holds_tags(cell: dict[str, Any]) -> bool:
    """Marks such as {"a": true}, or Label Studio's {"choices": [...]}."""
    return all(isinstance(value, bool | list | None) for value in cell.values())


def _of_numbers(values: Any, rows: int) -> Guess:
    distinct = np.unique(values)
    if not np.isfinite(distinct).all() or (distinct % 1).any():
        return Guess("number")
    if len(distinct) <= _FEW:
        return Guess("class")
    span = distinct[-1] - distinct[0] + 1
    if abs(distinct[0]) <= 1 and _FILLED * span <= len(distinct) < len(values):
        return Guess("class")
    doubt = (
        f"the labels are {len(distinct):,} different whole numbers from {distinct[0]:.0f} to"
        f" {distinct[-1]:.0f}, which could be codes of classes or measurements"
    )
    if _ROWS_PER_CLASS * len(distinct) <= len(values) or _ROWS_PER_CLASS * span <= rows:
        return Guess("class", doubt, "number")
    # The first few labels of many classes seldom repeat either.
    return Guess("number") if len(values) == rows else Guess("number", doubt, "class")


def _of_texts(texts: set[str]) -> Guess:
    """A class may have a comma or a colon in its name, so one of those alone proves nothing."""
    counts = _parsed({text for text in texts if ":" in text}, counts_in)
    if any(text[0] == "{" or len(label) > 1 for text, label in counts.items()):
        return Guess("regions")
    tags = _parsed(texts, tags_in)
    several = {text: names for text, names in tags.items() if len({*names}) > 1}
    if any(text[0] in "[{" or texts.issuperset(names) for text, names in several.items()):
        return Guess("tags")
    if several and len({name for names in tags.values() for name in names}) < len(tags):
        return Guess(
            "class", f"a label such as {min(several)[:60]!r} could be several tags", "tags"
        )
    return Guess("class")


def _parsed(texts: set[str], read: Callable[[str, Collection[str]], Any]) -> dict[str, Any]:
    """Those that can be read so."""
    found = {}
    for text in texts:
        with suppress(ValueError):
            found[text] = read(text, ())
    return found
