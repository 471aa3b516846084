"""Requests for displays wait their turn here, and those that wait together share a selection."""

from collections.abc import Sequence
from dataclasses import replace

from pickwise.batching import Batcher
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.labelling import mark_unavailable
from pickwise.displays.footprints import room_to_select
from pickwise.displays.request import DisplayRequest
from pickwise.displays.reviewing import select_review
from pickwise.displays.selecting import select_displays
from pickwise.errors import CancelledError, ServiceError
from pickwise.store.events.campaign_pb2 import Displayed
from pickwise.store.events.catalog_pb2 import RequestKey

_MOST_SHARED = 250  # items in the displays of one shared selection


class DisplayQueue:
    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self._batcher = Batcher(self._serve)

    def select(self, request: DisplayRequest) -> Displayed:
        earlier = self.campaign.answer_to(request.key)  # which spares a repeated request the work
        if earlier:
            return earlier.displayed
        if request.review:  # its model is slow to fit, and annotators must not wait for that
            return select_review(self.campaign, request)
        return self._batcher.submit(request)

    def replace_item(self, item: str, request: DisplayRequest) -> Displayed:
        key = request.key
        if not self.campaign.answer_to(key):  # this refuses a reused id, before any change
            first = RequestKey(id=key.id and f"{key.id}\0first", digest=key.digest)
            mark_unavailable(self.campaign, item, request.annotator, first)
        return self.select(replace(request, like_ids=[item]))

    def _serve(self, waiting: list[DisplayRequest]) -> Sequence[Displayed | Exception]:
        requests = _sharing_with_first(waiting)

        def check_cancelled() -> None:
            if all(request.is_cancelled for request in requests):
                raise CancelledError("the caller stopped waiting")

        try:
            check_cancelled()
            self.campaign.journal.refresh()
            with room_to_select(self.campaign, requests, check_cancelled):
                return select_displays(self.campaign, requests, check_cancelled)
        except ServiceError as error:
            # One request's own fault, such as a used request id, must not fail the others.
            return self._serve(requests[:1]) if len(requests) > 1 else [error]


def _sharing_with_first(waiting: list[DisplayRequest]) -> list[DisplayRequest]:
    requests, size = waiting[:1], waiting[0].size
    for request in waiting[1:] if waiting[0].is_plain else ():
        size += request.size
        twice = request.key.id and any(request.key.id == other.key.id for other in requests)
        if not request.is_plain or twice or size > _MOST_SHARED:
            break
        requests.append(request)
    return requests
