"""Finds a CSV file's separator and its header, which may stand below a title."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pickwise.errors import InvalidError
from pickwise.tables.columns import column_name
from pickwise.tables.text_files import CHUNK_CHARACTERS, LINE_LENGTH, TextFile

_SEPARATORS = ",;\t|"
_SAMPLE = 100
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    start: int  # the number of records above the data, blank ones included


def records(lines: Iterable[str], separator: str, *, strict: bool) -> Any:
    csv.field_size_limit(LINE_LENGTH)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sample(file: TextFile, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The first records that are not blank, each with its position among all."""
    for position, record in enumerate(records(_first_lines(file), separator, strict=False)):
        cells = [cell.strip() for cell in record]
        if any(cells):
            yield position, cells


def _first_lines(file: TextFile) -> Iterator[str]:
    for line in file.lines():
        yield line
        if file.characters > CHUNK_CHARACTERS:
            return


def _span(cells: list[str]) -> int:
    """How many columns a record fills. A header may leave the index's column unnamed."""
    return sum(map(bool, cells)) + (not cells[0] and bool(cells[1]))


def _candidate(
    sample: list[tuple[int, list[str]]], expected: set[str]
) -> tuple[int, list[str], bool]:
    """The header's position and cells, and whether it has a name that was expected."""
    widest, previous = 0, -1
    for position, cells in sample:
        # In the midst of the data, a cell that says "text" or "label" is a value.
        may_begin = _span(cells) > widest or (_span(cells) == widest and position > previous + 1)
        if may_begin and not expected.isdisjoint(map(column_name, cells)):
            return position, cells, True
        widest, previous = max(widest, _span(cells)), position
    spans = Counter(_span(cells) for _, cells in sample)
    usual = max(spans, key=lambda span: (spans[span], span))
    return next((position, cells, False) for position, cells in sample if _span(cells) >= usual)


def find_header(file: TextFile, expected: set[str]) -> Header | None:
    """None if the file is blank."""
    readings = []
    for separator in _SEPARATORS:
        if not (sample := list(islice(_sample(file, separator), _SAMPLE))):
            return None
        position, cells, known = _candidate(sample, expected)
        fitting = sum(len(other) == len(cells) for at, other in sample if at >= position)
        # Where commas and semicolons both fit, the commas are decimal.
        merit = (known, len(cells) > 1, fitting, separator == ";" and len(cells) > 1, len(cells))
        readings.append((merit, separator, position, cells))
    (known, *_), separator, position, cells = max(readings, key=lambda reading: reading[0])
    while not cells[-1]:
        cells.pop()
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    counting = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
    if known or counting or 2 * len(numbers) < len(cells):
        return Header(separator, cells, position + 1)
    if len(numbers) < len(cells):
        raise InvalidError(
            f"{file.path} begins with data ({separator.join(cells)[:60]!r}):"
            " add a header that names its columns"
        )
    return Header(separator, [f"column {index + 1}" for index in range(len(cells))], position)
