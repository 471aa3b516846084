"""The calls on pools."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pickwise_client.arguments import (
    Attributes,
    chunks,
    columns,
    fill_items,
    fill_vectors,
    matrix,
    texts,
)
from pickwise_client.connection import fresh_id
from pickwise_client.errors import PickwiseError, refusing, refusing_lazily
from pickwise_client.paging import Paging
from pickwise_client.results import Items
from pickwise_client.v1 import pools_pb2 as pb

_GEOMETRIES = {"embedding": pb.GEOMETRY_EMBEDDING, "features": pb.GEOMETRY_FEATURES}


class OperatorNotice(UserWarning):
    """Items were erased, but the server could not clear every file of its store by itself."""


class PoolCalls(Paging):
    @refusing
    def create_pool(
        self,
        name: str,
        dim: int,
        geometry: str = "embedding",
        *,
        columns: Iterable[str] = (),
        model: str | pb.EmbeddingModel | None = None,
    ) -> pb.Pool:
        """`geometry` is "embedding" for a network's output, or "features" for measurements.

        `columns` names the dimensions, so that `pickwise import` can line up a table with them.
        `model` records what makes the vectors, so that `pickwise` can embed texts to match them.
        """
        if geometry not in _GEOMETRIES:
            raise PickwiseError(f"geometry must be 'embedding' or 'features', not {geometry!r}")
        request = pb.CreatePoolRequest(
            pool=name,
            dim=dim,
            geometry=_GEOMETRIES[geometry],
            columns=texts(columns, "columns"),
            model=pb.EmbeddingModel(name=model) if isinstance(model, str) else model,
            request_id=fresh_id(),
        )
        return self._call(pb.CreatePoolResponse, request).pool

    @refusing
    def add_items(
        self,
        pool: str,
        ids: Iterable[str],
        vectors: ArrayLike | None = None,
        attributes: Attributes | None = None,
        *,
        replace: bool = False,
    ) -> pb.Upload:
        """Streams any number of items. Sending an item again changes nothing.

        A known item takes the attributes that are sent, and `None` clears one. Without `vectors`,
        every id must be known.
        """
        names, given = texts(ids), dict({} if attributes is None else attributes)
        if vectors is None and not given:
            raise PickwiseError("add_items needs vectors, attributes or both")
        array = np.empty((len(names), 0)) if vectors is None else matrix(vectors, names)
        values = columns(given, len(names))
        parts = list(chunks(names, array.shape[1], values))
        failure: list[Exception] = []

        def requests() -> Iterator[pb.StreamItemsRequest]:
            for part in parts:
                try:
                    request = pb.StreamItemsRequest(pool=pool, replace=replace)
                    fill_items(request.items, names, array, values, part)
                    if vectors is None:
                        request.items.ClearField("vectors")
                except (TypeError, ValueError) as error:  # gRPC would hide it behind UNKNOWN
                    failure.append(PickwiseError(f"add_items: {error}", stored=part.start))
                    return
                yield request

        upload = self._retrying(pb.StreamItemsResponse, requests, self.timeout * len(parts)).upload
        if failure:
            raise failure[0]
        return upload

    @refusing
    def remove_items(self, pool: str, ids: Iterable[str]) -> int:
        """Returns how many had not been removed before. Their labels stay.

        Those without an answer are forgotten in time, so that their space can be used again.
        """
        names = texts(ids)
        requests = (pb.RemoveItemsRequest(pool=pool, ids=names[part]) for part in chunks(names, 0))
        return sum(self._call(pb.RemoveItemsResponse, request).removed for request in requests)

    @refusing
    def erase_items(self, pool: str, ids: Iterable[str]) -> int:
        """Deletes the items for good, with their vectors, attributes and labels in every campaign.

        Returns how many of the ids the pool held. Warns if an operator has something left to do.
        """
        names = texts(ids)
        requests = (pb.EraseItemsRequest(pool=pool, ids=names[part]) for part in chunks(names, 0))
        replies = [self._call(pb.EraseItemsResponse, request) for request in requests]
        for notice in {reply.notice for reply in replies} - {""}:
            warnings.warn(notice, OperatorNotice, stacklevel=3)
        return sum(reply.erased for reply in replies)

    @refusing
    def get_items(self, pool: str, ids: Iterable[str], *, with_vectors: bool = False) -> Items:
        names, vectors = texts(ids), bytearray()
        attributes: dict[str, list[Any]] = {}
        for part in chunks(names, 2048):
            request = pb.GetItemsRequest(pool=pool, ids=names[part], with_vectors=with_vectors)
            items = self._call(pb.GetItemsResponse, request).items
            vectors += items.vectors.packed
            for column in items.attributes:
                found: list[Any] = [*column.texts, *column.numbers]
                known = attributes.setdefault(column.name, [None] * part.start)
                known += [None if value == "" or value != value else value for value in found]
        array = (
            np.frombuffer(vectors, "<f4").reshape(len(names), -1 if names else 0)
            if with_vectors
            else None
        )
        return Items(names, array, attributes)

    @refusing_lazily
    def item_ids(self, pool: str, page_size: int = 20_000) -> Iterator[str]:
        """The ids that have not been removed, in the order in which they joined."""
        request = pb.ListItemsRequest(pool=pool, page_size=page_size)
        for page in self._pages(pb.ListItemsResponse, request):
            yield from page.ids

    @refusing
    def search(
        self,
        pool: str,
        *,
        ids: Iterable[str] = (),
        vectors: ArrayLike | None = None,
        count: int = 10,
    ) -> list[dict[str, float]]:
        """For each example, its nearest items' distances by id, nearest first."""
        request = pb.SearchItemsRequest(pool=pool, ids=texts(ids), count=count)
        if vectors is not None:
            fill_vectors(request.vectors, matrix(vectors))
        found = self._call(pb.SearchItemsResponse, request).neighbours
        return [dict(zip(near.ids, near.distances, strict=True)) for near in found]

    @refusing
    def get_pool(self, name: str) -> pb.Pool:
        return self._call(pb.GetPoolResponse, pb.GetPoolRequest(pool=name)).pool

    def list_pools(self) -> list[pb.Pool]:
        return list(self._call(pb.ListPoolsResponse, pb.ListPoolsRequest()).pools)

    @refusing
    def delete_pool(self, name: str) -> None:
        self._call(pb.DeletePoolResponse, pb.DeletePoolRequest(pool=name, request_id=fresh_id()))
