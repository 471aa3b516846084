"""Keeps the metrics that take real work up to date, so that no scrape has to wait for them."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future, wait

from pickwise.analysis.monitoring import Figures
from pickwise.campaign.campaign import Campaign
from pickwise.errors import CancelledError, ServiceError
from pickwise.threads import SPARE, CancelCheck

logger = logging.getLogger(__name__)
REST = 9  # times as long as the work took, so it runs for a tenth of the time at most
_STRETCH_SECONDS = 5  # of work, after which it rests before the next campaign
_CLOSING_SECONDS = 10


class Upkeep:
    """Does one kind of work for one campaign at a time, and only after the campaign has changed."""

    def __init__(self, work: Callable[[Campaign, CancelCheck], Figures]) -> None:
        self._work = work
        self._done: dict[Campaign, tuple[Hashable, Figures]] = {}
        self._round: Future[None] | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()

    def figures(self, campaign: Campaign) -> Figures:
        return self._done.get(campaign, (None, {}))[1]

    def renew(self, stamps: Mapping[Campaign, Hashable]) -> None:
        """A stamp changes with whatever the work reads. Other campaigns are forgotten."""
        with self._lock:
            if self._closed.is_set() or (self._round and not self._round.done()):
                return
            self._done = {each: done for each, done in self._done.items() if each in stamps}
            due = {
                campaign: stamp
                for campaign, stamp in stamps.items()
                if campaign not in self._done or self._done[campaign][0] != stamp
            }
            if due:
                self._round = SPARE.submit(self._go_round, due)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        if self._round:
            wait([self._round], _CLOSING_SECONDS)

    def _go_round(self, due: Mapping[Campaign, Hashable]) -> None:
        start = time.monotonic()
        for left, (campaign, stamp) in zip(reversed(range(len(due))), due.items(), strict=True):
            try:
                self._done[campaign] = stamp, self._work(campaign, self._check_cancelled)
            except ServiceError as error:  # such as an outage, so the next round tries again
                logger.debug("the metrics of %r are not renewed: %s", campaign.entry.name, error)
            except Exception:
                logger.exception("the metrics of %r failed", campaign.entry.name)
                self._done[campaign] = stamp, {}
            worked = time.monotonic() - start
            if worked > _STRETCH_SECONDS or not left:
                self._closed.wait(REST * worked)
                start = time.monotonic()
            if self._closed.is_set():
                return

    def _check_cancelled(self) -> None:
        if self._closed.is_set():
            raise CancelledError("the server is shutting down")
