"""Remembers which record answered which request, so that a repeated request changes nothing."""

from collections import OrderedDict
from collections.abc import Callable, Sequence

from pickwise.errors import InvalidError, NotReadyError
from pickwise.store.events.campaign_pb2 import CampaignEvent, KeptReplies
from pickwise.store.events.catalog_pb2 import CatalogEvent, RequestKey
from pickwise.store.journal import Journal, NextCommit

# A request's key, and what decides its event from the state and the events that are just ahead.
type Request[Event: (CampaignEvent, CatalogEvent)] = tuple[
    RequestKey, Callable[[Sequence[Event]], Event | None]
]

NO_KEY = RequestKey()
REMEMBERED = 20_000


def _kept_reply(replies: KeptReplies, key: RequestKey) -> CampaignEvent:
    """Most replies say only that the call succeeded, and need nothing of its event."""
    if key.id in replies.dropped:
        raise NotReadyError(
            f"request_id {key.id!r} was answered long ago, and that answer is no longer kept."
            " Send a new request_id"
        )
    kept = (event for event in reversed(replies.events) if event.request.id == key.id)
    return next(kept, CampaignEvent(request=key))


class Requests:
    def __init__(self) -> None:
        self.seen: OrderedDict[str, tuple[int, bytes]] = OrderedDict()

    def record(self, key: RequestKey, offset: int) -> None:
        if key.id:
            self.seen[key.id] = offset, key.digest
            if len(self.seen) > REMEMBERED:
                self.seen.popitem(last=False)

    def restated(self) -> Requests:
        """A copy in which the log's first record has every reply, wherever the log then begins."""
        new = Requests()
        new.seen.update((name, (0, digest)) for name, (_, digest) in self.seen.items())
        return new

    def answer_to[Event: (CampaignEvent, CatalogEvent)](
        self, journal: Journal[Event], key: RequestKey
    ) -> Event | None:
        """The event that answered the request before, if one did."""
        with journal.lock:
            offset = self._offset(key)
        if offset is None:
            return None
        event = journal.event_at(offset)
        if isinstance(event, CampaignEvent) and event.HasField("restated"):
            return _kept_reply(event.replies, key)
        return event

    def commit[Event: (CampaignEvent, CatalogEvent)](
        self,
        journal: Journal[Event],
        requests: Sequence[Request[Event]],
        beside: str | None = None,
        is_change: Callable[[Event], bool] = lambda _: True,
    ) -> list[Event | None]:
        """Each request's event: a new one, or for a repeated request the one that it had before.

        The new ones are committed together, or none is. Their keys must differ. Only events of the
        kind `beside` can be ahead of them, and one that is no change is returned but not stored.
        """
        decided: list[Event | None] = []

        def decide_all(ahead: Sequence[Event]) -> list[Event]:
            pending = {event.request.id for event in ahead} - {""}
            if any(key.id in pending for key, _ in requests):
                raise NextCommit
            if any(event.WhichOneof("change") != beside for event in ahead):
                raise NextCommit
            decided.clear()
            events = list(ahead)
            for key, decide in requests:
                event = decide(events) if self._offset(key) is None else None
                decided.append(event)
                if event is not None and is_change(event):
                    if key.id:
                        event.request.CopyFrom(key)
                    events.append(event)
            return events[len(ahead) :]

        journal.commit(decide_all)
        return [
            event or self.answer_to(journal, key)
            for (key, _), event in zip(requests, decided, strict=True)
        ]

    def _offset(self, key: RequestKey) -> int | None:
        if key.id not in self.seen:
            return None
        offset, digest = self.seen[key.id]
        if digest != key.digest:
            raise InvalidError(f"request_id {key.id!r} was already used for a different request")
        return offset
