"""Keeps a pool from reclaiming the items that a campaign needs, though their logs are apart.

Whoever reclaims or erases items first notes the pool's state, then appends a fence to each
campaign's log, and only then looks at the campaign. An event that is committed before the fence is
seen by that look. An event that comes after it is decided with the pool in at least the noted
state, so it finds its items removed. It then either claims them in the pool's log, or is refused.
"""

import weakref
from collections.abc import Callable
from itertools import islice

import numpy as np

from pickwise.arrays import Ints
from pickwise.campaign.contents import Contents
from pickwise.pool.pool import Pool
from pickwise.store.events.campaign_pb2 import CampaignEvent


def fence() -> CampaignEvent:
    """Changes nothing, but makes a commit that is under way decide again."""
    return CampaignEvent()


def needed_rows(state: Contents, now: float) -> Ints:
    """The items without which the campaign cannot list its labels, or learn."""
    answers, others = state.answers, [*state.test_rows, *state.requeued, *state.leases.rows(now)]
    return np.concatenate(
        [answers.records["row"], answers.history["row"], np.array(others, np.int64)]
    )


def awaited_rows(state: Contents, most: int) -> Ints:
    """The items that were displayed last and have no vote, since one may still come."""
    return np.fromiter(islice(reversed(state.shown), most), np.int64)


class ItemKeeper:
    def __init__(self, open_pool: Callable[[], Pool]) -> None:
        self._open_pool, self._offset = open_pool, -1
        self._pool: Callable[[], Pool | None] = lambda: None

    def keep(self, event: CampaignEvent, offset: int) -> None:
        """Call it for each event that is decided, with the length of the campaign's log."""
        rows = [*event.answered.rows, *(slot.row for slot in event.displayed.slots)]
        rows += () if event.set_aside.released else event.set_aside.rows
        if not rows:
            return
        pool = self._pool() if offset == self._offset else None
        if pool is None:  # the pool's log is read once for all the events of one commit
            pool = self._open_pool()
            self._pool, self._offset = weakref.ref(pool), offset
        pool.keep(np.array(rows, np.int64))
