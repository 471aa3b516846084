"""A run of a file's rows in any format, and its cells as texts, numbers or vectors."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pickwise.errors import InvalidError, listed
from pickwise.tables.columns import ID_NAMES, LABEL_NAMES, Columns, column_name

type Cells = Any  # a pyarrow array
CHUNK_BYTES = 64 << 20  # the server idles between two chunks, so they are not smaller
CHUNK_ROWS = 100_000
NO_NUMBER = ("", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null", "<na>", "\\n")
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def distinct_names(typed: Iterable[str], path: Path) -> list[str]:
    names = list(map(column_name, typed))
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InvalidError(f"{path}: more than one column is named {listed(twice)}")
    return names


def is_text(cells: Cells) -> bool:
    return cells.type in _TEXT_TYPES


def is_number(cells: Cells) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(kind(cells.type) for kind in kinds)


def is_list(cells: Cells) -> bool:
    kinds = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(kind(cells.type) for kind in kinds)


def is_plain(cells: Cells) -> bool:
    """One value in each cell, which can be written as text."""
    temporal, empty = pa.types.is_temporal(cells.type), pa.types.is_null(cells.type)
    return bool(is_text(cells) or is_number(cells) or temporal or empty)


def number_texts(cells: Cells) -> Cells:
    """With the usual spellings of a missing number turned into nulls."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(NO_NUMBER)), None, cells)


def share_matching(cells: Cells, pattern: str) -> float:
    """Of the cells that are filled."""
    matches = pc.match_substring_regex(number_texts(cells), pattern)
    return float(pc.mean(matches.cast(pa.int8())).as_py() or 0)


def _first_unparsed(texts: Cells) -> int:
    """Arrow does not say where a cast failed, so this finds it by halves."""
    low, high = 0, len(texts)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            texts[low:middle].cast(pa.float64())
            low = middle
        except pa.ArrowInvalid:
            high = middle
    return low


