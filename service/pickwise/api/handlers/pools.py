import copy
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial

import numpy as np

from pickwise import limits
from pickwise.api.handlers.handler import (
    Call,
    attribute_columns,
    batch,
    ids_or_vectors,
    packed,
    page,
    request_key,
    rpc,
)
from pickwise.arrays import Floats
from pickwise.engine.summaries import PoolSummary
from pickwise.errors import InvalidError, ServiceError
from pickwise.messages import set_fields
from pickwise.pool.columns import is_text
from pickwise.pool.geometry import EMBEDDING, FEATURES
from pickwise.pool.listing import list_ids
from pickwise.pool.pool import Pool
from pickwise.pool.queries import place_queries
from pickwise.pool.upload import Upload
from pickwise.store.events.pool_pb2 import ModelStated
from pickwise_client.v1 import pools_pb2 as pb

_GEOMETRIES = {
    pb.GEOMETRY_UNSPECIFIED: EMBEDDING,
    pb.GEOMETRY_EMBEDDING: EMBEDDING,
    pb.GEOMETRY_FEATURES: FEATURES,
}


def _message(pool: PoolSummary) -> pb.Pool:
    geometry = pb.Geometry.Value(f"GEOMETRY_{pool.geometry.upper()}")
    model = None if pool.model is None else pb.EmbeddingModel(**set_fields(pool.model))
    return pb.Pool(
        name=pool.name,
        dim=pool.dim,
        geometry=geometry,
        size=pool.size,
        columns=pool.columns,
        model=model,
    )


def neighbours(
    call: Call, pool: Pool, raw: Floats, count: int, are_items: bool = True
) -> list[pb.Neighbours]:
    limits.NEIGHBOURS.check("count", count)
    limits.EXAMPLES.check("the number of examples", len(raw))
    limits.PAGE_SIZE.check("examples times count", len(raw) * count)
    if (view := pool.view()) is None:
        return [pb.Neighbours() for _ in raw]
    placed = view.atlas.geometry.apply(raw) if are_items else place_queries(view, raw)
    distances, rows = view.search(placed, count or 10, call.check_cancelled)
    return [
        pb.Neighbours(ids=pool.ids(theirs), distances=np.sqrt(squared).tolist())
        for squared, theirs in zip(distances, rows, strict=True)
    ]


@rpc
def create_pool(call: Call, request: pb.CreatePoolRequest) -> pb.CreatePoolResponse:
    geometry = _GEOMETRIES.get(request.geometry, "")
    model = ModelStated(**set_fields(request.model)) if request.HasField("model") else None
    pool = call.engine.create_pool(
        request.pool, request.dim, geometry, request_key(request), list(request.columns), model
    )
    return pb.CreatePoolResponse(pool=_message(pool))


def _add(call: Call, request: pb.AddItemsRequest | pb.StreamItemsRequest) -> Upload:
    pool, items = call.engine.pool(request.pool), request.items
    if items.attributes and not items.HasField("vectors"):
        return pool.set_attributes(list(items.ids), attribute_columns(items))
    return pool.add(batch(items, pool.entry.dim), request.replace)


@rpc
def add_items(call: Call, request: pb.AddItemsRequest) -> pb.AddItemsResponse:
    return pb.AddItemsResponse(upload=asdict(_add(call, request)))  # type: ignore[arg-type]


@rpc
def stream_items(call: Call, chunks: Iterable[pb.StreamItemsRequest]) -> pb.StreamItemsResponse:
    total = Upload()
    try:
        for chunk in chunks:
            total += call.engine.repeating(partial(_add, call, chunk))
    except ServiceError as error:
        stored = total.added + total.replaced + total.unchanged
        refusal = copy.copy(error)  # calls that shared a commit share its error
        refusal.args = (f"{error}. The first {stored} items of this upload are stored",)
        refusal.trailers = {**error.trailers, "pickwise-stored": str(stored)}
        raise refusal from error
    return pb.StreamItemsResponse(upload=asdict(total))  # type: ignore[arg-type]


@rpc
def remove_items(call: Call, request: pb.RemoveItemsRequest) -> pb.RemoveItemsResponse:
    return pb.RemoveItemsResponse(removed=call.engine.pool(request.pool).remove(list(request.ids)))


@rpc
def erase_items(call: Call, request: pb.EraseItemsRequest) -> pb.EraseItemsResponse:
    return pb.EraseItemsResponse(**asdict(call.engine.erase_items(request.pool, list(request.ids))))


@rpc
def get_items(call: Call, request: pb.GetItemsRequest) -> pb.GetItemsResponse:
    pool = call.engine.pool(request.pool)
    limits.PAGE_SIZE.check("the number of ids", len(request.ids))
    rows, items = pool.rows(list(request.ids)), pb.Items(ids=request.ids)
    if request.with_vectors:
        limits.NUMBERS.check("ids times dim", len(rows) * pool.entry.dim)
        items.vectors.CopyFrom(packed(pool.read(rows)))
    size = 0
    for name in pool.state.attributes.names:
        values, column = pool.state.attributes.take(name, rows), items.attributes.add(name=name)
        size += sum(map(len, values)) if is_text(values) else values.nbytes
        if size > limits.MESSAGE_BYTES.most:
            raise InvalidError(
                f"these items' attributes pass {limits.MESSAGE_BYTES.most:,} bytes:"
                " ask for fewer ids"
            )
        (column.texts if is_text(values) else column.numbers).extend(values.tolist())
    pool.check_held(rows)  # or an item that went meanwhile would seem to have no attributes
    return pb.GetItemsResponse(items=items)


@rpc
def list_items(call: Call, request: pb.ListItemsRequest) -> pb.ListItemsResponse:
    pool = call.engine.pool(request.pool)
    ids, following = list_ids(pool, *page(request.page_size, request.page_token, 1000))
    return pb.ListItemsResponse(ids=ids, next_page_token=str(following or ""))


@rpc
def search_items(call: Call, request: pb.SearchItemsRequest) -> pb.SearchItemsResponse:
    pool = call.engine.pool(request.pool)
    raw = ids_or_vectors(request.ids, request.vectors, pool.entry.dim)
    if raw is None:
        limits.EXAMPLES.check("the number of ids", len(request.ids))
        raw = pool.read(pool.rows(list(request.ids)))
    found = neighbours(call, pool, raw, request.count, are_items=bool(request.ids))
    return pb.SearchItemsResponse(neighbours=found)


@rpc
def get_pool(call: Call, request: pb.GetPoolRequest) -> pb.GetPoolResponse:
    return pb.GetPoolResponse(pool=_message(call.engine.pool_summary(request.pool)))


@rpc
def list_pools(call: Call, request: pb.ListPoolsRequest) -> pb.ListPoolsResponse:
    return pb.ListPoolsResponse(pools=map(_message, call.engine.pool_summaries()))


@rpc
def delete_pool(call: Call, request: pb.DeletePoolRequest) -> pb.DeletePoolResponse:
    call.engine.delete_pool(request.pool, request_key(request))
    return pb.DeletePoolResponse()
