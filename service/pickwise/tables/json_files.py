"""Reads JSON Lines and JSON documents as rows of objects, whose keys are the columns."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from pickwise import limits
from pickwise.arrays import blocks
from pickwise.errors import InvalidError, listed
from pickwise.tables.columns import INDEX, Columns, column_name
from pickwise.tables.label_studio import is_task, task_rows
from pickwise.tables.rows import CHUNK_ROWS, Cells, Rows, distinct_names
from pickwise.tables.text_files import LINE_LENGTH, TextFile, open_text

# Objects by the number of their line or row, and the share of the file that ends with them.
type _Chunk = tuple[dict[int, Any], float]
_KEYS = limits.DIMENSIONS.most + limits.ATTRIBUTES.most
_DOCUMENT = limits.Limit("bytes in a JSON document; JSON Lines may be of any size", 1 << 30)
_FORM = "JSON Lines has one whole {...} object on each line, and no array or commas around them"


def read_json_lines(path: Path, columns: Columns) -> Iterator[Rows]:
    with open_text(path, columns.encoding) as file:
        chunks = ((chunk, file.progress) for chunk in file.chunks(_lines(file)))
        yield from _rows(path, columns, chunks, "line")


def read_json(path: Path, columns: Columns) -> Iterator[Rows]:
    """Files named .json hold JSON Lines as often as one document."""
    with open_text(path, columns.encoding) as file:
        if _is_lines(file.read(LINE_LENGTH)):
            return read_json_lines(path, columns)
        _DOCUMENT.check(f"the size of {path}", path.stat().st_size)
        text = file.read()
    try:
        objects = _records(json.loads(text), columns)
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{path} is not readable as JSON: {error}") from error
    parts = blocks(len(objects), CHUNK_ROWS)
    chunks = ((dict(enumerate(objects[p], p.start + 1)), p.stop / len(objects)) for p in parts)
    return _rows(path, columns, chunks, "row")


def _is_lines(beginning: str) -> bool:
    first, _, rest = beginning.strip().replace("\r", "\n").partition("\n")
    first = first.strip(" \t,")
    return not first or (first[0] + first[-1] == "{}" and rest.lstrip().startswith("{"))


def _lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.isspace():
            continue
        try:
            typed = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = f"{line.strip()[:40]!r} is not JSON ({getattr(error, 'msg', error)})"
            raise InvalidError(f"{file.path}, line {number}: {reason}. {_FORM}") from error
        if not isinstance(typed, dict):
            raise InvalidError(
                f"{file.path}, line {number}: {_FORM}. An array is read from a file named .json"
            )
        yield number, typed


def _records(document: Any, columns: Columns) -> list[Any]:
    """The rows of an array, of an object that wraps one, or of a data frame as pandas writes it."""
    match document:
        case [str(), *_]:
            return [{"text": text} for text in document]
        case [list(), *_]:
            return [{"vector": vector} for vector in document]
        case list():
            return document
        case {"columns": list(names), "data": list(data)} if _all(data, list):
            found = [dict(zip(map(str, names), row, strict=True)) for row in data]
            index = document.get("index")
            return _with_index(index, found) if isinstance(index, list) else found
        case {"schema": {"primaryKey": list(keys)}, "data": list(data)} if _all(data, dict):
            levels = [str(key) for key in keys if not _has_usual([str(key)], columns)]
            return _with_index([[row.pop(key, None) for key in levels] for row in data], data)
        case dict() if not is_task(document):
            return _object_records(document, columns)
    return [document]


def _object_records(document: dict[str, Any], columns: Columns) -> list[Any]:
    inner = list(document.values())
    if _all(inner, dict):
        keys = list({key: None for found in inner for key in found})
        if _has_usual(keys, columns) == _has_usual(document, columns):
            raise ValueError(
                f"its rows could be {listed(document, 3)} or {listed(keys, 3)}. Save it as an array"
                ' of objects, or from pandas with to_json(orient="split")'
            )
        if _has_usual(keys, columns):
            return _with_index(document, inner)
        return _with_index(keys, [{n: of.get(key) for n, of in document.items()} for key in keys])
    arrays = [found for found in inner if isinstance(found, list) and _all(found, dict)]
    return arrays[0] if len(arrays) == 1 and not _has_usual(document, columns) else [document]


def _all(values: list[Any], kind: type) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _has_usual(keys: Iterable[str], columns: Columns) -> bool:
    return not columns.expected.isdisjoint(map(column_name, keys))


def _with_index(index: Iterable[Any], objects: list[Any]) -> list[Any]:
    keys = ("/".join(map(str, key)) if isinstance(key, list) else key for key in index)
    return [{INDEX: key} | found for key, found in zip(keys, objects, strict=True)]


def _rows(path: Path, columns: Columns, chunks: Iterable[_Chunk], line_name: str) -> Iterator[Rows]:
    """A key that some objects lack is empty there, from the chunk in which it first appears."""
    names: dict[str, None] = {}
    first = 0
    for records, progress in chunks:
        lines, objects = [], []
        for number, record in records.items():
            try:
                found = _flat(record, path, columns)
            except ValueError as error:
                raise InvalidError(f"{path}, {line_name} {number}: {error}") from error
            objects += found
            lines += [number] * len(found)
        names |= {name: None for found in objects for name in found}
        if len(names) > _KEYS:
            raise InvalidError(f"{path} has more than {_KEYS:,} different keys")
        values = {name: [found.get(name) for found in objects] for name in names}
        try:
            cells = {name: _cells(column) for name, column in values.items()}
        except UnicodeEncodeError as error:
            raise InvalidError(
                f"{path}: the text {error.object[:60]!a} has half of a surrogate pair"
            ) from error
        if objects:
            mixed = {name: column for name, column in values.items() if _is_mixed(column)}
            yield Rows(path, columns, cells, first, progress, lines, line_name, originals=mixed)
        first += len(objects)


def _flat(record: Any, path: Path, columns: Columns) -> list[dict[str, Any]]:
    """The rows that a record gives, with their columns' names in lower case."""
    if not isinstance(record, dict):
        raise ValueError(f"{json.dumps(record)[:40]} is no {{...}} object")
    rows = []
    for typed in task_rows(record, columns) if is_task(record) else [record]:
        found = {column_name(key): value for key, value in typed.items()}
        if len(found) < len(typed):
            distinct_names(typed, path)
        if found:
            rows.append(found)
    return rows


def _is_mixed(values: list[Any]) -> bool:
    kinds = set(map(type, values)) - {type(None)}
    return dict in kinds or len(kinds) > 1


def _cells(values: list[Any]) -> Cells:
    """Beside lists, a single value is a list of one. Other values of mixed kinds become texts."""
    kinds = set(map(type, values)) - {type(None)}
    if dict in kinds:
        # Label Studio's short export writes several choices so.
        values = [v.get("choices", v) if isinstance(v, dict) else v for v in values]
        if any(isinstance(value, dict) for value in values):
            return pa.array([None if value is None else {} for value in values], pa.struct([]))
        kinds = set(map(type, values))
    if list in kinds:
        values = [v if v is None or isinstance(v, list) else [v] for v in values]
    try:
        return pa.array(values)
    except pa.ArrowException, OverflowError:
        if list in kinds:
            return pa.array([v and list(map(_text, v)) for v in values])
        return pa.array(map(_text, values))


def _text(value: Any) -> str | None:
    if value is None or value != value:  # Python writes a blank as NaN
        return None
    return value if isinstance(value, str) else json.dumps(value)
