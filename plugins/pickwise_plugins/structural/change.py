"""Where the data's density or dimension changes, its class often does too (section 4.1)."""

import numpy as np

from pickwise.terms import Context, Family, Floats, Items, Scope, Term


class _Change(Term):
    """How much some local measure varies among a cell's neighbours."""

    family = Family.STRUCTURAL
    scope = Scope.CELL
    static = True
    neighbours: int = 20

    def __post_init__(self) -> None:
        if not 2 <= self.neighbours <= 40:
            raise ValueError("neighbours must be from 2 to 40")

    def measure(self, log_gaps: Floats) -> Floats:
        raise NotImplementedError

    def score(self, items: Items, context: Context) -> Floats:
        gaps = context.cell_gaps[:, 1 : self.neighbours + 1]
        if gaps.shape[1] < 2:
            return np.zeros(len(items))
        local = self.measure(np.log(gaps + 1e-12))
        around = local[context.cell_neighbours[items.cell, : self.neighbours + 1]]
        return around.std(axis=1)  # type: ignore[no-any-return]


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
        return -np.log(inverse_dimension + 1e-3)  # type: ignore[no-any-return]
