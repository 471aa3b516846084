import numpy as np

from pickwise.terms import Context, Family, Floats, Items, Scale, Term

EXAMPLES = 64


class Wanted(Term):
    """The chance of being of one class; while no other is known, closeness to its examples."""

    name = "wanted"
    family = Family.PREDICTION
    tasks = ("class", "tags", "regions")
    scale = Scale.LOG
    class_parameters = ("label",)
    label: str = ""

    def score(self, items: Items, context: Context) -> Floats:
        is_known = context.predicts or len(context.labelled) or len(context.guides)
        if self.label not in context.classes or not is_known:
            return np.zeros(len(items))
        column = context.classes.index(self.label)
        if not context.predicts:
            known = context.labelled_items.vectors[-EXAMPLES:], context.guide_items.vectors
            return -items.squared_distances(np.vstack(known)).min(axis=1)
        others = 1 - items.probabilities[:, column]
        if context.exclusive:  # which is exact even where a probability rounds to 1
            others = np.delete(items.probabilities, column, axis=1).sum(axis=1)
        return np.log(items.probabilities[:, column] + 1e-30) - np.log(others + 1e-30)
