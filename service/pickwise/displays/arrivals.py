"""How useful the items of a stream are, compared with other unlabelled items."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from pickwise.arrays import Array, Floats, Ints, are_in, blocks
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.view import CampaignView
from pickwise.displays.planning import DisplayPlan
from pickwise.pool.cache import CACHE
from pickwise.pool.columns import is_text
from pickwise.pool.upload import Batch
from pickwise.selection.forecasts import Forecast, forecasts
from pickwise.selection.shortlist import Pick
from pickwise.store.events.campaign_pb2 import Displayed
from pickwise.terms import Context, Items
from pickwise.threads import CancelCheck

_LEAST_POOL = 10  # a smaller pool has no geometry to speak of, so usefulness is random
_LEAST_UNLABELLED = 100
_MOST_KNOWN = 1024
_MOST_USUAL = 1024
_AT_ONCE = 4096  # arrivals, each with a number for every class and every known item


@dataclass(frozen=True)
class Arrivals:
    usefulness: Floats  # a quantile
    contributions: Floats  # a row for each item
    about: Displayed = field(default_factory=Displayed)  # the terms and their weights
    scored: tuple[Items, Context] | None = None

    def picks(self, asked: Ints, rows: Ints) -> list[Pick]:
        beliefs = [Forecast()] * len(asked)
        if self.scored is not None:
            beliefs = forecasts(self.scored[0][asked], self.scored[1])
        columns = rows.tolist(), self.contributions[asked].tolist(), beliefs
        return [Pick(*fields, signs={}) for fields in zip(*columns, strict=True)]


def share_below(values: Floats, usual: Floats, rng: np.random.Generator) -> Floats:
    """Ties fall at random."""
    ordered = np.sort(usual)
    below, up_to = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    return np.asarray(rng.uniform(below, up_to) / max(len(ordered), 1), "f4")


def assess(
    campaign: Campaign, batch: Batch, rng: np.random.Generator, check_cancelled: CancelCheck
) -> Arrivals:
    view, count = CampaignView.of(campaign, check_cancelled), len(batch.ids)
    recent = _recent(campaign, batch, campaign.pool().state.attributes.names)
    if view is None or view.pool.state.size < _LEAST_POOL or not count:
        return Arrivals(rng.random(count, "f4"), np.empty((count, 0)))
    strategy = campaign.state.settings.definition
    term_set, weights = view.term_set(strategy), view.weights()
    context = term_set.context

    leased = campaign.leased_rows()
    known = np.concatenate([view.consensus.rows, leased[leased < len(view.items.alive)]])
    # The head is sure of its own labels, so beside those every arrival would look useful.
    unlabelled = np.flatnonzero(~are_in(context.sample.rows, known))
    if len(unlabelled) >= _LEAST_UNLABELLED:
        usual = context.sample[unlabelled[:: len(unlabelled) // _MOST_USUAL + 1]]
    else:
        usual = context.arrivals(recent.vectors, recent.attributes)
    items = context.arrivals(batch.vectors, batch.attributes)

    def parts() -> Iterator[Items]:
        return chain([usual], (items[part] for part in blocks(count, _AT_ONCE)))

    theirs, *ours = term_set.despite_failures(
        lambda: [term_set.contributions(weights, some) for some in parts()]
    )
    contributions = np.hstack(ours)
    usefulness = share_below(contributions.sum(axis=0), theirs.sum(axis=0), rng)
    if len(known) and (share := campaign.toolkit.draw(strategy).stream_exploration):
        points = context.read(known[-_MOST_KNOWN:]).vectors
        others, *own = (some.squared_distances(points).min(axis=1) for some in parts())
        # The powers keep the result a quantile, if the two are independent.
        by_terms = usefulness ** (1 / (1 - share)) if share < 1 else 0
        by_distance = share_below(np.concatenate(own), others, rng) ** (1 / share)
        usefulness = np.maximum(by_terms, by_distance)
    about = DisplayPlan(term_set, weights).description()
    return Arrivals(usefulness, contributions.T, about, (items, context))


@dataclass(frozen=True)
class _Recent:
    vectors: Floats
    attributes: Mapping[str, Array]

    @property
    def nbytes(self) -> int:
        columns = self.attributes.values()
        texts = sum(sum(map(len, values)) for values in columns if is_text(values))
        return self.vectors.nbytes + sum(values.nbytes for values in columns) + texts

    def column(self, name: str, like: Array) -> Array:
        values = self.attributes.get(name)
        if values is not None and is_text(values) == is_text(like):
            return values
        return np.full(len(self.vectors), "" if is_text(like) else np.nan, like.dtype)

    def followed_by(self, new: _Recent) -> _Recent:
        attributes = {
            name: np.concatenate([self.column(name, like), new.column(name, like)])[-_MOST_USUAL:]
            for name, like in {**self.attributes, **new.attributes}.items()
        }
        return _Recent(np.vstack([self.vectors, new.vectors])[-_MOST_USUAL:], attributes)


def _recent(campaign: Campaign, batch: Batch, known: Collection[str]) -> _Recent:
    """The latest arrivals, these included, with the attributes that the pool knows.

    They are held in memory only.
    """
    some = slice(None, None, len(batch.ids) // _MOST_USUAL + 1)
    attributes = {name: values[some] for name, values in batch.attributes.items() if name in known}

    def renew(old: _Recent | None) -> _Recent:
        before = old or _Recent(batch.vectors[:0], {})
        return before.followed_by(_Recent(batch.vectors[some], attributes))

    return CACHE.update((campaign.entry.uid, "arrivals"), renew)
