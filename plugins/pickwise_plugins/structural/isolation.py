import numpy as np
from scipy.linalg import svd

from pickwise.terms import Context, Family, Floats, Items, Term, squared_norms


class Density(Term):
    """Closeness to the item's neighbours."""

    name = "density"
    family = Family.STRUCTURAL
    static = True

    def score(self, items: Items, context: Context) -> Floats:
        return -items.spacing


class Isolation(Term):
    """Lying off the pool's main axes, and being few other items' neighbour."""

    name = "isolation"
    family = Family.STRUCTURAL
    static = True
    axes: int = 10

    def score(self, items: Items, context: Context) -> Floats:
        sample = context.pool_memo(self, lambda: np.sort(self._signs(context.sample, context)))
        below = [
            np.searchsorted(*pair) for pair in zip(sample, self._signs(items, context), strict=True)
        ]
        return np.log(np.add(below, 1.0)).sum(axis=0)  # type: ignore[no-any-return]

    def _signs(self, items: Items, context: Context) -> Floats:
        axes = context.pool_memo((self, "axes"), lambda: self._main_axes(context.sample.vectors))
        off_axes = items.squared_norms - squared_norms(items.project(axes))
        if not context.cells_are_items:
            return np.array([off_axes, items.spacing])
        listings = np.bincount(context.cell_neighbours.ravel(), minlength=len(context.cells))
        return np.array([off_axes, -listings[items.cell]])

    def _main_axes(self, vectors: Floats) -> Floats:
        """By subspace iteration, since a full decomposition is slow in many dimensions."""
        count = max(min(self.axes, vectors.shape[1] // 2), 1)
        basis = np.random.default_rng(0).standard_normal((vectors.shape[1], 3 * count), "f4")
        for _ in range(6):
            basis = svd(vectors.T @ (vectors @ basis), full_matrices=False)[0]
        return basis[:, :count].T
