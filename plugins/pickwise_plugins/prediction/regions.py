"""Terms on the boxes, masks or spans that the platform's model predicts."""

import numpy as np

from pickwise.terms import Context, Family, Floats, Items, Need, Scale, Term
from pickwise_plugins.prediction.tags import doubt, rarities

_NOTHING_FOUND = 0.1  # a model that finds nothing may have missed something


class _OfRegions(Term):
    family = Family.PREDICTION
    tasks = ("regions",)
    needs = (Need.REGIONS,)
    scale = Scale.USABILITY

    def measure(self, items: Items, context: Context) -> Floats:
        raise NotImplementedError

    def score(self, items: Items, context: Context) -> Floats:
        """An item that the model has not looked at is taken to be like those that it has."""

        def usual() -> float:
            seen = self.measure(context.sample, context)[context.sample.regions.sent]
            return float(seen.mean()) if len(seen) else 0.5

        sent = items.regions.sent
        found = self.measure(items, context)
        return found if sent.all() else np.where(sent, found, context.memo(self, usual))


class RegionDoubt(_OfRegions):
    """The doubt of the predicted regions, with more weight on the rare classes."""

    name = "region-doubt"
    average: bool = False  # in place of their sum
    rarity: float = 0.5  # the power of a class's rarity; at 0 all weigh the same

    def __post_init__(self) -> None:
        if not 0 <= self.rarity <= 4:
            raise ValueError("rarity must be from 0 to 4")

    def measure(self, items: Items, context: Context) -> Floats:
        regions, weights = items.regions, rarities(context, self.rarity)
        total = regions.sums(doubt(regions.confidences) * weights[regions.classes])
        return _NOTHING_FOUND + total / (np.maximum(regions.sums(), 1) if self.average else 1)


class RegionCost(_OfRegions):
    """Having few regions to draw."""

    name = "region-cost"

    def measure(self, items: Items, context: Context) -> Floats:
        return 1 / (1 + items.regions.sums(items.regions.confidences))
