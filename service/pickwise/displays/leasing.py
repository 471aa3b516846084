"""Commits the displays of a selection, and changes their leases later."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from pickwise import limits
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.view import CampaignView
from pickwise.displays.budget import Budget
from pickwise.displays.building import build_display
from pickwise.displays.demand import Demand, unfinished_rows
from pickwise.displays.eligibility import Eligibility
from pickwise.displays.picking import Picks
from pickwise.displays.planning import DisplayPlan
from pickwise.displays.request import DisplayRequest, ShortReason
from pickwise.errors import NotFoundError, NotReadyError
from pickwise.instruments import STAGE_SECONDS
from pickwise.selection.shortlist import Pick
from pickwise.store.events.campaign_pb2 import CampaignEvent, Displayed, LeaseChanged
from pickwise.store.requests import NO_KEY


class OvertakenError(Exception):
    """Other calls have changed the campaign so that the picks must be drawn again."""


def lease(
    view: CampaignView, plan: DisplayPlan, demand: Demand, picks: Picks, basis: object
) -> list[Displayed]:
    """A display for each of the demand's requests. They are committed together, or none is.

    `basis` is the campaign's, from before the view was taken.
    """
    campaign, state, description = view.campaign, view.campaign.state, plan.description()

    def decide(
        request: DisplayRequest, unfinished: Sequence[Pick], events: Sequence[CampaignEvent]
    ) -> CampaignEvent | None:
        if campaign.basis != basis:
            raise OvertakenError
        if state.tallies.displays != demand.displays and not picks.has_spares:
            raise OvertakenError  # the new leases may be near copies of these picks
        if request.is_cancelled:
            return None
        ahead = [event.displayed for event in events]
        display = build_display(
            campaign, view.pool, request, picks.drawn, picks.audits, unfinished, plan.holdout, ahead
        )
        if len(display.slots) < request.most_items:
            display.short_reason = _short_reason(view, demand, picks, request, ahead, display)
        display.MergeFrom(description)
        weighting = plan.weighting(campaign.weighting_after(events))
        is_changed = weighting != campaign.weighting_after(events)
        return CampaignEvent(displayed=display, weighting=weighting if is_changed else None)

    view.pool.journal.refresh()
    pairs = zip(demand.requests, picks.unfinished, strict=True)
    decisions = [(request.key, partial(decide, request, theirs)) for request, theirs in pairs]
    with STAGE_SECONDS.labels("lease").time():
        events = campaign.commit_together(decisions, beside="displayed")
    return [event.displayed if event else Displayed() for event in events]


def _short_reason(
    view: CampaignView,
    demand: Demand,
    picks: Picks,
    request: DisplayRequest,
    ahead: Sequence[Displayed],
    display: Displayed,
) -> ShortReason:
    """Raises OvertakenError if the display could have held more, had it been drawn just now."""
    campaign, after = view.campaign, [*ahead, display]
    budget = Budget.after_leases(campaign, after)
    if budget.labels <= 0:
        return ShortReason.BUDGET_EXHAUSTED
    present = view.still_present(demand.allowed)
    allowed = present.without([slot.row for slot in display.slots])
    eligibility = Eligibility(campaign, [request.annotator], ahead)
    costs = campaign.costs(view.pool, eligibility.untouched(allowed, request.is_query).rows())
    if not len(costs) and not len(unfinished_rows(view, request, allowed)):
        is_leased = eligibility.may_come_back(allowed)
        return ShortReason.ITEMS_LEASED if is_leased else ShortReason.POOL_EXHAUSTED
    cost_left = budget.cost_left(request.max_cost)
    if cost_left == math.inf or (len(costs) and not display.slots and costs.min() <= cost_left):
        raise OvertakenError
    if not picks.has_spares:
        rows = np.array(
            [pick.row for pick in (*picks.unfinished[0], *picks.audits, *picks.drawn)], int
        )
        if not (present.has(rows) & (eligibility.places(rows) > 0)).all():
            raise OvertakenError  # the gap is that of a pick which has gone, and not the budget's
    by_request = request.max_cost and request.max_cost - display.cost <= budget.cost
    return ShortReason.COST_LIMIT if by_request else ShortReason.BUDGET_EXHAUSTED


def renew_lease(campaign: Campaign, number: int, seconds: float) -> float:
    """Returns the lease's new end."""
    limits.LEASE_SECONDS.check("lease_seconds", seconds)

    def decide() -> CampaignEvent:
        if not _items_held(campaign, number):
            raise NotReadyError(
                f"the lease on display {number} has ended; its labels are still accepted"
            )
        renewed = LeaseChanged(number=number, expires_at=campaign.now + seconds)
        return CampaignEvent(lease_changed=renewed)

    event = campaign.commit(NO_KEY, decide)
    assert event is not None
    return event.lease_changed.expires_at


def release_lease(campaign: Campaign, number: int) -> int:
    """Returns how many items the lease still held."""
    held = 0

    def decide() -> CampaignEvent | None:
        nonlocal held
        held = _items_held(campaign, number)
        return CampaignEvent(lease_changed=LeaseChanged(number=number)) if held else None

    campaign.commit(NO_KEY, decide)
    return held


def _items_held(campaign: Campaign, number: int) -> int:
    if not 0 < number <= campaign.state.tallies.displays:
        raise NotFoundError(f"campaign {campaign.entry.name!r} has no display {number}")
    held = campaign.state.leases.by_number.get(number)
    return len(held.costs) if held and held.expires_at > campaign.now else 0
