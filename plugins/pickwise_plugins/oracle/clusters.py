"""What the labels say about the clusters (section 4.2)."""

import numpy as np

from pickwise.terms import (
    EVERY_TASK,
    Context,
    Family,
    Floats,
    Ints,
    Items,
    Need,
    Scale,
    Scope,
    Term,
    groups,
    squared_distances,
)

SETTLED = 0.02  # the usability of a region whose labels agree


class Unexplored(Term):
    """Being in a cluster that has no label yet."""

    name = "unexplored"
    tasks = EVERY_TASK
    family = Family.ORACLE
    needs = (Need.LABELS,)
    scope = Scope.CELL
    scale = Scale.USABILITY

    def score(self, items: Items, context: Context) -> Floats:
        return np.where(np.isin(items.cluster, context.labelled_items.cluster), SETTLED, 1.0)


class Impurity(Term):
    """Being in a cluster whose labels disagree. It is split, so its pure parts drop out."""

    name = "impurity"
    family = Family.ORACLE
    needs = (Need.TWO_CLASSES,)
    scope = Scope.CELL
    scale = Scale.USABILITY
    splits: int = 2

    def __post_init__(self) -> None:
        if not 0 <= self.splits <= 10:
            raise ValueError("splits must be from 0 to 10")

    def score(self, items: Items, context: Context) -> Floats:
        cells, labelled = context.cells, context.labelled_items
        usability = np.full(len(cells), SETTLED)

        def visit(members: Ints, evidence: Ints, splits: int, inherited: float) -> None:
            shares = np.bincount(context.labelled.classes[evidence]) / max(len(evidence), 1)
            gini = 1 - float(shares @ shares)
            # One label says little about a part, so it keeps some of its parent's impurity.
            impurity = (
                (len(evidence) * gini + inherited) / (len(evidence) + 1)
                if len(evidence)
                else inherited
            )
            usability[members] = SETTLED + impurity
            if len(evidence) and gini > 1e-9 and splits > 0 and len(members) > 1:
                side = np.zeros(len(cells), bool)
                side[members] = _halves(cells.vectors[members])
                for half in (side, ~side):
                    theirs = evidence[half[labelled.cell[evidence]]]
                    visit(members[half[members]], theirs, splits - 1, impurity)

        for cluster, evidence in groups(labelled.cluster):
            visit(np.flatnonzero(cells.cluster == cluster), evidence, self.splits, 0.0)
        return np.asarray(usability[items.cell])


def _halves(vectors: Floats) -> Ints:
    """Two-means, begun from two vectors that are far apart."""
    first = squared_distances(vectors, vectors[:1]).argmax()
    centres = vectors[[first, squared_distances(vectors, vectors[[first]]).argmax()]]
    for _ in range(5):
        side: Ints = squared_distances(vectors, centres).argmin(axis=1)
        if side.min() == side.max():
            break
        centres = np.array([vectors[side == half].mean(axis=0) for half in (0, 1)])
    return side
