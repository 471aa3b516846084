"""Terms on the attributes `x` and `y`, taken as coordinates on a plane."""

from collections.abc import Collection

import numpy as np
from scipy.spatial import KDTree

from pickwise.terms import EVERY_TASK, Context, Family, Floats, Items, Scale, Scope, Term


def _positions(items: Items) -> Floats:
    return np.column_stack([items.attribute("x"), items.attribute("y")]).astype("f8")


def _distances_from(items: Items, pick: int) -> Floats:
    positions = _positions(items)
    return np.hypot(*(positions - positions[pick]).T)  # type: ignore[no-any-return]


class _Positional(Term):
    family = Family.SPATIAL
    tasks = EVERY_TASK
    scope = Scope.SHORTLIST
    scale = Scale.USABILITY

    def attributes(self) -> Collection[str]:
        return "x", "y"


class Travel(_Positional):
    """A short way from another item of the same display."""

    name = "travel"
    attracts = True
    distance: float = 0.0  # at which usability halves; by default a tenth of the typical one

    def __post_init__(self) -> None:
        if self.distance < 0:
            raise ValueError("distance must not be negative")

    def score(self, items: Items, context: Context) -> Floats:
        return np.ones(len(items))

    def beside(self, items: Items, pick: int) -> Floats:
        distances = _distances_from(items, pick)
        known = distances[distances > 0]
        half = self.distance or (np.median(known) / 10 if len(known) else 1)
        return np.asarray(np.nan_to_num(1 / (1 + (distances / half) ** 2)))


class Colocation(_Positional):
    """Not being within `radius` of an item that is labelled, leased or in the same display."""

    name = "colocation"
    radius: float = 1.0

    def __post_init__(self) -> None:
        if self.radius <= 0:
            raise ValueError("radius must be above 0")

    def _usability(self, distances: Floats) -> Floats:
        return np.asarray(np.nan_to_num(np.minimum(distances / self.radius, 1) ** 4, nan=1))

    def score(self, items: Items, context: Context) -> Floats:
        taken, positions = (
            np.column_stack([context.taken("x"), context.taken("y")]),
            _positions(items),
        )
        placed, distances = ~np.isnan(positions).any(axis=1), np.full(len(items), np.inf)
        distances[placed] = KDTree(taken[~np.isnan(taken).any(axis=1)]).query(positions[placed])[0]
        return self._usability(distances)

    def beside(self, items: Items, pick: int) -> Floats:
        return self._usability(_distances_from(items, pick))
