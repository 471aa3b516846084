"""The Parquet file of vectors. Its footer keeps each row's key, for later runs to reuse it."""

import base64
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pickwise.embedding.sources import Entry, Source

_KEYS = b"pickwise.keys.v1"
_MOST_KEYS = 5_000_000  # readers refuse a footer of over 100 MB


class VectorWriter:
    def __init__(self, path: Path, source: Source, model: str) -> None:
        self._path, self._source, self._model = path, source, model
        self._writer: Any = None
        self._keys = array("q")

    def write(self, entries: Sequence[Entry], keys: Sequence[int], vectors: NDArray[Any]) -> None:
        ids, payloads, labels = zip(*entries, strict=True)
        columns = {
            "id": pa.array(ids),
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
        }
        if self._source.has_labels:
            columns["label"] = pa.array([label or None for label in labels], pa.string())
        table = pa.table(columns | {self._source.kind: pa.array(payloads)})
        if self._writer is None:
            self._writer = pq.ParquetWriter(self._path, table.schema, use_dictionary=["label"])
        self._writer.write_table(table)
        self._keys.extend(keys)

    def close(self) -> None:
        if self._writer is not None:
            keys = base64.b64encode(np.array(self._keys[:_MOST_KEYS], "<i8").tobytes())
            self._writer.add_key_value_metadata({"pickwise.model": self._model, _KEYS: keys})
            self._writer.close()


def earlier_vectors(path: Path) -> Iterator[tuple[list[int], NDArray[Any]]]:
    """Keys and vectors from an earlier run's output. Any other file has none."""
    with suppress(pa.ArrowException, OSError), pq.ParquetFile(path, pre_buffer=False) as file:
        keys = np.frombuffer(base64.b64decode((file.metadata.metadata or {}).get(_KEYS, "")), "<i8")
        if len(keys) != min(file.metadata.num_rows, _MOST_KEYS):
            return
        for batch in file.iter_batches(4096, columns=["vector"]):
            part, keys = keys[: len(batch)], keys[len(batch) :]
            vectors = batch["vector"].flatten().to_numpy().reshape(len(batch), -1)
            yield part.tolist(), vectors[: len(part)]
