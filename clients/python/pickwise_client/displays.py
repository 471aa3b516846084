"""The calls that hand out items."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

import numpy as np
from numpy.typing import ArrayLike

from pickwise_client.arguments import (
    Attributes,
    Between,
    columns,
    condition,
    fill_items,
    matrix,
    texts,
    vectors_message,
)
from pickwise_client.connection import fresh_id
from pickwise_client.errors import refusing, refusing_lazily
from pickwise_client.paging import Paging
from pickwise_client.results import Display, ListedDisplay, Query, Triage
from pickwise_client.v1 import displays_pb2 as pb


def _number(display: Display | int) -> int:
    return display.number if isinstance(display, Display) else display


class DisplayCalls(Paging):
    @refusing
    def select_display(
        self,
        campaign: str,
        size: int = 0,
        *,
        annotator: str | None = None,
        lease_seconds: float | None = None,
        request_id: str | None = None,
        within: Iterable[str] | None = None,
        where: Mapping[str, str | float | Between | Iterable[str]] | None = None,
        max_cost: float | None = None,
        wanted_class: str | None = None,
        like_ids: Iterable[str] = (),
        like_vectors: ArrayLike | None = None,
        review: bool = False,
    ) -> Display:
        """The next `size` items, or as many as `max_cost` buys, by default leased for an hour.

        `within` and `where` narrow the choice. In place of the campaign's strategy, `wanted_class`
        asks for more of a class, and `like_ids` and `like_vectors` for items near examples.
        `review` asks for the disputed and doubtful items, to be settled with final labels.
        """
        request = pb.SelectDisplayRequest(
            campaign=campaign,
            size=size,
            annotator=annotator,
            lease_seconds=lease_seconds,
            request_id=fresh_id(request_id),
            within=None if within is None else pb.IdList(ids=texts(within, "within")),
            where=[condition(name, test) for name, test in dict(where or {}).items()],
            max_cost=max_cost,
            wanted_class=wanted_class,
            like_ids=texts(like_ids, "like_ids"),
            review=review,
        )
        if like_vectors is not None:
            request.like_vectors.CopyFrom(vectors_message(like_vectors, "like_vectors"))
        return Display.of(self._call(pb.SelectDisplayResponse, request).display)

    @refusing_lazily
    def list_displays(
        self, campaign: str, *, open: bool = False, page_size: int = 1000
    ) -> Iterator[ListedDisplay]:
        """The oldest first. With `open`, only those whose lease still holds items."""
        request = pb.ListDisplaysRequest(campaign=campaign, open=open, page_size=page_size)
        for page in self._pages(pb.ListDisplaysResponse, request):
            yield from map(ListedDisplay.of, page.displays)

    @refusing
    def renew_lease(
        self, campaign: str, display: Display | int, lease_seconds: float | None = None
    ) -> datetime:
        request = pb.RenewLeaseRequest(
            campaign=campaign, display=_number(display), lease_seconds=lease_seconds
        )
        return self._call(pb.RenewLeaseResponse, request).expires_at.ToDatetime(UTC)

    @refusing
    def release_lease(self, campaign: str, display: Display | int) -> int:
        """Returns how many items were given back."""
        request = pb.ReleaseLeaseRequest(campaign=campaign, display=_number(display))
        return self._call(pb.ReleaseLeaseResponse, request).released

    @refusing
    def replace_item(
        self,
        campaign: str,
        item: str,
        *,
        annotator: str | None = None,
        lease_seconds: float | None = None,
        request_id: str | None = None,
    ) -> Display:
        """Marks an item as unavailable, and leases its nearest available neighbour."""
        request = pb.ReplaceItemRequest(
            campaign=campaign,
            id=item,
            annotator=annotator,
            lease_seconds=lease_seconds,
            request_id=fresh_id(request_id),
        )
        return Display.of(self._call(pb.ReplaceItemResponse, request).display)

    @refusing
    def triage(
        self,
        campaign: str,
        ids: Iterable[str],
        vectors: ArrayLike,
        attributes: Attributes | None = None,
        *,
        threshold: float | None = None,
        rate: float | None = None,
        annotator: str | None = None,
        lease_seconds: float | None = None,
        request_id: str | None = None,
    ) -> Triage:
        """Asks about the arriving items that reach `threshold`, or the best `rate` of them."""
        if threshold is not None and rate is not None:
            raise ValueError("give threshold or rate, not both")
        request = pb.TriageItemsRequest(
            campaign=campaign,
            threshold=threshold,
            rate=rate,
            annotator=annotator,
            lease_seconds=lease_seconds,
            request_id=fresh_id(request_id),
        )
        names = texts(ids)
        fill_items(
            request.items,
            names,
            matrix(vectors, names),
            columns(attributes, len(names)),
            slice(None),
        )
        reply = self._call(pb.TriageItemsResponse, request)
        return Triage(Display.of(reply.display), np.array(reply.usefulness, np.float32))

    @refusing
    def synthesise_query(self, campaign: str, count: int = 10) -> Query:
        """The most useful vector between the pool's items, and its `count` nearest items."""
        reply = self._call(
            pb.SynthesiseQueryResponse, pb.SynthesiseQueryRequest(campaign=campaign, count=count)
        )
        nearest = dict(zip(reply.nearest.ids, reply.nearest.distances, strict=True))
        return Query(
            np.frombuffer(reply.vector.packed, "<f4").copy(),
            reply.score,
            reply.best_item_score,
            nearest,
        )
