import numpy as np

from pickwise.terms import EVERY_TASK, Context, Family, Floats, Items, Scale, Term, groups


class Representativity(Term):
    """Closeness to the centre of the item's cluster (the display paper's first term)."""

    name = "representativity"
    family = Family.STRUCTURAL
    tasks = EVERY_TASK
    scale = Scale.LOG
    static = True

    def score(self, items: Items, context: Context) -> Floats:
        distances = np.empty(len(items), "f4")
        for cluster, members in groups(items.cluster):
            distances[members] = items[members].squared_distances(context.centroids[[cluster]])[
                :, 0
            ]
        return -distances

    def score_ceiling(self, context: Context) -> float:
        return 0
