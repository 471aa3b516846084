"""The test set: items whose labels no model learns from."""

from collections.abc import Sequence

import numpy as np

from pickwise import limits
from pickwise.arrays import Ints
from pickwise.campaign.campaign import Campaign
from pickwise.errors import InvalidError
from pickwise.pool.pool import Pool
from pickwise.pool.rowset import RowSet
from pickwise.store.events.campaign_pb2 import CampaignEvent, SetAside
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.requests import NO_KEY


def set_aside(
    campaign: Campaign,
    ids: Sequence[str] = (),
    count: int = 0,
    release: bool = False,
    key: RequestKey = NO_KEY,
) -> list[str]:
    """Returns the items that joined the test set, or that left it."""
    if count and (ids or release):
        raise InvalidError("count draws new test items, so it cannot go with ids or release")
    limits.TEST_ITEMS.check("count" if count else "the number of ids", count or len(ids))
    pool = campaign.pool()
    named = dict.fromkeys(pool.rows(ids).tolist())

    def decide() -> CampaignEvent:
        held = campaign.state.test_rows
        rows = [row for row in named if (row in held) == release]
        if not release:
            limits.TEST_ITEMS.check_room(len(held) + len(rows) + count)
        if count:
            rows = _drawn(campaign, pool, count).tolist()
        return CampaignEvent(set_aside=SetAside(rows=rows, released=release))

    event = campaign.commit(key, decide) if ids or count else None
    # By the time that a request is repeated, some of its items may have been erased.
    return [] if event is None else list(filter(None, pool.ids_or_blanks(event.set_aside.rows)))


def _drawn(campaign: Campaign, pool: Pool, count: int) -> Ints:
    """From labelled items too: those that the picks have left are easier than most."""
    state = campaign.state
    present = RowSet.of(pool.state.alive.values.copy())
    others = present.without([*state.test_rows, *state.answers.unavailable])
    if count > len(others):
        raise InvalidError(f"count is {count:,}, but only {len(others):,} items can be set aside")
    rng = np.random.default_rng([state.settings.seed, len(state.test_rows), count])
    return np.sort(others.sample(count, rng))


def list_test_items(campaign: Campaign, start: int, count: int) -> tuple[list[str], int | None]:
    """The ids from row `start` on, and the row at which the next page starts."""
    rows = sorted(row for row in campaign.state.test_rows if row >= start)
    ids = campaign.pool().ids(rows[:count])
    return ids, rows[count] if count < len(rows) else None
