"""Reads Parquet a few pages at a time, however large its row groups are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pickwise.errors import InvalidError
from pickwise.tables.columns import INDEX, Columns
from pickwise.tables.rows import CHUNK_BYTES, CHUNK_ROWS, Rows, distinct_names

_PANDAS_INDEX = "__index_level_0__"


def read_parquet(path: Path, columns: Columns) -> Iterator[Rows]:
    try:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            typed = file.schema_arrow.names
            names = distinct_names((INDEX if n == _PANDAS_INDEX else n for n in typed), path)
            first = 0
            for batch in file.iter_batches(_rows_per_chunk(file.metadata), use_threads=False):
                cells = {
                    name: found.dictionary_decode() if pa.types.is_dictionary(found.type) else found
                    for name, found in zip(names, batch.columns, strict=True)
                }
                done = first + batch.num_rows
                if cells and batch.num_rows:
                    yield Rows(path, columns, cells, first, done / file.metadata.num_rows)
                first = done
    except (pa.ArrowException, OSError) as error:
        raise InvalidError(f"{path} is not readable as Parquet: {error}") from error


def _rows_per_chunk(metadata: Any) -> int:
    """Encoded sizes alone would mislead, since repeated values shrink to almost nothing."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    if (group := next((group for group in groups if group.num_rows), None)) is None:
        return 1
    size = sum(
        max(column.total_uncompressed_size, 4 * column.num_values)
        for column in map(group.column, range(group.num_columns))
    )
    return int(min(CHUNK_ROWS, 1 + CHUNK_BYTES * group.num_rows // max(size, 1)))
