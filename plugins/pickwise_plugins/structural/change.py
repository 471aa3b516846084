"""Where the data's density or dimension changes, its class often does too (section 4.1)."""

import numpy as np

from pickwise.terms import EVERY_TASK, Context, Family, Floats, Items, Scope, Term
from pickwise_plugins.neighbours import nearest


class _Change(Term):
    """How much some local measure varies among an item's neighbours."""

    family = Family.STRUCTURAL
    tasks = EVERY_TASK
    scope = Scope.CELL
    static = True
    neighbours: int = 20

    def __post_init__(self) -> None:
        if not 2 <= self.neighbours <= 40:
            raise ValueError("neighbours must be from 2 to 40")

    def measure(self, log_gaps: Floats) -> Floats:
        raise NotImplementedError

    def score(self, items: Items, context: Context) -> Floats:
        count = min(self.neighbours + 1, len(context.sample))
        if count < 3:
            return np.zeros(len(items))
        if context.cells_are_items:
            gaps, graph = context.cell_gaps[:, :count], context.cell_neighbours[:, :count]
            near = graph[items.cell]
        else:  # k-means spreads its cells more evenly than the items lie, which a sample does not
            gaps, graph = nearest(context.sample, context.sample.vectors, count)
            near = nearest(items, context.sample.vectors, count)[1]
        # One item's measure is noisy, so it is averaged with its neighbours'.
        local = self.measure(np.log(gaps[:, 1:] + 1e-12))[graph].mean(axis=1)
        return local[near].std(axis=1)


class DensityChange(_Change):
    """Change of density around the item."""

    name = "density-change"

    def measure(self, log_gaps: Floats) -> Floats:
        return log_gaps[:, -1]


class DimensionChange(_Change):
    """Change of local dimension around the item, by its maximum-likelihood estimate."""

    name = "dimension-change"

    def measure(self, log_gaps: Floats) -> Floats:
        inverse_dimension = (log_gaps[:, -1:] - log_gaps[:, :-1]).mean(axis=1) / 2
        return -np.log(inverse_dimension + 1e-3)
