"""A campaign's state as it would be on another pool, whose items are matched by id."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Ints
from pickwise.campaign.answers import Outcome
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.contents import Contents
from pickwise.campaign.leases import Leases
from pickwise.campaign.restating import moved, restated
from pickwise.campaign.weighting import changed
from pickwise.pool.pool import Pool
from pickwise.store.events.campaign_pb2 import CampaignEvent
from pickwise.store.requests import Requests
from pickwise.tasks.class_vectors import NO_CLASS_VECTORS
from pickwise.terms import Learned


@dataclass(frozen=True)
class Copy:
    first_event: CampaignEvent
    missing_ids: list[str]
    left_behind: list[str]


def copy_to(source: Campaign, target: Pool, is_same_space: bool) -> Copy:
    """Class vectors and the policy's memory hold only among vectors of the same kind."""
    pool, state = source.pool(), source.state

    def new_rows(rows: Ints) -> Ints:
        return target.rows_or_absent(pool.ids_or_blanks(rows))

    with source.journal.lock:
        new = moved(state, new_rows)
        new.leases, new.requests, new.predictions = Leases(), Requests(), {}
        if not is_same_space:
            new.class_vectors = NO_CLASS_VECTORS
            new.weighting = changed(new.weighting, learned=Learned(new.weighting.factors))
        event, kept = restated(new), _rows_worth_reporting(state)
        left_behind = list(_left_behind(source, is_same_space))
    event.weighting.CopyFrom(new.weighting)
    missing = filter(None, pool.ids_or_blanks(kept[new_rows(kept) < 0]))  # blank if just erased
    return Copy(event, list(missing), left_behind)


def _rows_worth_reporting(state: Contents) -> Ints:
    records = state.answers.records
    answered = records["row"][records["outcome"] != Outcome.WITHDRAW]
    others = np.array([*state.test_rows, *state.requeued], np.int64)
    return np.unique(np.concatenate([answered, state.answers.history["row"], others]))


def _left_behind(source: Campaign, is_same_space: bool) -> Iterator[str]:
    if source.state.class_vectors and not is_same_space:
        yield (
            "The class vectors are not copied, since the new pool has other embeddings. Make them"
            " again with its model."
        )
    if source.state.predictions:
        yield "The platform's predictions, regions and scores are not copied. Send them again."
    if leased := len(set(source.leased_rows().tolist())):
        yield (
            f"Leases are not copied, and the source has items out ({leased:,}). Send their labels"
            " to the copy."
        )
