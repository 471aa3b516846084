import numpy as np

from pickwise.terms import (
    EVERY_TASK,
    Context,
    Family,
    Floats,
    Items,
    Need,
    Scale,
    Scope,
    Term,
    squared_distances,
)

REMEMBERED = 2000
USUAL = 0.3  # the surprise expected where no label is near


class Surprise(Term):
    """How wrong the predictions were about labelled items nearby."""

    name = "surprise"
    family = Family.ORACLE
    tasks = EVERY_TASK
    needs = (Need.LABELS, Need.PREDICTIONS)
    scope = Scope.CELL
    scale = Scale.USABILITY

    def score(self, items: Items, context: Context) -> Floats:
        predicted = np.flatnonzero(~np.isnan(context.labelled.surprise))[-REMEMBERED:]
        recent, surprises = context.labelled_items[predicted], context.labelled.surprise[predicted]
        closeness = np.exp(-np.minimum(4 * squared_distances(items.smoothed, recent.smoothed), 30))
        return (closeness @ surprises + USUAL) / (closeness.sum(axis=1) + 1)  # type: ignore[no-any-return]
