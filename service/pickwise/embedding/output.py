"""The Parquet file of vectors. Its footer keeps each row's key, for later runs to reuse it."""

import base64
import hashlib
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pickwise.arrays import Array
from pickwise.embedding.sources import Source
from pickwise.embedding.stated import footer_for
from pickwise.tables.columns import ID_NAMES, LABEL_NAMES, NUMBER_ATTRIBUTES
from pickwise.tables.label_studio import ANNOTATION_ID
from pickwise.tables.payloads import PayloadRow
from pickwise.tables.writing import ARROW_TYPES
from pickwise_client import EmbeddingModel

_KEYS = b"pickwise.keys.v1"
_VERSION = b"pickwise.version"
_MOST_KEYS = 5_000_000  # readers refuse a footer of over 100 MB


def attribute_names(source: Source) -> dict[str, str]:
    """By the source's name. Those change that a command would misread, or refuse, in the output."""
    # An `image` would be shown in place of the text, and a `y` without an `x` is a label.
    own = {*ID_NAMES[:2], *LABEL_NAMES, "vector", "image", source.kind}
    own |= {"annotator", "outcome", ANNOTATION_ID}
    own |= {name for name in NUMBER_ATTRIBUTES if source.attributes.get(name) is str}
    own |= set() if source.attributes.get("x") is float else {"y"}
    names: dict[str, str] = {}
    for typed in source.attributes:
        name = typed
        while name in own or (name != typed and name in source.attributes):
            name = f"original_{name}"
        names[typed] = name
    return names


class VectorWriter:
    def __init__(self, path: Path, source: Source, model: EmbeddingModel, version: bytes) -> None:
        self._path, self._source = path, source
        self._about = {b"pickwise.model": model.name, _VERSION: version, **footer_for(model)}
        self._writer: Any = None
        self._keys = array("q")

    def write(self, entries: Sequence[PayloadRow], keys: Sequence[int], vectors: Array) -> None:
        ids, payloads, labels, attributes, _ = zip(*entries, strict=True)
        columns = {
            "id": pa.array(ids),
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
        }
        if self._source.label_type is not None:
            columns["label"] = pa.array(labels, ARROW_TYPES[self._source.label_type])
        columns[self._source.kind] = pa.array(payloads)
        for typed, name in attribute_names(self._source).items():
            values = (found.get(typed) for found in attributes)
            if self._source.attributes[typed] is float:
                columns[name] = pa.array(values, pa.float64())
            else:
                columns[name] = pa.array(map(_text, values), pa.string())
        table = pa.table(columns)
        if self._writer is None:
            self._writer = pq.ParquetWriter(self._path, table.schema, use_dictionary=["label"])
        self._writer.write_table(table)
        self._keys.extend(keys)

    def close(self) -> None:
        if self._writer is not None:
            keys = base64.b64encode(np.array(self._keys[:_MOST_KEYS], "<i8").tobytes())
            self._writer.add_key_value_metadata({**self._about, _KEYS: keys})
            self._writer.close()


def _text(value: str | float | None) -> str | None:
    """One table's numbers may share a column with another's texts."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else value


def id_key(item: str) -> int:
    return key_of(b"id", item.encode())


def key_of(*parts: bytes) -> int:
    return int.from_bytes(hashlib.sha256(b"".join(parts)).digest()[:8], signed=True)


def earlier_vectors(path: Path, version: bytes) -> Iterator[tuple[list[int], Array]]:
    """Keys and vectors from an earlier run's output. Any other file has none.

    Vectors of another `version` may not hold any more, and come under the keys of their ids.
    """
    with suppress(pa.ArrowException, OSError), pq.ParquetFile(path, pre_buffer=False) as file:
        about = file.metadata.metadata or {}
        keys = np.frombuffer(base64.b64decode(about.get(_KEYS, "")), "<i8")
        if len(keys) != min(file.metadata.num_rows, _MOST_KEYS):
            return
        for batch in file.iter_batches(4096, columns=["id", "vector"]):
            part, keys = keys[: len(batch)], keys[len(batch) :]
            vectors = batch["vector"].flatten().to_numpy().reshape(len(batch), -1)
            if about.get(_VERSION) == version:
                yield part.tolist(), vectors[: len(part)]
            else:
                yield list(map(id_key, batch["id"].to_pylist())), vectors
