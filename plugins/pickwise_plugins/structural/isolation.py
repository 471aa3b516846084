import numpy as np

from pickwise.terms import EVERY_TASK, Context, Family, Floats, Items, Term, squared_norms

NEIGHBOURHOOD = 0.01  # of a large pool
FADE = 8  # for each standard deviation of distance beyond that
FAR_OUT_RARITY = 3  # strays get this many times the share of the top scores


class Density(Term):
    """Closeness to the item's neighbours."""

    name = "density"
    tasks = EVERY_TASK
    family = Family.STRUCTURAL
    static = True

    def score(self, items: Items, context: Context) -> Floats:
        return -items.spacing


class Isolation(Term):
    """Lying off the pool's main axes and being few items' neighbour, or lying far out along one."""

    name = "isolation"
    tasks = EVERY_TASK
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
        off_axes = items.squared_norms - squared_norms(along)
        far_out = (np.abs(along) / spread).max(axis=1)
        return np.array([off_axes, -self._listings(items, context), far_out])

    def _listings(self, items: Items, context: Context) -> Floats:
        """How many cells have the item as a neighbour. In a large pool, near misses count too."""
        if context.cells_are_items:
            counts = np.bincount(context.cell_neighbours.ravel(), minlength=len(context.cells))
            return counts[items.cell].astype("f4")
        cells = context.cells.vectors

        def neighbourhoods() -> tuple[Floats, Floats]:
            distances = context.sample.squared_distances(cells)
            radius = np.quantile(distances, NEIGHBOURHOOD, axis=0).astype("f4")
            return radius, FADE / (distances.std(axis=0) + 1e-9)

        radius, fade = context.pool_memo((self, "neighbourhoods"), neighbourhoods)
        listings = np.empty(len(items), "f4")
        for start in range(0, len(items), 512):
            near = items[start : start + 512].squared_distances(cells)
            near -= radius
            near *= -fade
            listings[start : start + 512] = np.exp(near.clip(-60, 0, out=near), out=near).sum(1)
        return listings

    def _main_axes(self, sample: Items) -> tuple[Floats, Floats]:
        """By a randomised SVD, since a full one is slow in many dimensions."""
        from sklearn.utils.extmath import randomized_svd  # slow to import, and seldom needed

        vectors = sample.vectors
        count = max(min(self.axes, vectors.shape[1] // 2), 1)
        axes = randomized_svd(vectors, count, n_oversamples=2 * count, n_iter=5, random_state=0)[2]
        return axes, (vectors @ axes.T).std(axis=0) + 1e-6
