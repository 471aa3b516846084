"""CloneCampaign: a new campaign whose log begins with another's whole state."""

from dataclasses import dataclass

import numpy as np

from pickwise.campaign.campaign import Campaign
from pickwise.campaign.cloning import copy_to
from pickwise.engine.engine import Engine
from pickwise.errors import NotFoundError
from pickwise.pool.pool import Pool
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.requests import NO_KEY

_LOOKED_UP, _COMPARED = 4096, 64  # items, to see whether two pools have the same vectors


@dataclass(frozen=True)
class Clone:
    campaign: Campaign
    missing_ids: list[str]
    left_behind: list[str]


def clone_campaign(
    engine: Engine, source: str, name: str, pool: str = "", key: RequestKey = NO_KEY
) -> Clone:
    original = engine.campaign(source)
    target = engine.pool(pool or original.entry.pool)
    copy = copy_to(original, target, _is_same_space(engine, original.pool(), target))

    def check() -> None:
        if engine.catalog.pool(target.entry.name).uid != target.entry.uid:
            raise NotFoundError(f"{target.entry.name!r} was deleted during the call")

    campaign = engine.start_campaign(name, target.entry.name, copy.first_event, key, check)
    return Clone(campaign, copy.missing_ids, copy.left_behind)


def _is_same_space(engine: Engine, old: Pool, new: Pool) -> bool:
    """Whether the pools name the same model, or give the items that they share the same vectors."""
    if old.entry.uid == new.entry.uid:
        return True
    if old.entry.dim != new.entry.dim:
        return False
    model, other = (engine.pool_summary(pool.entry.name).model for pool in (old, new))
    if model is not None and model == other:
        return True
    rows = np.flatnonzero(old.state.alive.values)
    rows = rows[:: len(rows) // _LOOKED_UP + 1]
    theirs = new.rows_or_absent(old.ids_or_blanks(rows))
    shared = np.flatnonzero(theirs >= 0)
    shared = shared[:: len(shared) // _COMPARED + 1]
    if not len(shared):
        return False
    before, after = old.read(rows[shared]), new.read(theirs[shared])
    return bool(np.abs(before - after).max() <= 1e-3 * np.abs(before).max())
