"""Which items can be offered, and to whom."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from pickwise.arrays import NO_ROWS, Ints, are_in
from pickwise.campaign.answers import are_votes
from pickwise.campaign.campaign import Campaign
from pickwise.pool.rowset import RowSet
from pickwise.pool.view import PoolView
from pickwise.store.events.campaign_pb2 import Displayed


class Eligibility:
    """An item has a place for each vote that the campaign wants, and a vote or a lease takes one.

    An annotator is barred from the items that they have answered or hold, and everyone from the
    unavailable and the settled ones. Make and use this under the campaign's lock. `ahead` are
    displays that the state does not have yet.
    """

    def __init__(
        self, campaign: Campaign, annotators: Collection[str] = (), ahead: Sequence[Displayed] = ()
    ) -> None:
        state = campaign.state
        self._answers, self._places = state.answers, state.settings.labels_per_item
        live = (lease for lease in state.leases.live(campaign.now) if not lease.review)
        leases = [(lease.annotator, list(lease.costs)) for lease in live]
        leases += [(display.annotator, [slot.row for slot in display.slots]) for display in ahead]
        self.leased = np.array([row for _, rows in leases for row in rows], np.int64)
        self._held = [row for who, rows in leases if who in annotators for row in rows]
        closed = np.array([*state.answers.unavailable, *state.answers.finals], np.int64)
        self._barred = np.concatenate([closed, *map(state.answers.answered_by, annotators)])
        self._requeued = np.fromiter(state.requeued, np.int64)

    @cached_property
    def taken(self) -> Ints:
        """The items that have a vote or a lease, once for each."""
        records = self._answers.records
        return np.concatenate([records["row"][are_votes(records)], self.leased])

    def places(self, rows: Ints) -> Ints:
        """How many places each item has left; 0 if one of the annotators is barred from it."""
        leased = np.sort(self.leased)
        leases = leased.searchsorted(rows, "right") - leased.searchsorted(rows)
        left = np.maximum(self._places - self._answers.votes_on_each(rows) - leases, 0)
        return np.where(are_in(rows, self._barred) | are_in(rows, self._held), 0, left)

    def untouched(self, allowed: RowSet, with_requeued: bool) -> RowSet:
        """The items that have all their places left."""
        requeued = NO_ROWS if with_requeued else self._requeued
        return allowed.without(self.taken, self._barred, requeued)

    def unfinished(self, allowed: RowSet) -> Ints:
        """The begun or requeued items that have a place left. They are offered before new ones."""
        begun = np.union1d(self.taken if self._places > 1 else NO_ROWS, self._requeued)
        return np.compress(allowed.has(begun) & (self.places(begun) > 0), begun)

    def lacking_votes(self, allowed: RowSet) -> RowSet:
        """The items that would have a place left if every lease ended without an answer."""
        finished = np.flatnonzero(self._answers.votes.values >= self._places)
        return allowed.without(finished, self._barred)

    def may_come_back(self, allowed: RowSet) -> bool:
        """Whether any item is under a lease that stands in the annotators' way."""
        return bool(allowed.without(self._barred).has(self.leased).any())


def exact_copies(view: PoolView, open_rows: RowSet, taken: Ints) -> Ints:
    """The open items whose vector is also that of a taken item, or of an earlier open one."""
    rows, group = view.copies
    if not len(rows):
        return rows
    covered = np.zeros(group.max() + 1, bool)
    covered[group[are_in(rows, taken)]] = True
    is_open = open_rows.has(rows)
    rows, group = rows[is_open], group[is_open]
    first = np.full(len(covered), len(view.alive))
    np.minimum.at(first, group, rows)
    return np.compress(covered[group] | (rows != first[group]), rows)
