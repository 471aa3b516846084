"""Stream-based selection: ask about an arriving item, or dismiss it for good."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pickwise import limits
from pickwise.arrays import Array, Bools, Floats, Ints
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.dealer import Dealer, Short
from pickwise.campaign.orders import Order
from pickwise.campaign.situation import Situation
from pickwise.errors import InvalidError
from pickwise.pool.attributes import COST
from pickwise.pool.upload import Batch
from pickwise.selection.shortlist import Pick, likeliest
from pickwise.store.events.campaign_pb2 import CampaignEvent, Displayed
from pickwise.store.journal import NextCommit
from pickwise.terms import Context, Items
from pickwise.terms.scoring import Quantiles

LEAST_POOL = 10  # with fewer items to compare with, everything counts as useful
_CATCH_UP = 5.0  # for each so many items that the rate is behind, twice as many may pass
_WINDOW = 10  # arrivals are ranked among a stretch of the stream that should yield so many


@dataclass(frozen=True)
class _Arrivals:
    usefulness: Floats  # each item's quantile among the pool's
    contributions: Floats  # a row for each item
    about: Displayed = field(default_factory=Displayed)  # the terms and their weights
    scored: tuple[Items, Context] | None = None

    def picks(self, asked: Ints, rows: Ints) -> list[Pick]:
        beliefs: Sequence[dict[str, float]] = [{}] * len(asked)
        if self.scored is not None:
            beliefs = likeliest(self.scored[0][asked], self.scored[1])
        columns = rows.tolist(), self.contributions[asked].tolist(), beliefs
        return [Pick(*fields, signs={}) for fields in zip(*columns, strict=True)]


def triage(
    campaign: Campaign,
    batch: Batch,
    order: Order,
    *,
    threshold: float | None = None,
    rate: float | None = None,
) -> Displayed:
    if (threshold is None) == (rate is None):
        raise InvalidError("give either threshold or rate")
    limits.SHARE.check("threshold" if rate is None else "rate", threshold or rate or 0)
    if repeated := campaign.repeated(order.key):
        return repeated.displayed
    pool = campaign.pool()
    pool.state.attributes.check(batch.attributes)
    arrivals = _assess(campaign, batch, order)
    usefulness = arrivals.usefulness
    with campaign.journal.lock:
        state, dealer = campaign.state, Dealer(campaign, pool)
        credit, past = state.tallies.stream_credit, np.array(state.stream)
        rng = np.random.default_rng([state.settings.seed, campaign.journal.offset])
    if rate is None:
        wanted = np.flatnonzero(usefulness >= (threshold or 0))
    else:
        wanted = np.flatnonzero(_at_rate(usefulness, past, rate, credit, rng))
    earned = 0.0 if rate is None else rate * len(usefulness) - len(wanted)
    costs = batch.attributes.get(COST, np.full(len(usefulness), np.nan))[wanted]
    asked = wanted[dealer.within_budget(np.nan_to_num(costs, nan=state.settings.item_cost))]
    pool.add(batch[asked])
    rows = pool.rows([batch.ids[index] for index in asked])
    picks = arrivals.picks(asked, rows)

    def decide(ahead: Sequence[CampaignEvent]) -> CampaignEvent:
        if ahead:
            raise NextCommit
        dealer = Dealer(campaign, pool)
        display = dealer.deal(order, len(picks), drawn=picks)
        if len(display.slots) < len(wanted):
            dearest = campaign.costs(pool, rows).max(initial=0)
            is_broke = len(asked) < len(wanted) or not dealer.affords(dearest)
            display.short_reason = Short.BUDGET_EXHAUSTED if is_broke else Short.POOL_EXHAUSTED
        display.MergeFrom(arrivals.about)
        display.usefulness.extend(usefulness.tolist())
        display.credit = campaign.state.tallies.stream_credit + earned
        return CampaignEvent(displayed=display)

    event = campaign.commit(order.key, decide)
    assert event is not None
    return event.displayed


def _assess(campaign: Campaign, batch: Batch, order: Order) -> _Arrivals:
    situation, count = Situation.of(campaign, order.checkpoint), len(batch.ids)
    if situation is None or situation.pool.state.size < LEAST_POOL:
        return _Arrivals(np.ones(count, "f4"), np.empty((count, 0)))
    strategy, attributes = campaign.state.settings.definition, situation.view.attributes
    assessment = situation.assessment(strategy)
    weights = situation.weights()

    def attribute(name: str, rows: Ints) -> Array:
        return batch.attributes[name] if name in batch.attributes else attributes.take(name, rows)

    items = assessment.context.items(situation.view.place(batch.vectors), attribute)
    contributions, usual = assessment.despite_failures(
        lambda: [
            assessment.contributions(weights, some) for some in (items, assessment.context.sample)
        ]
    )
    about = Displayed(
        terms=[scorer.term.name for scorer, _ in assessment.weighted(weights)],
        weights=weights,
        abstained=assessment.abstained,
        failed=assessment.failed,
    )
    usefulness = np.exp(Quantiles.of(usual.sum(axis=0))(contributions.sum(axis=0)))
    return _Arrivals(usefulness, contributions.T, about, (items, assessment.context))


def _at_rate(
    usefulness: Floats, past: Floats, rate: float, credit: float, rng: np.random.Generator
) -> Bools:
    """Asks about the top of the recent stream, moving the bar to stay at the rate."""
    lacking = min(_WINDOW / rate - len(usefulness), len(past)) if rate else 0
    recent = np.sort(np.concatenate([past[len(past) - int(max(lacking, 0)) :], usefulness]))
    below, up_to = (np.searchsorted(recent, usefulness, side) for side in ("left", "right"))
    ranks = rng.uniform(below, up_to) / max(len(recent), 1)  # ties fall at random
    wanted = np.zeros(len(ranks), bool)
    for index, rank in enumerate(ranks.tolist()):
        wanted[index] = rate == 1 or 1 - rank < rate * 2 ** min(credit / _CATCH_UP, 60)
        credit += rate - float(wanted[index])
    return wanted
