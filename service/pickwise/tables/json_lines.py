"""Reads JSON Lines: one object on each line, whose keys are the columns."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from pickwise import limits
from pickwise.errors import InvalidError
from pickwise.tables.columns import Columns, column_name
from pickwise.tables.rows import Cells, Rows, distinct_names
from pickwise.tables.text_files import TextFile, open_text

_KEYS = limits.DIMENSIONS.most + limits.ATTRIBUTES.most
_FORM = "JSON Lines has one whole {...} object on each line, and no array or commas around them"


def read_json_lines(path: Path, columns: Columns) -> Iterator[Rows]:
    """A key that some objects lack is empty there, from the chunk in which it first appears."""
    names: dict[str, None] = {}
    with open_text(path, columns.encoding) as file:
        first = 0
        for lines, objects in file.chunks(_objects(file)):
            names |= {name: None for found in objects for name in found}
            if len(names) > _KEYS:
                raise InvalidError(f"{path} has more than {_KEYS:,} different keys")
            try:
                cells = {name: _cells([found.get(name) for found in objects]) for name in names}
            except UnicodeEncodeError as error:
                raise InvalidError(
                    f"{path}: the text {error.object[:60]!a} has half of a surrogate pair"
                ) from error
            yield Rows(path, columns, cells, first, file.progress, lines)
            first += len(objects)


def _objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(file.lines(), 1):
        if line.isspace():
            continue
        try:
            typed = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = f"{line.strip()[:40]!r} is not JSON ({getattr(error, 'msg', error)})"
            raise InvalidError(f"{file.path}, line {number}: {reason}. {_FORM}") from error
        if not isinstance(typed, dict):
            raise InvalidError(f"{file.path}, line {number}: {_FORM}")
        found = {column_name(key): value for key, value in typed.items()}
        if len(found) < len(typed):
            distinct_names(typed, file.path)
        if found:
            yield number, found


def _cells(values: list[Any]) -> Cells:
    """Values of mixed kinds become their texts."""
    try:
        if not any(isinstance(value, dict) for value in values):
            return pa.array(values)
        return pa.array([None if value is None else {} for value in values], pa.struct([]))
    except (pa.ArrowException, OverflowError):
        return pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values])
