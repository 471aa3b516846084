import numpy as np

from pickwise.terms import Context, Family, Floats, Items, Need, Scale, Scope, Term

_USUAL_ITEMS = 128
_WIDEST = 30.0  # times the usual deviation, either way


class Deviation(Term):
    """The standard deviation of the predicted number, against the pool's usual one."""

    name = "deviation"
    family = Family.PREDICTION
    tasks = ("number",)
    needs = (Need.PREDICTIONS,)
    scale = Scale.USABILITY
    scope = Scope.SHORTLIST

    def score(self, items: Items, context: Context) -> Floats:
        def usual() -> float:
            sample = context.sample[:: len(context.sample) // _USUAL_ITEMS + 1]
            return float(np.median(sample.deviations)) or 1.0

        return np.clip(items.deviations / context.memo(self, usual), 1 / _WIDEST, _WIDEST)
