from pickwise.terms import Context, Family, Floats, Items, Need, Scale, Term


class Inlier(Term):
    """The chance that the oracle would not reject the item."""

    name = "inlier"
    family = Family.ORACLE
    needs = (Need.REJECTS,)
    scale = Scale.USABILITY

    def score(self, items: Items, context: Context) -> Floats:
        return 1 - items.rejection
