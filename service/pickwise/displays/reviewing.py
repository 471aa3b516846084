"""A review display: the disputed and the doubtful items, the worst first, under a lease."""

from collections.abc import Sequence

import numpy as np

from pickwise.arrays import Bools, Ints, are_in
from pickwise.campaign.answers import Outcome
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.view import CampaignView
from pickwise.displays.demand import allowed_rows
from pickwise.displays.doubts import recent_suspects, suspects_besides
from pickwise.displays.request import DisplayRequest, ShortReason
from pickwise.store.events.campaign_pb2 import CampaignEvent, Displayed, Slot
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.results import Suspect

_SPARE = 1000  # suspects beyond the display's size, for the disputed items and for lost races


def select_review(campaign: Campaign, request: DisplayRequest) -> Displayed:
    """No lock is held while it ranks. Items that others take meanwhile give way to the next."""
    campaign.journal.refresh()
    view = CampaignView.of(campaign, request.check_cancelled)
    if view is None:
        campaign.pool().rows_or_reclaimed(request.within or ())  # unknown ids
        return Displayed(short_reason=ShortReason.POOL_EXHAUSTED)
    ranked, suspects = _candidates(view, request)

    def decide() -> CampaignEvent | None:
        if request.is_cancelled:
            return None
        is_present = view.pool.state.alive.values[ranked]
        wanted = ranked[is_present & _needs_review(campaign, request.annotator, ranked)]
        free = wanted[~are_in(wanted, _under_review(campaign))]
        slots = [_slot(row, suspects.get(row)) for row in free[: request.size].tolist()]
        display = Displayed(annotator=request.annotator, slots=slots, review=True)
        if slots:
            display.number = campaign.state.tallies.displays + 1
            display.expires_at = campaign.now + request.lease_seconds
        if len(slots) < request.size:
            is_leased = len(free) < len(wanted)
            display.short_reason = (
                ShortReason.ITEMS_LEASED if is_leased else ShortReason.POOL_EXHAUSTED
            )
        return CampaignEvent(displayed=display)

    event = campaign.commit(request.key, decide)
    return event.displayed if event else Displayed()


def _candidates(view: CampaignView, request: DisplayRequest) -> tuple[Ints, dict[int, Suspect]]:
    """The worst first. The model is fitted again, unless what it found lately fills the display."""
    campaign, labels = view.campaign, view.consensus
    allowed = allowed_rows(view, request).has(labels.rows)
    with campaign.journal.lock:
        allowed &= _needs_review(campaign, request.annotator, labels.rows)
        leased = _under_review(campaign)
    found = recent_suspects(view)
    if (
        found is None
        or np.sum(~are_in(_worst_first(labels, allowed, found), leased)) < request.size
    ):
        found = suspects_besides(view, request.size + len(leased), labels.rows[~allowed], _SPARE)
    return _worst_first(labels, allowed, found), {suspect.row: suspect for suspect in found}


def _needs_review(campaign: Campaign, reviewer: str, rows: Ints) -> Bools:
    """A reviewer may judge an item that they voted on, but not one that they have skipped."""
    answers = campaign.state.answers
    records, theirs = answers.records, answers.annotators.numbers.get(reviewer, -1)
    skipped = records["row"][
        (records["annotator"] == theirs) & (records["outcome"] == Outcome.SKIP)
    ]
    closed = [*answers.finals, *answers.unavailable, *skipped.tolist()]
    return (answers.votes_on_each(rows) > 0) & ~are_in(rows, closed)


def _under_review(campaign: Campaign) -> list[int]:
    leases = campaign.state.leases.live(campaign.now)
    return [row for lease in leases if lease.review for row in lease.costs]


def _worst_first(labels: Consensus, allowed: Bools, suspects: Sequence[Suspect]) -> Ints:
    """Level votes, then other disagreements, then the labels that only the model doubts."""
    doubts = {suspect.row: suspect.doubt for suspect in suspects}
    at = np.flatnonzero(allowed & ((labels.dissent > 0) | are_in(labels.rows, list(doubts))))
    rows, dissent = labels.rows[at], labels.dissent[at]
    severity = dissent + np.array([doubts.get(row, 0.0) for row in rows.tolist()])
    return rows[np.lexsort((-severity, dissent == 0, ~labels.disputed[at]))]


def _slot(row: int, suspect: Suspect | None) -> Slot:
    if suspect is None:
        return Slot(row=row, repeat=True)
    return Slot(row=row, repeat=True, suggested=suspect.suggested, doubt=suspect.doubt)
