"""How useful the items of a stream are, compared with other unlabelled items."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pickwise.arrays import Array, Floats, Ints
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.situation import Situation
from pickwise.pool.cache import CACHE
from pickwise.pool.upload import Batch
from pickwise.selection.shortlist import Pick, likeliest
from pickwise.store.events.campaign_pb2 import Displayed
from pickwise.terms import Context, Items
from pickwise.threads import Checkpoint

_LEAST_POOL = 10  # a smaller pool has no geometry to speak of, so usefulness is random
_LEAST_UNLABELLED = 100
# A stream has no draw to spread its picks, and doubt alone never finds a new class. So under
# the draws that explore, this share of the most useful items are the farthest from any label.
EXPLORING = {"coverage": 0.5, "farthest": 1.0}
_MOST_KNOWN = 1024
_MOST_USUAL = 1024


@dataclass(frozen=True)
class Arrivals:
    usefulness: Floats  # a quantile
    contributions: Floats  # a row for each item
    about: Displayed = field(default_factory=Displayed)  # the terms and their weights
    scored: tuple[Items, Context] | None = None

    def picks(self, asked: Ints, rows: Ints) -> list[Pick]:
        beliefs: Sequence[dict[str, float]] = [{}] * len(asked)
        if self.scored is not None:
            beliefs = likeliest(self.scored[0][asked], self.scored[1])
        columns = rows.tolist(), self.contributions[asked].tolist(), beliefs
        return [Pick(*fields, signs={}) for fields in zip(*columns, strict=True)]


def share_below(values: Floats, usual: Floats, rng: np.random.Generator) -> Floats:
    """Ties fall at random."""
    ordered = np.sort(usual)
    below, up_to = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    return np.asarray(rng.uniform(below, up_to) / max(len(ordered), 1), "f4")


def assess(
    campaign: Campaign, batch: Batch, rng: np.random.Generator, checkpoint: Checkpoint
) -> Arrivals:
    situation, count = Situation.of(campaign, checkpoint), len(batch.ids)
    recent = _recent(campaign, batch)
    if situation is None or situation.pool.state.size < _LEAST_POOL or not count:
        return Arrivals(rng.random(count, "f4"), np.empty((count, 0)))
    strategy, view = campaign.state.settings.definition, situation.view
    assessment, weights = situation.assessment(strategy), situation.weights()
    context = assessment.context

    def attribute(name: str, rows: Ints) -> Array:
        given = batch.attributes
        return given[name] if name in given else view.attributes.take(name, rows)

    with campaign.journal.lock:
        leased = np.array(campaign.state.leases.rows(campaign.now), np.int64)
    known = np.concatenate([situation.consensus.rows, leased[leased < len(view.alive)]])
    # The head is sure of its own labels, so beside those every arrival would look useful.
    unlabelled = np.flatnonzero(~np.isin(context.sample.rows, known))
    if len(unlabelled) >= _LEAST_UNLABELLED:
        usual = context.sample[unlabelled[:: len(unlabelled) // _MOST_USUAL + 1]]
    else:
        usual = context.items(view.place(recent))
    items = context.items(view.place(batch.vectors), attribute)
    contributions, theirs = assessment.despite_failures(
        lambda: [assessment.contributions(weights, some) for some in (items, usual)]
    )
    usefulness = share_below(contributions.sum(axis=0), theirs.sum(axis=0), rng)
    if len(known) and (share := EXPLORING.get(strategy.draw, 0)):
        points = context.read(known[-_MOST_KNOWN:]).vectors
        own, others = (some.squared_distances(points).min(axis=1) for some in (items, usual))
        # The powers keep the result a quantile, if the two are independent.
        by_terms = usefulness ** (1 / (1 - share)) if share < 1 else 0
        usefulness = np.maximum(by_terms, share_below(own, others, rng) ** (1 / share))
    about = Displayed(
        terms=[scorer.term.name for scorer, _ in assessment.weighted(weights)],
        weights=weights,
        abstained=assessment.abstained,
        failed=assessment.failed,
    )
    return Arrivals(usefulness, contributions.T, about, (items, context))


def _recent(campaign: Campaign, batch: Batch) -> Floats:
    """The vectors of the latest arrivals, these included. They are held in memory only."""
    new = batch.vectors[:: len(batch.ids) // _MOST_USUAL + 1]

    def renew(old: Floats | None) -> Floats:
        return np.vstack([new] if old is None else [old, new])[-_MOST_USUAL:]

    return CACHE.update((campaign.entry.uid, "arrivals"), renew)
