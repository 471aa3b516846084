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
        usual, scores = context.usual_scores, items.platform_scores
        ranks = (usual.searchsorted(scores, "left") + usual.searchsorted(scores, "right") + 1) / 2
        return np.where(np.isnan(scores), 0.5, ranks / (len(usual) + 1))

    def score_ceiling(self, context: Context) -> float:
        return 1
