"""Decides, from a table's first rows, which columns are the vector and which are attributes."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import pyarrow as pa
import pyarrow.compute as pc

from pickwise import limits
from pickwise.tables.columns import INDEX, LABEL_NAMES, VECTOR_NAMES, column_name
from pickwise.tables.rows import Cells, Rows, is_list, is_number, is_plain, is_text, number_texts

_NUMBER_ATTRIBUTES = ("x", "y", "cost")
_TEXT_ATTRIBUTES = ("group", "image", "text")
# Wide enough to catch numbers that will not parse, which must be refused, not left out.
_LIKE_A_NUMBER = r"^[-+−$€£]?[\p{Nd}.,'\pZ]*\p{Nd}[.,]?([eE][-+]?\d+)?\pZ?[%$€£]?$"  # noqa: RUF001
# Narrow enough that storing a number loses nothing: not 007, nor a key of sixteen digits.
_PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d{1,2})?$"
_NETWORK_WIDTH = 64
_EMBED = ". `pickwise embed` turns texts and images into vectors"


@dataclass(frozen=True)
class VectorColumns:
    names: list[str]
    spread: bool  # a column for each number, as opposed to one column of lists

    @property
    def geometry(self) -> str | None:
        """Columns are measurements, unless they are many and merely numbered, as e0 to e383."""
        embedding = are_numbered(self.names) and len(self.names) >= _NETWORK_WIDTH
        return "features" if self.spread and not embedding else None


def are_numbered(names: list[str]) -> bool:
    return len({re.sub(r"[0-9]+", "#", name) for name in names}) == 1


def _in_order(names: list[str]) -> list[str]:
    """Numbered columns go by their numbers, wherever a tool has sorted them to."""
    if not are_numbered(names):
        return names
    return sorted(names, key=lambda name: [run.zfill(20) for run in re.findall("[0-9]+", name)])


def _share_matching(cells: Cells, pattern: str) -> float:
    """Of the cells that are filled."""
    matches = pc.match_substring_regex(number_texts(cells), pattern)
    return float(pc.mean(matches.cast(pa.int8())).as_py() or 0)


def _holds_lists(cells: Cells) -> bool:
    return is_list(cells) or (is_text(cells) and _share_matching(cells, r"^[\[(]|\d[,;]? +\S") > 0)


def _holds_numbers(cells: Cells) -> bool:
    return is_number(cells) or (is_text(cells) and _share_matching(cells, _LIKE_A_NUMBER) >= 0.5)


def free_columns(rows: Rows, *taken: str | None) -> list[str]:
    """A second column of labels is not free either: it would give the answers away."""
    left_out = {INDEX, *taken, *map(column_name, rows.columns.ignored)}
    left_out |= {*LABEL_NAMES} - rows.columns.claimed
    return [name for name in rows.cells if name not in left_out]


def find_vector(rows: Rows, free: list[str]) -> VectorColumns:
    if rows.columns.vector:
        names = _matching(rows, free)
        spread = len(names) > 1 or not _holds_lists(rows.cells[names[0]])
    elif usual := [name for name in VECTOR_NAMES if name in free]:
        names, spread = usual[:1], False
    elif lists := [name for name in free if _holds_embeddings(rows.cells[name])]:
        if len(lists) > 1:
            raise rows.lacks("column 'vector'", ". Choose among the lists with --vector-column")
        names, spread = lists, False
    else:
        names, spread = _in_order(_measurements(rows, free)), True
    limits.DIMENSIONS.check(f"the number of vector columns in {rows.path}", len(names))
    return VectorColumns(names, spread)


def _holds_embeddings(cells: Cells) -> bool:
    return is_list(cells) and is_number(cells.flatten())


def _matching(rows: Rows, free: list[str]) -> list[str]:
    names: list[str] = []
    claimed = rows.columns.claimed
    unclaimed = [name for name in free if name not in claimed]
    for given in rows.columns.vector:
        pattern = column_name(given)
        matches = (
            [pattern] if pattern in free else [n for n in unclaimed if fnmatchcase(n, pattern)]
        )
        if not matches:
            raise rows.lacks(f"column for --vector-column {given!r}")
        names += _in_order(matches)
    return list(dict.fromkeys(names))


def _measurements(rows: Rows, free: list[str]) -> list[str]:
    claimed = {*rows.columns.claimed, *_TEXT_ATTRIBUTES, "cost"}
    names = [name for name in free if name not in claimed and _holds_numbers(rows.cells[name])]
    if {"x", "y"} < {*names} and "z" not in names:
        names = [name for name in names if name not in ("x", "y")]
    if len(names) == 1 and ("text" in free or "image" in free):  # a year or a rating, say
        raise rows.lacks("column 'vector'", _EMBED)
    if not names:
        raise rows.lacks("column 'vector' and no columns of numbers", _EMBED)
    return names


def attribute_kind(rows: Rows, name: str) -> type[str] | type[float] | None:
    """None for a column that cannot be an attribute, or that has shown no value yet."""
    cells = rows.cells[name]
    if not is_plain(cells) or cells.null_count == len(cells):
        return None
    if is_text(cells) and not pc.max(pc.binary_length(cells)).as_py():
        return None
    if name in (*_TEXT_ATTRIBUTES, *map(column_name, rows.columns.text_attributes)):
        return str
    if name in _NUMBER_ATTRIBUTES:
        return float
    if rows.untyped:
        pattern = _PLAIN_NUMBER.replace(r"\.", ",") if rows.columns.decimal_comma else _PLAIN_NUMBER
        return float if _share_matching(cells, pattern) == 1 else str
    if pa.types.is_integer(cells.type):  # beyond this, a float would round a key
        extremes = pc.min_max(cells).as_py().values()
        return float if max(map(abs, extremes)) <= 2**53 else str
    return float if is_number(cells) and not pa.types.is_boolean(cells.type) else str
