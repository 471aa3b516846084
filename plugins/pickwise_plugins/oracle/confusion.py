import numpy as np

from pickwise.terms import Context, Family, Floats, Items, Need, Scale, Term

WORST_PAIRS = 16


class Confusion(Term):
    """Lying between two classes that have been mistaken for each other."""

    name = "confusion"
    family = Family.ORACLE
    needs = (Need.LABELS, Need.PREDICTIONS)
    scale = Scale.USABILITY

    def score(self, items: Items, context: Context) -> Floats:
        pairs, shares = context.memo(self, lambda: self._mistakes(context))
        usability = np.full(len(items), 0.01, "f4")
        for (first, second), share in zip(pairs, shares.tolist(), strict=True):
            usability += 4 * share * items.probabilities[:, first] * items.probabilities[:, second]
        return usability

    def score_ceiling(self, context: Context) -> float:
        return 2.01  # the products of all pairs of probabilities add up to less than a half

    def _mistakes(self, context: Context) -> tuple[Floats, Floats]:
        predicted, actual = context.labelled.predicted, context.labelled.classes
        wrong = np.column_stack([predicted, actual])[(predicted >= 0) & (predicted != actual)]
        pairs, counts = np.unique(np.sort(wrong), axis=0, return_counts=True)
        worst = np.argsort(-counts, kind="stable")[:WORST_PAIRS]
        return pairs[worst], counts[worst] / counts.max(initial=1)
