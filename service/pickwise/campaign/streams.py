"""Stream-based selection: ask about an arriving item, or dismiss it for good."""

from collections.abc import Sequence

import numpy as np

from pickwise import limits
from pickwise.arrays import Array, Bools, Floats, Ints
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.dealer import Dealer, Short
from pickwise.campaign.orders import Order
from pickwise.campaign.situation import Situation
from pickwise.errors import InvalidError
from pickwise.pool.upload import Batch
from pickwise.selection.shortlist import Pick
from pickwise.store.events.campaign_pb2 import CampaignEvent, Displayed
from pickwise.store.journal import NextCommit
from pickwise.terms.scoring import Quantiles

LEAST_POOL = 10  # with fewer items to compare with, everything counts as useful
_CATCH_UP = 0.05  # how far the bar drops for each item that the rate is behind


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
    about = Displayed()
    usefulness, contributions = _usefulness(campaign, batch, order, about)
    pool = campaign.pool()
    with campaign.journal.lock:
        state, labels_left = campaign.state, Dealer(campaign, pool).labels_left
        credit, past = state.tallies.stream_credit, np.array(state.stream)
        rng = np.random.default_rng([state.settings.seed, campaign.journal.offset])
    if rate is None:
        wanted = np.flatnonzero(usefulness >= (threshold or 0))
    else:
        is_wanted, credit = _at_rate(usefulness, past, rate, credit, rng)
        wanted = np.flatnonzero(is_wanted)
    asked = wanted[: int(max(min(labels_left, len(wanted)), 0))]
    pool.add(batch[asked])
    rows = pool.rows([batch.ids[index] for index in asked])
    picks = [
        Pick(int(row), contributions[:, i].tolist(), {}, {})
        for row, i in zip(rows, asked, strict=True)
    ]

    def decide(ahead: Sequence[CampaignEvent]) -> CampaignEvent:
        if ahead:
            raise NextCommit
        dealer = Dealer(campaign, pool)
        display = dealer.deal(order, len(picks), drawn=picks)
        if len(display.slots) < len(wanted):
            is_broke = dealer.labels_left <= 0 or dealer.purse(order) < campaign.costs(
                pool, rows
            ).max(initial=0)
            display.short_reason = Short.BUDGET_EXHAUSTED if is_broke else Short.POOL_EXHAUSTED
        display.MergeFrom(about)
        display.usefulness.extend(usefulness.tolist())
        display.credit = credit
        return CampaignEvent(displayed=display)

    event = campaign.commit(order.key, decide)
    assert event is not None
    return event.displayed


def _usefulness(
    campaign: Campaign, batch: Batch, order: Order, about: Displayed
) -> tuple[Floats, Floats]:
    """Each item's quantile among the pool's, and its contributions. Fills in `about`."""
    situation, count = Situation.of(campaign, order.checkpoint), len(batch.ids)
    if situation is None or situation.pool.state.size < LEAST_POOL:
        return np.ones(count, "f4"), np.empty((0, count))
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
    about.terms.extend(scorer.term.name for scorer, _ in assessment.weighted(weights))
    about.weights.update(weights)
    about.abstained.update(assessment.abstained)
    about.failed.update(assessment.failed)
    return np.exp(Quantiles.of(usual.sum(axis=0))(contributions.sum(axis=0))), contributions


def _at_rate(
    usefulness: Floats, past: Floats, rate: float, credit: float, rng: np.random.Generator
) -> tuple[Bools, float]:
    """Asks about the top of the recent stream, moving the bar to stay at the rate."""
    recent = np.sort(np.concatenate([past, usefulness]))
    below, up_to = (np.searchsorted(recent, usefulness, side) for side in ("left", "right"))
    ranks = rng.uniform(below, up_to) / max(len(recent), 1)  # ties fall at random
    wanted = np.zeros(len(ranks), bool)
    for index, rank in enumerate(ranks.tolist()):
        wanted[index] = rank >= 1 - rate * (1 + _CATCH_UP * credit)
        credit += rate - float(wanted[index])
    return wanted, credit
