"""Keeps a campaign's log in proportion to its state.

The records up to some offset are replaced by one that restates their sum. Nothing is appended, so
calls go on meanwhile, and a server that has read that far never needs the new record.
"""

import contextlib
import threading
from collections.abc import Iterator
from copy import copy

from pickwise.campaign.replies import kept_replies
from pickwise.campaign.restating import restated
from pickwise.campaign.state import CampaignState
from pickwise.errors import ServiceError
from pickwise.store.base import LogGoneError
from pickwise.store.events.campaign_pb2 import CampaignEvent
from pickwise.store.journal import Journal
from pickwise.store.records import parse
from pickwise.threads import SPARE

LEAST_BYTES = 256 << 10  # a log may always grow by so much before it is compacted


class Compactor:
    def __init__(self, journal: Journal[CampaignEvent], state: CampaignState) -> None:
        self._journal, self._state = journal, state
        self._running = threading.Lock()
        self._allowed = 0  # bytes of growth

    def compact_if_due(self) -> None:
        """In the background, once the log has grown by as much as the state took."""

        def run() -> None:
            try:
                # After a failure, such as a full disk, the next try is not at the next write.
                self._allowed = grown + grown // 4
                with contextlib.suppress(ServiceError):
                    self.compact()
            finally:
                self._running.release()

        grown = self._journal.untrimmed_bytes
        if grown > max(self._allowed, LEAST_BYTES) and self._running.acquire(blocking=False):
            SPARE.submit(run)

    def compact(self) -> None:
        """On return the store has none of the records that the state has been folded from."""
        journal, state = self._journal, self._state
        with journal.lock:
            contents = copy(state)
            contents.requests = state.requests.restated()
            last, event = journal.offset - 1, restated(contents)
            event.weighting.CopyFrom(state.weighting)  # for a restore to publish
            remembered, now = set(state.requests.seen), max(journal.now, state.time)
            leased = {n for n, lease in state.leases.by_number.items() if lease.expires_at > now}
            state.unsaved = 0
        event.replies.CopyFrom(kept_replies(self._events_to(last), remembered, leased))
        journal.trim(last, event)
        self._allowed = len(event.restated)

    def _events_to(self, last: int) -> Iterator[CampaignEvent]:
        """If another server trims the log meanwhile, this goes on from its restatement."""
        store, log, offset = self._journal.store, self._journal.log, 0
        while offset <= last:
            tail = store.read(log, offset)
            if tail.length <= last:
                raise LogGoneError(log)
            start = max(offset, tail.first)
            for at, record in zip(range(start, last + 1), tail.records, strict=False):
                yield parse(CampaignEvent, record, f"record {at} of {log}")
            offset = start + len(tail.records)
