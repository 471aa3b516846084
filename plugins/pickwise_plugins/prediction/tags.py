"""Terms for tags and regions, where each class is present or not."""

import numpy as np

from pickwise.terms import Context, Family, Floats, Items, Need, Scale, Term


def rarities(context: Context, power: float) -> Floats:
    """Of each class among the labels, with a mean of 1."""
    weights = (context.class_counts.astype("f4") + 1) ** -power
    return np.asarray(weights / weights.mean() if len(weights) else weights)


def doubt(chances: Floats) -> Floats:
    """The entropy of each yes or no, in bits."""
    others = 1 - chances
    bits: Floats = -chances * np.log2(chances + 1e-30) - others * np.log2(others + 1e-30)
    return np.maximum(bits, 0)


class TagDoubt(Term):
    """The mean entropy of whether each class is present."""

    name = "tag-doubt"
    family = Family.PREDICTION
    tasks = ("tags", "regions")
    needs = (Need.PREDICTIONS,)
    scale = Scale.USABILITY

    def score(self, items: Items, context: Context) -> Floats:
        return np.asarray(doubt(items.probabilities).mean(axis=1))

    def score_ceiling(self, context: Context) -> float:
        return 1


class Rarity(Term):
    """Being likely to have the classes that have few labels."""

    name = "rarity"
    family = Family.ORACLE
    tasks = ("tags", "regions")
    needs = (Need.LABELS, Need.PREDICTIONS)
    scale = Scale.USABILITY

    def score(self, items: Items, context: Context) -> Floats:
        return np.asarray(items.probabilities @ rarities(context, 1) / len(context.classes))

    def score_ceiling(self, context: Context) -> float:
        return 1
