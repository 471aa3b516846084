"""Reads CSV with any usual separator. Every cell stays text, less the spaces around it."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa

from pickwise.errors import InvalidError
from pickwise.tables.columns import Columns
from pickwise.tables.header import Header, find_header, records
from pickwise.tables.rows import Rows, distinct_names
from pickwise.tables.text_files import TextFile, open_text


def read_delimited(path: Path, columns: Columns) -> Iterator[Rows]:
    with open_text(path, columns.encoding) as file:
        if (header := find_header(file, columns.expected)) is None:
            return
        kept = [index for index, name in enumerate(header.names) if name or index == 0]
        names, first = distinct_names((header.names[index] for index in kept), path), 0
        for lines, rows in file.chunks(_data(file, header)):
            by_column = list(zip(*rows, strict=False))
            cells = {
                name: pa.array(by_column[index], pa.string())
                for name, index in zip(names, kept, strict=True)
            }
            yield Rows(path, columns, cells, first, file.progress, lines, untyped=True)
            first += len(rows)


def _data(file: TextFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The records below the header that are not blank, each with the line it begins on."""
    reader, width, line = records(file.lines(), header.separator, strict=True), len(header.names), 1
    unnamed = [index for index, name in enumerate(header.names) if index and not name]
    try:
        for _ in islice(reader, header.start):
            line = reader.line_num + 1
        for record in reader:
            cells = list(map(str.strip, record))
            if any(cells):
                if len(cells) < width or any(cells[width:]):
                    quote = f". A text that holds {header.separator!r} must stand in double quotes"
                    raise InvalidError(
                        f"{file.path}, line {line}: the header has {width} columns, but"
                        f" {header.separator.join(record)[:60]!r} has {len(cells)}"
                        f"{quote if len(cells) > width else ''}"
                    )
                if any(cells[index] for index in unnamed):
                    raise InvalidError(
                        f"{file.path}, line {line}: a value stands in a column that has no name"
                    )
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidError(
            f"{file.path}, line {line}: a double quote is left open, or text follows the closing"
            f' one ({error}). Within quotes, write a quote as ""'
        ) from error
