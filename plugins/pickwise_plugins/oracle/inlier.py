import numpy as np

from pickwise.terms import EVERY_TASK, Context, Family, Floats, Items, Need, Scale, Term

# An outlier is of no class, so it is often the most doubtful item of all. Only a steep fall
# outweighs that.
STEEPNESS = 16


class Inlier(Term):
    """Being likelier to get a label than to be rejected as an outlier."""

    name = "inlier"
    family = Family.ORACLE
    tasks = EVERY_TASK
    needs = (Need.REJECTS,)
    scale = Scale.LOG

    def score(self, items: Items, context: Context) -> Floats:
        kept, rejected = np.log(1 - items.rejection + 1e-6), np.log(items.rejection + 1e-6)
        return kept - np.logaddexp(0, STEEPNESS * (rejected - kept))

    def score_ceiling(self, context: Context) -> float:
        return 0
