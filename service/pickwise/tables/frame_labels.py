"""Reads labels from memory: lists, arrays, matrices, and pandas, Polars or Arrow columns."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pickwise import limits
from pickwise.arrays import Array
from pickwise.errors import InvalidError
from pickwise.tables.frames import is_missing, label_array, named_columns
from pickwise.tables.task_guess import LISTS, NUMBER
from pickwise_client.values import USABLE_NUMBER, is_usable

TASK_OPTION = "task={!r}"


@dataclass(frozen=True)
class GivenLabels:
    shape: tuple[int, ...]  # as the caller's array has it
    cells: dict[int, Any]  # by row, for the rows that have a label
    columns: tuple[str, ...] = ()  # the classes of a matrix, whose rows are now lists or dicts

    @classmethod
    def of(cls, labels: Any, task: str | None) -> GivenLabels:
        """Knowing the task helps only to tell a matrix from a list of lists."""
        values, names = _values(labels)
        if values.ndim not in (1, 2):
            what = f"the shape {values.shape}" if values.ndim else type(labels).__name__
            raise InvalidError(f"the labels must be a list with one for each row, not {what}")
        is_table = len(getattr(labels, "shape", ())) == 2
        if values.shape[1:] == (1,) and task not in ("tags", "regions"):
            lists_tags = not is_table and all(isinstance(x, str) for x in values.flat)
            values = values if lists_tags else values.ravel()
        rows: Sequence[int]
        if values.ndim == 2 and values.dtype.kind in "fiub":
            rows, matrix = range(len(values)), np.ma.filled(values.astype("f8"), np.nan)
        else:
            cells = _known(values)
            found = _matrix(cells, any_numbers=is_table or task == "regions")
            if found is None:
                return cls(values.shape, cells)
            rows, matrix = [*cells], found
        columns = tuple(map(str, names or range(matrix.shape[1])))
        return cls(values.shape, _matrix_labels(rows, matrix, columns, task), columns)

    def as_labels(self, task: str) -> dict[int, Any]:
        """By row, as a campaign of that task takes them."""
        read, labels = _READERS[task], {}
        for row, cell in self.cells.items():
            try:
                labels[row] = read(cell)
            except ValueError as error:
                raise InvalidError(
                    f"row {row} has the label {cell!r:.100}, and in the task {task!r} a label must"
                    f" be {error}"
                ) from None
        return labels


def _values(labels: Any) -> tuple[Array, list[str]]:
    """Also the names of a table's columns."""
    if hasattr(labels, "columns"):
        columns = named_columns(labels)
        return np.array([label_array(column) for _, column in columns]).T, [n for n, _ in columns]
    if hasattr(labels, "detach"):  # a tensor
        labels = labels.detach().cpu().numpy()
    return labels.toarray() if sparse.issparse(labels) else label_array(labels), []


def _known(values: Array) -> dict[int, Any]:
    # An array of strings turns NaN into "nan".
    blanks = ("", b"", "nan", b"nan") if values.dtype.kind in "US" else ("", b"")
    return {
        row: cell
        for row, cell in enumerate(values.tolist())
        if not (cell in blanks if isinstance(cell, str | bytes) else is_missing(cell))
    }


def _matrix(cells: dict[int, Any], any_numbers: bool) -> Array | None:
    """The labels, if they are equally long rows of numbers. [2, 7] in a list is two tags."""
    rows = cells.values()
    if not rows or not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return None
    if len({*map(len, rows)}) > 1 or len(next(iter(rows))) < (1 if any_numbers else 2):
        return None
    table = np.array([[np.nan if is_missing(x) else x for x in row] for row in rows], object)
    if not all(issubclass(kind, NUMBER) for kind in {*map(type, table.flat)}):
        return None
    matrix = table.astype("f8")
    return matrix if any_numbers or np.isin(matrix[~np.isnan(matrix)], (0, 1)).all() else None


def _matrix_labels(
    rows: Sequence[int], matrix: Array, columns: Sequence[str], task: str | None
) -> dict[int, Any]:
    """A row in which every number is missing has no label."""
    if len({*columns}) < len(columns):
        raise InvalidError(f"the labels have two columns {Counter(columns).most_common(1)[0][0]!r}")
    gaps, has_counts = np.isnan(matrix), task == "regions"
    is_known = ~gaps.all(axis=1)
    wrong = is_known[:, None] & (gaps if has_counts else (matrix != 0) & (matrix != 1))
    for at, column in np.argwhere(wrong)[:1].tolist():
        raise InvalidError(
            f"the labels have {matrix[at, column]:g} at row {rows[at]}, column {columns[column]!r}."
            " A matrix must have 0 or 1 for each tag, or with task='regions' a count for each"
            " class, and a row with no label must lack them all"
        )
    labels = {}
    for at in np.flatnonzero(is_known).tolist():
        counts = {columns[c]: matrix[at, c].item() for c in matrix[at].nonzero()[0].tolist()}
        labels[rows[at]] = counts if has_counts else [*counts]
    return labels


def _name(label: Any) -> str:
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))  # 1 becomes 1.0 beside a NaN, and is still the same class
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def _names(labels: Any, takes: str) -> list[str]:
    for label in labels:
        is_fraction = isinstance(label, float | np.floating) and not float(label).is_integer()
        if is_fraction or isinstance(label, LISTS | Mapping) or is_missing(label) or label == "":
            raise ValueError(f"{takes}, each named by a text or a whole number")
    return list(map(_name, labels))


def _class(label: Any) -> str:
    if isinstance(label, LISTS) and len(label) == 1:
        (label,) = label
    if isinstance(label, LISTS | Mapping) or is_missing(label):
        raise ValueError("a single class")
    return _name(label)


def _tags(label: Any) -> list[str]:
    if isinstance(label, Mapping):
        return sorted(_counts(label))
    if not isinstance(label, LISTS):
        raise ValueError("a list of tags")
    return sorted(set(_names(label, "a list of tags")))


def _number(label: Any) -> float:
    try:
        number = float(label)
    except TypeError, ValueError, OverflowError:
        raise ValueError("a number") from None
    if not is_usable(number):
        raise ValueError(USABLE_NUMBER)
    return number


def _counts(label: Any) -> dict[str, int]:
    """A list has a name for each region. A struct has None for a class that is absent."""
    if isinstance(label, LISTS):
        label = Counter(_names(label, "a count for each class"))
    if not isinstance(label, Mapping):
        raise ValueError("a dict with a count for each class")
    counts = [0 if is_missing(count) else count for count in label.values()]
    if not all(
        isinstance(n, NUMBER) and 0 <= n <= limits.REGIONS.most and not n % 1 for n in counts
    ):
        raise ValueError(f"a whole count from 0 to {limits.REGIONS.most:,} for each class")
    names = _names(label, "a count for each class")
    return {name: int(count) for name, count in zip(names, counts, strict=True) if count}


_READERS: dict[str, Callable[[Any], Any]] = {
    "class": _class,
    "tags": _tags,
    "number": _number,
    "regions": _counts,
}
