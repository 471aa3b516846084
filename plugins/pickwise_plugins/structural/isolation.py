import numpy as np
from scipy.linalg import svd

from pickwise.terms import Context, Family, Floats, Items, Term, squared_norms

FAR_OUT_RARITY = 3  # strays get this many times the share of the top scores


class Density(Term):
    """Closeness to the item's neighbours."""

    name = "density"
    family = Family.STRUCTURAL
    static = True

    def score(self, items: Items, context: Context) -> Floats:
        return -items.spacing


class Isolation(Term):
    """Lying off the pool's main axes and being few items' neighbour, or lying far out along one."""

    name = "isolation"
    family = Family.STRUCTURAL
    static = True
    axes: int = 10

    def score(self, items: Items, context: Context) -> Floats:
        sample = context.pool_memo(self, lambda: np.sort(self._signs(context.sample, context)))
        pairs = zip(sample, self._signs(items, context), strict=True)
        off, lonely, far_out = ((np.searchsorted(a, b) + 1) / (len(a) + 1) for a, b in pairs)
        stray = off * lonely * (1 - np.log(off * lonely))  # the quantile of a product of two
        # A tight group far from the rest makes an axis of its own, and its items are not strays.
        return np.maximum(stray, far_out**FAR_OUT_RARITY)  # type: ignore[no-any-return]

    def _signs(self, items: Items, context: Context) -> Floats:
        axes, spread = context.pool_memo((self, "axes"), lambda: self._main_axes(context.sample))
        along = items.project(axes)
        lonely = items.spacing
        if context.cells_are_items:
            listings = np.bincount(context.cell_neighbours.ravel(), minlength=len(context.cells))
            lonely = -listings[items.cell].astype("f4")
        off_axes = items.squared_norms - squared_norms(along)
        return np.array([off_axes, lonely, (np.abs(along) / spread).max(axis=1)])

    def _main_axes(self, sample: Items) -> tuple[Floats, Floats]:
        """By subspace iteration, since a full decomposition is slow in many dimensions."""
        vectors = sample.vectors
        count = max(min(self.axes, vectors.shape[1] // 2), 1)
        basis = np.random.default_rng(0).standard_normal((vectors.shape[1], 3 * count), "f4")
        for _ in range(6):
            basis = svd(vectors.T @ (vectors @ basis), full_matrices=False)[0]
        return basis[:, :count].T, (vectors @ basis[:, :count]).std(axis=0) + 1e-6
