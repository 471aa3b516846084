"""How many items a selection must draw, and from which."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import NO_ROWS, Ints
from pickwise.campaign.view import CampaignView
from pickwise.displays.budget import Budget
from pickwise.displays.eligibility import Eligibility, exact_copies
from pickwise.displays.request import DisplayRequest
from pickwise.pool.rowset import RowSet


@dataclass(frozen=True)
class Demand:
    """Of one request, or of several plain ones, at one moment."""

    requests: Sequence[DisplayRequest]
    allowed: RowSet  # by the request's filters
    open: RowSet  # of those, the ones that nobody has had, and that can be afforded
    copies: Ints  # of those, the exact copies, which are picked last
    unfinished: Sequence[Ints]  # for each request, the items that need its annotator's vote
    leased: Ints
    count: int  # of the items to draw
    cost_left: float
    displays: int  # that the campaign has handed out
    slots: int  # in those

    @classmethod
    def of(cls, view: CampaignView, requests: Sequence[DisplayRequest]) -> Demand:
        campaign, pool, rows = view.campaign, view.pool, len(view.items.alive)
        allowed, wanted = allowed_rows(view, requests[0]), sum(r.most_items for r in requests)
        with campaign.journal.lock:
            budget, tallies = Budget.after_leases(campaign), campaign.state.tallies
            cost_left, costs, affordable = budget.cost_left(requests[0].max_cost), None, allowed
            if cost_left < wanted * campaign.highest_cost(pool):
                costs = campaign.costs(pool, np.arange(rows))
                affordable = allowed.where(costs <= cost_left)
            everyone = Eligibility(campaign, {request.annotator for request in requests})
            taken, handed_out = everyone.taken, (tallies.displays, tallies.slots)
            unfinished = [unfinished_rows(view, request, affordable) for request in requests]
        # A query ranks the requeued items with the others. Any other display begins with them.
        open_rows = everyone.untouched(affordable, with_requeued=requests[0].is_query)
        count = budget.items(wanted)
        if len(requests) == 1:
            count = max(count - len(unfinished[0]), 0)
        if costs is not None:
            cheapest_first = np.cumsum(np.sort(costs[open_rows.rows()])[:count])
            count = int(cheapest_first.searchsorted(cost_left, "right"))
        copies, leased = exact_copies(view.items, open_rows, taken), everyone.leased
        return cls(
            requests,
            allowed,
            open_rows,
            copies,
            unfinished,
            leased[leased < rows],
            count,
            cost_left,
            *handed_out,
        )

    @property
    def can_be_shared(self) -> bool:
        """Whether enough items are open to all the annotators, and they need not share a budget."""
        return len(self.open) >= self.count and self.cost_left == math.inf


def allowed_rows(view: CampaignView, request: DisplayRequest) -> RowSet:
    """The items that are still in the pool, and that pass the request's filters."""
    pool, allowed = view.pool, view.still_present(view.items.present)
    if request.within is not None:
        rows, within = pool.rows_or_reclaimed(request.within), np.zeros(len(allowed.mask), bool)
        rows = rows[rows >= 0]
        within[rows[allowed.has(rows)]] = True
        allowed = RowSet.of(within)
    for condition in request.where:
        with pool.journal.lock:
            allowed = allowed.where(pool.state.attributes.passing(condition, len(allowed.mask)))
    return allowed


def unfinished_rows(view: CampaignView, request: DisplayRequest, allowed: RowSet) -> Ints:
    if request.is_query:
        return NO_ROWS
    return Eligibility(view.campaign, [request.annotator]).unfinished(allowed)[: request.most_items]
