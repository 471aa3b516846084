"""What the handlers share."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.message import Message

from pickwise import limits
from pickwise.arrays import Array, Floats
from pickwise.engine.engine import Engine
from pickwise.errors import InvalidError
from pickwise.pool.upload import Batch, as_matrix
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.threads import CancelCheck, never_cancelled
from pickwise_client.v1.pools_pb2 import Items, Vectors


@dataclass(frozen=True)
class Call:
    engine: Engine
    check_cancelled: CancelCheck = never_cancelled


HANDLERS: dict[str, Callable[[Call, Any], Message]] = {}


def rpc[Handler: Callable[[Call, Any], Message]](handler: Handler) -> Handler:
    """Makes `select_display` the handler of SelectDisplay, and so on."""

    def handle(call: Call, request: Any) -> Message:
        if isinstance(request, Message):
            return call.engine.repeating(lambda: handler(call, request))
        return handler(call, request)  # a stream cannot be read twice, so it repeats each chunk

    HANDLERS[handler.__name__.title().replace("_", "")] = handle
    return handler


def request_key(request: Any) -> RequestKey:
    if not request.request_id:
        return RequestKey()
    limits.NAME_LENGTH.check_texts("request_id", [request.request_id])
    content = request.DESCRIPTOR.name.encode() + request.SerializeToString(deterministic=True)
    return RequestKey(
        id=request.request_id, digest=hashlib.blake2b(content, digest_size=12).digest()
    )


def numbers(vectors: Vectors, field: str = "vectors") -> Floats:
    packed = vectors.packed
    if packed and vectors.values:
        raise InvalidError(f"{field} has both packed and values")
    if len(packed) % 4:
        raise InvalidError(
            f"{field} has {len(packed)} packed bytes, which is not a whole number of float32"
        )
    return np.frombuffer(packed, "<f4") if packed else np.array(vectors.values, "f4")


def packed(values: Floats) -> Vectors:
    return Vectors(packed=values.astype("<f4", copy=False).tobytes(), dim=values.shape[-1])


def matrix(vectors: Vectors, dim: int, ids: Sequence[str] | None = None) -> Floats:
    values = numbers(vectors)
    if len(values) and vectors.dim not in (0, dim):
        whose = f", from id {ids[0]!r} on" if ids else ""
        raise InvalidError(f"vectors must have dimension {dim}, not {vectors.dim}{whose}")
    return as_matrix(values, dim, ids)


def class_rows(sent: Mapping[str, Vectors], dim: int) -> dict[str, Floats]:
    rows = {}
    for name, vectors in sent.items():
        try:
            rows[name] = matrix(vectors, dim)
        except InvalidError as error:
            raise InvalidError(f"class_vectors of {name[:60]!r}: {error}") from None
    return rows


def attribute_columns(items: Items) -> dict[str, Array]:
    attributes: dict[str, Array] = {}
    for column in items.attributes:
        if column.name in attributes or (column.texts and column.numbers):
            raise InvalidError(
                f"attribute {column.name[:60]!r} must come once, with texts or numbers"
            )
        texts = list(column.texts)
        attributes[column.name] = (
            np.array(texts, object) if texts else np.array(column.numbers, "f8")
        )
    return attributes if items.ids else {}


def batch(items: Items, dim: int) -> Batch:
    ids = list(items.ids)
    return Batch(ids, matrix(items.vectors, dim, ids), attribute_columns(items))


def ids_or_vectors(ids: Sequence[str], vectors: Vectors, dim: int) -> Floats | None:
    """The vectors, if the request gave those in place of ids."""
    if not len(numbers(vectors)):
        return None
    if len(ids):
        raise InvalidError("give ids or vectors, not both")
    return matrix(vectors, dim)


def page(size: int, token: str, usual: int) -> tuple[int, int]:
    """The first row and the page's size."""
    limits.PAGE_SIZE.check("page_size", size)
    if token and not (token.isascii() and token.isdigit() and len(token) <= 10):
        raise InvalidError("page_token is not one that an earlier page gave")
    return int(token or 0), size or usual
