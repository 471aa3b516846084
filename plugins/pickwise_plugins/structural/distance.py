import numpy as np

from pickwise.terms import EVERY_TASK, Context, Family, Floats, Items, Need, Scale, Scope, Term


def _nearest(items: Items, points: Floats) -> Floats:
    parts = np.array_split(points, -(-len(points) // 256))
    return np.min([items.squared_distances(part).min(axis=1) for part in parts], axis=0)


class Distance(Term):
    """Distance to the nearest labelled item."""

    name = "distance"
    tasks = EVERY_TASK
    family = Family.STRUCTURAL
    needs = (Need.LABELS,)
    scope = Scope.CELL

    def score(self, items: Items, context: Context) -> Floats:
        return _nearest(items, context.labelled_items.vectors)


class Similarity(Term):
    """Closeness to the nearest of a request's examples."""

    name = "similarity"
    tasks = EVERY_TASK
    family = Family.STRUCTURAL
    needs = (Need.EXAMPLES,)
    scale = Scale.LOG

    def score(self, items: Items, context: Context) -> Floats:
        assert context.examples is not None
        return -_nearest(items, context.examples)

    def score_ceiling(self, context: Context) -> float:
        return 0
