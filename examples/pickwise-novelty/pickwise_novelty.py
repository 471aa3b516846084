from pickwise.terms import Context, Family, Floats, Items, Need, Term


class Novelty(Term):
    """Distance to the nearest of the latest labelled items."""

    name = "novelty"
    family = Family.ORACLE
    needs = (Need.LABELS,)
    latest: int = 100

    def score(self, items: Items, context: Context) -> Floats:
        known = context.labelled_items.vectors[-self.latest :]
        return items.squared_distances(known).min(axis=1)
