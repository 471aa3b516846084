"""Writes a table as CSV, JSON Lines or Parquet. The file appears whole or not at all."""

import csv
import json
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pickwise.errors import InvalidError
from pickwise.tables.formulas import guarded

type Header = Mapping[str, type]  # by column, one of ARROW_TYPES
type Pages = Iterable[Sequence[Sequence[Any]]]  # runs of rows; None is an empty cell
LABEL_TYPES: Mapping[str, type] = {"class": str, "tags": list, "number": float, "regions": dict}
ARROW_TYPES = {
    str: pa.string(),
    float: pa.float64(),
    int: pa.int64(),
    bool: pa.bool_(),
    list: pa.list_(pa.string()),
    dict: pa.map_(pa.string(), pa.int64()),
}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which then takes the place of `path`."""
    draft = path.with_name(f".pickwise-{uuid.uuid4().hex}")
    try:
        draft.touch()
        try:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidError(f"cannot write {path}: {error.strerror or error}") from error


def _write_delimited(path: Path, header: Header, pages: Pages, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        quoting = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
        writer.writerow(map(guarded, header))
        for row in chain.from_iterable(pages):
            # A reader can then tell a text of several lines from rows between stray quotes.
            texts = "".join([value for value in row if isinstance(value, str)])
            chosen = quoting if "\n" in texts or "\r" in texts else writer
            chosen.writerow(map(_cell, row))


def _cell(value: Any) -> Any:
    """Tags and counts are JSON, in which no name can be taken for a separator."""
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    return guarded(value) if isinstance(value, str) else value


def _write_json_lines(path: Path, header: Header, pages: Pages) -> None:
    with path.open("w", encoding="utf-8") as file:
        for page in pages:
            file.writelines(
                json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) + "\n"
                for row in page
            )


def _write_parquet(path: Path, header: Header, pages: Pages) -> None:
    schema = pa.schema({name: ARROW_TYPES[kind] for name, kind in header.items()})
    with pq.ParquetWriter(path, schema) as writer:
        for page in filter(None, pages):
            writer.write_batch(pa.record_batch([*map(list, zip(*page, strict=True))], schema))


WRITERS: Mapping[str, Callable[[Path, Header, Pages], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}


def write_table(path: Path, header: Header, pages: Pages) -> int:
    """Returns the number of rows. The extension must be among the WRITERS."""
    sizes = []

    def counted() -> Pages:
        for page in pages:
            sizes.append(len(page))
            yield page

    with replacing(path) as draft:
        WRITERS[path.suffix.lower()](draft, header, counted())
    return sum(sizes)
