"""Which items can be offered, and to whom. Hold the campaign's lock while calling these."""

import numpy as np

from pickwise.arrays import Bools, Ints
from pickwise.campaign.answers import Outcome
from pickwise.campaign.campaign import Campaign
from pickwise.pool.view import PoolView


def _rows(rows: object, count: int) -> Ints:
    """Without those that another replica added after the pool was last read."""
    array = np.array(rows, np.int64)
    return array[array < count]


def touched(campaign: Campaign, count: int) -> Bools:
    """The items that have a vote or a live lease."""
    mask, votes = np.zeros(count, bool), campaign.state.answers.votes.values[:count]
    mask[: len(votes)] = votes > 0
    mask[_rows(campaign.state.leases.rows(campaign.now), count)] = True
    return mask


def barred(campaign: Campaign, annotator: str, count: int) -> Ints:
    """The items that are unavailable, or that the annotator has answered."""
    answers = campaign.state.answers
    return _rows(
        np.concatenate(
            [answers.answered_by(annotator), np.array(list(answers.unavailable), np.int64)]
        ),
        count,
    )


def unfinished(campaign: Campaign, annotator: str, allowed: Bools, most: int) -> list[int]:
    """Items that others have begun and that need more votes. They are offered before new ones."""
    needed = campaign.state.settings.labels_per_item
    if needed == 1:
        return []
    begun, votes = (
        touched(campaign, len(allowed)) & allowed,
        campaign.state.answers.votes.values[: len(allowed)],
    )
    begun[: len(votes)] &= votes < needed
    begun[barred(campaign, annotator, len(allowed))] = False
    found: list[int] = []
    for row in np.flatnonzero(begun).tolist():
        if len(found) == most:
            break
        if room(campaign, row, annotator) > 0:
            found.append(row)
    return found


def room(campaign: Campaign, row: int, annotator: str) -> int:
    """How many more annotators may be given the item; 0 if this one may not."""
    state = campaign.state
    holders = state.leases.holders(row, campaign.now)
    if annotator in holders or row in state.answers.unavailable:
        return 0
    if state.answers.outcome(row, annotator) != Outcome.WITHDRAW:
        return 0
    return state.settings.labels_per_item - state.answers.votes_on(row) - len(holders)


def copies(view: PoolView, is_open: Bools, is_touched: Bools) -> Ints:
    """The open items whose vector is also that of a touched item, or of an earlier open one."""
    rows, group = view.twins
    covered = np.zeros(group.max(initial=0) + 1, bool)
    covered[group[is_touched[rows]]] = True
    rows, group = rows[is_open[rows]], group[is_open[rows]]
    first = np.full(len(covered), len(is_open))
    np.minimum.at(first, group, rows)
    return np.compress(covered[group] | (rows != first[group]), rows)
