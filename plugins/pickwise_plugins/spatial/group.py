from collections import Counter
from collections.abc import Collection

import numpy as np

from pickwise.terms import EVERY_TASK, Context, Family, Floats, Items, Scale, Scope, Term


class Group(Term):
    """Being of a segment or group that has few labels, and no other item in the display."""

    name = "group"
    family = Family.SPATIAL
    tasks = EVERY_TASK
    scope = Scope.SHORTLIST
    scale = Scale.USABILITY
    attribute: str = "group"

    def attributes(self) -> Collection[str]:
        return (self.attribute,)

    def score(self, items: Items, context: Context) -> Floats:
        taken = Counter(context.taken(self.attribute).tolist())
        del taken[""]
        return np.array(
            [1 / (1 + taken[group]) for group in items.attribute(self.attribute).tolist()]
        )

    def beside(self, items: Items, pick: int) -> Floats:
        values = items.attribute(self.attribute)
        return np.asarray((values != values[pick]) | (values[pick] == ""), float)
