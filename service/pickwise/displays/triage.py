"""Stream-based selection: ask about an arriving item, or dismiss it for good."""

from dataclasses import replace

import numpy as np

from pickwise import limits
from pickwise.arrays import Bools, Floats
from pickwise.campaign.campaign import Campaign
from pickwise.displays.arrivals import assess, share_below
from pickwise.displays.budget import Budget
from pickwise.displays.building import build_display
from pickwise.displays.request import DisplayRequest, ShortReason
from pickwise.errors import InvalidError
from pickwise.pool.attributes import COST, Attributes
from pickwise.pool.columns import has_value, is_text
from pickwise.pool.upload import Batch
from pickwise.store.events.campaign_pb2 import CampaignEvent, Displayed

_CATCH_UP = 5.0  # for each so many items that the rate is behind, twice as many may pass
_WINDOW = 10  # arrivals are ranked among a stretch of the stream that should yield so many


def triage(
    campaign: Campaign,
    batch: Batch,
    request: DisplayRequest,
    *,
    threshold: float | None = None,
    rate: float | None = None,
) -> Displayed:
    if (threshold is None) == (rate is None):
        raise InvalidError("give either threshold or rate")
    limits.SHARE.check("threshold" if rate is None else "rate", threshold or rate or 0)
    limits.TRIAGE_SIZE.check("the number of ids", len(batch.ids))
    if repeated := campaign.answer_to(request.key):
        return repeated.displayed
    pool = campaign.pool()
    batch = _with_known_kinds(batch, pool.state.attributes)
    pool.state.attributes.check(batch.attributes)
    rng = np.random.default_rng([campaign.state.settings.seed, campaign.journal.offset])
    basis = campaign.basis
    arrivals = assess(campaign, batch, rng, request.check_cancelled)
    usefulness = arrivals.usefulness
    with campaign.journal.lock:
        state, budget = campaign.state, Budget.after_leases(campaign)
        credit, past = state.tallies.stream_credit, np.array(state.stream)
    if rate is None:
        wanted = np.flatnonzero(usefulness >= (threshold or 0))
    else:
        wanted = np.flatnonzero(_at_rate(usefulness, past, rate, credit, rng))
    earned = 0.0 if rate is None else rate * len(usefulness) - len(wanted)
    costs = batch.attributes.get(COST, np.full(len(usefulness), np.nan))[wanted]
    asked = wanted[budget.covers(np.nan_to_num(costs, nan=state.settings.item_cost))]
    limits.DISPLAY_SIZE.check("the number of items to ask about in this batch", len(asked))
    pool.add(batch[asked])
    rows = pool.rows([batch.ids[index] for index in asked])
    picks = arrivals.picks(asked, rows)

    def decide() -> CampaignEvent | None:
        if picks and campaign.basis != basis:
            return None
        display = build_display(campaign, pool, request, picks)
        if len(display.slots) < len(wanted):
            dearest = float(campaign.costs(pool, rows).max(initial=0))
            left = Budget.after_leases(campaign, [display])
            is_broke = len(asked) < len(wanted) or not left.affords(dearest)
            display.short_reason = (
                ShortReason.BUDGET_EXHAUSTED if is_broke else ShortReason.POOL_EXHAUSTED
            )
        display.MergeFrom(arrivals.about)
        display.usefulness.extend(usefulness.tolist())
        display.credit = campaign.state.tallies.stream_credit + earned
        return CampaignEvent(displayed=display)

    while (event := campaign.commit(request.key, decide)) is None:
        # The choice stands, but what it expects of the labels has old class names or old terms.
        basis = campaign.basis
        arrivals = assess(campaign, batch[asked], rng, request.check_cancelled)
        picks = arrivals.picks(np.arange(len(asked)), rows)
    return event.displayed


def _with_known_kinds(batch: Batch, known: Attributes) -> Batch:
    """A column without any value takes the kind that the pool has for it, or else is left out."""
    columns = {}
    for name, values in batch.attributes.items():
        if has_value(values).any():
            columns[name] = values
        elif name in known.names:
            like = known.take(name, np.empty(0, np.int64))
            columns[name] = np.full(len(values), "" if is_text(like) else np.nan, like.dtype)
    return replace(batch, attributes=columns)


def _at_rate(
    usefulness: Floats, past: Floats, rate: float, credit: float, rng: np.random.Generator
) -> Bools:
    """Asks about the top of the recent stream, moving the bar to stay at the rate."""
    lacking = min(_WINDOW / rate - len(usefulness), len(past)) if rate else 0
    recent = np.concatenate([past[len(past) - int(max(lacking, 0)) :], usefulness])
    ranks = share_below(usefulness, recent, rng)
    wanted = np.zeros(len(ranks), bool)
    for index, rank in enumerate(ranks.tolist()):
        wanted[index] = rate == 1 or 1 - rank < rate * 2 ** min(credit / _CATCH_UP, 60)
        credit += rate - float(wanted[index])
    return wanted