@dataclass(frozen=True)
class Rows:
    path: Path
    columns: Columns
    cells: Mapping[str, Cells]  # by column name, in lower case
    first: int  # how many rows came before these
    progress: float  # the share of the file read so far
    lines: Sequence[int] = ()  # where each row begins, in a text file or a sheet
    line_name: str = "line"
    untyped: bool = False  # the format writes numbers as it writes texts
    geometry: str | None = None  # if the file states it
    index: tuple[str, ...] = ()  # the columns that store a data frame's index, or another key
    key: str | None = None  # the one of them that tells the rows apart
    first_blank: int | None = None  # the first line so far that was left out for its empty cells
    # The cells as the file has them, of the columns whose mix of kinds Arrow cannot hold.
    originals: Mapping[str, list[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    def place(self, row: int) -> str:
        if self.lines:
            return f"{self.line_name} {self.lines[row]}"
        return f"row {self.first + row + 1}"

    def error(self, row: int, problem: str) -> InvalidError:
        return InvalidError(f"{self.path}, {self.place(row)}: {problem}")

    def lacks(self, what: str, remedy: str = "") -> InvalidError:
        return InvalidError(f"{self.path} has no {what}, only {listed(self.cells)}{remedy}")

    def check_names(self) -> None:
        """Refuses an option that names a column which the file lacks."""
        given = self.columns
        for name in (*given.attributes, *given.text_attributes, *given.ignored):
            self.find(name, ())

    def find(self, given: str | None, usual: Iterable[str]) -> str | None:
        if given is None:
            claimed = self.columns.claimed
            return next((n for n in usual if n in self.cells and n not in claimed), None)
        if column_name(given) not in self.cells:
            raise self.lacks(f"column {given!r}")
        return column_name(given)

    def id_column(self) -> str | None:
        found = self.find(self.columns.id, ID_NAMES)
        return self.key if found is None else found

    def label_column(self) -> str | None:
        """Beside an `x`, a `y` is half of a position."""
        return self.find(self.columns.label, LABEL_NAMES + (() if "x" in self.cells else ("y",)))

    def ids(self, name: str | None) -> list[str]:
        """Without a column, the rows' numbers from 0."""
        if name is None:
            return list(map(str, range(self.first, self.first + len(self))))
        ids = self.texts(name)
        if not all(ids):
            raise self.error(ids.index(""), f"the id in column {name!r} is empty")
        return ids

    def texts(self, name: str, cells: Cells = None) -> list[str]:
        """Of the column, or of `cells` from within it. An empty cell gives the empty text."""
        cells = self.cells[name] if cells is None else cells
        if pa.types.is_floating(cells.type):
            cells = pc.if_else(pc.is_nan(cells), None, cells)
            if pc.all(pc.and_(pc.equal(cells, pc.trunc(cells)), pc.is_finite(cells))).as_py():
                return ["" if value is None else str(int(value)) for value in cells.to_pylist()]
        try:
            texts: list[str] = cells.cast(pa.large_string()).fill_null("").to_pylist()
        except pa.ArrowException as error:
            raise InvalidError(
                f"{self.path}: column {name!r} holds {cells.type}, not one text in each row"
            ) from error
        return texts

    def values(self, name: str) -> list[Any]:
        """The cells as Python's own values. An object, a struct or a map is a dict."""
        if name in self.originals:
            return self.originals[name]
        values: list[Any] = self.cells[name].to_pylist()
        if pa.types.is_map(self.cells[name].type):
            return [None if pairs is None else dict(pairs) for pairs in values]
        return values

    def only(self, name: str) -> Rows:
        """Lets go of the other columns."""
        originals = {name: self.originals[name]} if name in self.originals else {}
        return replace(self, cells={name: self.cells[name]}, originals=originals)

    def with_values(self, name: str, values: list[Any]) -> Rows:
        """For a column that is read through `values` alone."""
        cells = {**self.cells, name: pa.nulls(len(values))}
        return replace(self, cells=cells, originals={**self.originals, name: values})

    def masked(self, name: str, kept: list[bool]) -> Rows:
        """With the column's other cells emptied."""
        if all(kept):
            return self
        picks = pa.array([row if keep else None for row, keep in enumerate(kept)], pa.int64())
        values = [
            value if keep else None for value, keep in zip(self.values(name), kept, strict=True)
        ]
        cells = {**self.cells, name: self.cells[name].take(picks)}
        return replace(self, cells=cells, originals={**self.originals, name: values})

    def with_class_names(self, name: str, names: Cells) -> Rows:
        """For a column of class numbers, or of lists of them. -1 stands for no label."""
        cells = self.cells[name]
        codes = cells.flatten() if is_list(cells) else cells
        if not pa.types.is_integer(codes.type):
            return self
        codes = codes.cast(pa.int64()).fill_null(-1).to_numpy()
        owners = pc.list_parent_indices(cells).to_numpy() if is_list(cells) else range(len(codes))
        for at in np.flatnonzero((codes < -1) | (codes >= len(names)))[:1]:
            raise self.error(
                owners[at], f"the label is {codes[at]}, but there are {len(names)} class names"
            )
        named = names.take(pa.array(codes, mask=codes < 0))
        if is_list(cells):
            offsets = np.searchsorted(owners, range(len(cells) + 1))
            named = pa.LargeListArray.from_arrays(offsets, named)
        return replace(self, cells={**self.cells, name: named})

    def numbers(self, name: str, remedy: str = "") -> NDArray[np.float64]:
        """An empty cell gives NaN."""
        cells = self.cells[name]
        if is_text(cells):
            cells = self._parsed(name, number_texts(cells), range(len(cells)), remedy)
        elif not is_number(cells) and cells.null_count < len(cells):
            raise InvalidError(f"{self.path}: column {name!r} holds {cells.type}, not numbers")
        return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))

    def vectors(self, name: str, dim: int | None) -> NDArray[Any]:
        """From lists, or from texts such as "[1.5, 2]". Without `dim`, the first row sets it."""
        cells = self.cells[name]
        if is_text(cells):
            between = r"[;\s]+" if self.columns.decimal_comma else r"\s*[,;]\s*|\s+"
            cells = pc.split_pattern_regex(pc.utf8_trim(cells, "[]() \r\n"), between)
        if not is_list(cells):
            raise self.error(0, f"column {name!r} holds {cells.type}, not lists of numbers")
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
        dim = dim or max(int(lengths[0]), 1)
        for row in np.flatnonzero(lengths != dim)[:1].tolist():
            raise self.error(
                row,
                f"the vector in column {name!r} has {lengths[row]} numbers, the first one {dim}"
                if lengths[row]
                else f"column {name!r} has no vector",
            )
        values = cells.flatten()
        if is_text(values):
            values = self._parsed(name, values, np.repeat(np.arange(len(cells)), dim))
        elif not is_number(values) and values.null_count < len(values):
            raise self.error(0, f"column {name!r} holds {cells.type}, not lists of numbers")
        elif not pa.types.is_floating(values.type):
            values = values.cast(pa.float64(), safe=False)
        return np.asarray(values.to_numpy(zero_copy_only=False)).reshape(-1, dim)

    def _parsed(self, name: str, texts: Cells, row_of: Any, remedy: str = "") -> Cells:
        plain = texts
        if self.columns.decimal_comma:  # a point may then mark thousands, and must not pass
            plain = pc.replace_substring(pc.replace_substring(texts, ".", "?"), ",", ".")
        with suppress(pa.ArrowInvalid):
            return plain.cast(pa.float64())
        plain = pc.replace_substring(plain, "\N{MINUS SIGN}", "-")
        try:
            return plain.cast(pa.float64())
        except pa.ArrowInvalid:
            position = _first_unparsed(plain)
        value = texts[position].as_py()
        if self.columns.decimal_comma:
            remedy = " with a decimal comma and no mark between thousands" + remedy
        elif "," in value:
            remedy = ". Give --decimal-comma if it has one, and remove marks between thousands"
        raise self.error(
            row_of[position], f"{value[:60]!r} in column {name!r} is not a number{remedy}"
        )
