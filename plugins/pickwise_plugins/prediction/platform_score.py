import numpy as np

from pickwise.terms import EVERY_TASK, Context, Family, Floats, Items, Need, Scale, Term


class PlatformScore(Term):
    """The rank of the platform's own score. An item that has none is in the middle."""

    name = "platform-score"
    family = Family.PREDICTION
    tasks = EVERY_TASK
    needs = (Need.SCORES,)
    scale = Scale.USABILITY

    def score(self, items: Items, context: Context) -> Floats:
        knots, ranks = context.memo(self, lambda: _ranks(context.usual_scores))
        scores = items.platform_scores / 4  # so that the gap between any two is finite
        return np.where(np.isnan(scores), 0.5, np.interp(scores, knots / 4, ranks))

    def score_ceiling(self, context: Context) -> float:
        return 1


def _ranks(usual: Floats) -> tuple[Floats, Floats]:
    """The distinct scores, each with its rank from 0 to 1. They may have just been cleared."""
    knots, counts = np.unique(usual if len(usual) else [0.0], return_counts=True)
    return knots, (np.cumsum(counts) - counts / 2) / counts.sum()
