"""SelectDisplay: state -> head -> terms -> weights -> membership -> draw -> lease."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pickwise.campaign.campaign import Campaign
from pickwise.campaign.view import CampaignView
from pickwise.displays.demand import Demand
from pickwise.displays.leasing import OvertakenError, lease
from pickwise.displays.picking import Picker
from pickwise.displays.planning import plan_display
from pickwise.displays.request import DisplayRequest, ShortReason
from pickwise.errors import UnavailableError
from pickwise.store.events.campaign_pb2 import Displayed
from pickwise.threads import CancelCheck

_ATTEMPTS = 50


def select_displays(
    campaign: Campaign, requests: Sequence[DisplayRequest], check_cancelled: CancelCheck
) -> list[Displayed]:
    """A display for each request, or for the first alone if they cannot share their items.

    No lock is held while it scores. If other calls take its picks before it commits, it draws
    again from the same scores.
    """
    basis = campaign.basis
    view = CampaignView.of(campaign, check_cancelled)  # the state: labels, leases and the pool
    if view is None:
        campaign.pool().rows(requests[0].like_ids)  # these two refuse unknown ids
        campaign.pool().rows_or_reclaimed(requests[0].within or ())
        return [Displayed(short_reason=ShortReason.POOL_EXHAUSTED)]
    demand, rng = Demand.of(view, requests), np.random.default_rng(view.seed)
    if len(requests) > 1 and (not demand.can_be_shared or _has_requeued(campaign, demand)):
        demand = Demand.of(view, requests[:1])
    plan = plan_display(view, requests[0], demand.open, rng)  # the head, the terms, their weights
    picker = Picker(view, plan, rng)
    for attempt in range(_ATTEMPTS):
        picks = picker.pick(demand, with_spares=attempt > 0)  # the membership, and the draw
        with suppress(OvertakenError):
            return lease(view, plan, demand, picks, basis)
        if campaign.basis != basis:  # the plan has old class names or old terms
            return select_displays(campaign, requests, check_cancelled)
        demand = Demand.of(view, demand.requests)
    raise UnavailableError("other servers kept taking the chosen items first")


def _has_requeued(campaign: Campaign, demand: Demand) -> bool:
    """Each request would pick the same ones, and all but the first would fall back on new items."""
    return any(
        row in campaign.state.requeued for rows in demand.unfinished for row in rows.tolist()
    )
