"""Puts picks into a display, within what the state allows at the moment of the commit."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from pickwise.campaign.campaign import Campaign
from pickwise.displays.budget import Budget, due
from pickwise.displays.eligibility import Eligibility
from pickwise.displays.request import DisplayRequest
from pickwise.pool.pool import Pool
from pickwise.selection.shortlist import Pick
from pickwise.store.events.campaign_pb2 import Displayed, Slot


def build_display(
    campaign: Campaign,
    pool: Pool,
    request: DisplayRequest,
    drawn: Sequence[Pick],
    audits: Sequence[Pick] = (),
    unfinished: Sequence[Pick] = (),
    holdout: float = 0.0,
    ahead: Sequence[Displayed] = (),
) -> Displayed:
    """Takes picks in their order, and passes over those that are no longer open or affordable.

    Call it under the campaign's lock. `ahead` are displays that the state does not have yet.
    """
    state, settings = campaign.state, campaign.state.settings
    budget = Budget.after_leases(campaign, ahead)
    size, cost_left = budget.items(request.most_items), budget.cost_left(request.max_cost)
    rows = np.array([pick.row for pick in (*unfinished, *audits, *drawn)], np.int64)
    places = Eligibility(campaign, [request.annotator], ahead).places(rows)
    places_of = dict(
        zip(rows.tolist(), (places * pool.state.alive.values[rows]).tolist(), strict=True)
    )
    cost_of = dict(zip(rows.tolist(), campaign.costs(pool, rows).tolist(), strict=True))
    first_slot = state.tallies.slots + sum(not s.repeat for other in ahead for s in other.slots)
    display = Displayed(annotator=request.annotator)

    def add_one(picks: Iterator[Pick], audit: bool = False) -> bool:
        for pick in picks if len(display.slots) < size else ():
            if places_of[pick.row] and display.cost + cost_of[pick.row] <= cost_left:
                display.cost += cost_of[pick.row]
                display.slots.add(
                    row=pick.row,
                    contributions=pick.contributions,
                    signs=pick.signs,
                    variance_removed=pick.variance_removed,
                    **pick.forecast._asdict(),
                    audit=audit,
                    cost=cost_of[pick.row],
                    repeat=places_of[pick.row] < settings.labels_per_item
                    or pick.row in state.requeued,
                    known_classes=len(state.answers.labels.names),
                )
                places_of[pick.row] = 0
                return True
        return False

    begun, random, chosen = iter(unfinished), iter(audits), iter([*drawn, *audits])
    while add_one(begun):
        pass
    # Slot by slot, since under a limit on cost the display's size is not known beforehand.
    for position in itertools.count(first_slot):
        is_audit = due(settings.audit_share, position, 1) and add_one(random, audit=True)
        if not (is_audit or add_one(chosen)):
            break
    if display.slots:
        _hold_out([s for s in display.slots if not s.repeat], holdout, settings.seed, first_slot)
        display.number = state.tallies.displays + sum(bool(other.slots) for other in ahead) + 1
        display.expires_at = campaign.now + request.lease_seconds
        display.cost += settings.display_cost
    return display


def _hold_out(slots: Sequence[Slot], share: float, seed: int, first_slot: int) -> None:
    if count := due(share, first_slot, len(slots)):
        rng = np.random.default_rng([seed, first_slot])
        for index in rng.choice(len(slots), count, replace=False).tolist():
            slots[index].holdout = True
