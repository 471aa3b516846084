"""How well the classifier does on each class, and which classes it mixes up."""

from collections import Counter

import numpy as np

from pickwise.arrays import Floats, Ints
from pickwise.tasks.advice import ENOUGH_PER_CLASS
from pickwise.tasks.classes.accuracy import Unlabelled
from pickwise.tasks.classes.validation import SpotCheck
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.results import ClassScore, ConfusedPair

_LEAST_CONFUSED = 3


def score_classes(labels: Consensus, check: SpotCheck, rest: Unlabelled) -> list[ClassScore]:
    """Labelled items count by their labels, and the others by their calibrated probabilities."""

    def total(classes: Ints, weights: Floats) -> Floats:
        return np.bincount(classes, weights, check.classes).astype(float)

    taken = (1 - rest.share) * check.stands_for / check.stands_for.sum()
    chances = rest.calibrated
    likeliest, each = chances.argmax(axis=1), rest.share / max(len(chances), 1)
    right = total(check.given, taken * check.agrees) + total(likeliest, each * chances.max(axis=1))
    said = total(check.predicted, taken) + total(likeliest, np.full(len(chances), each))
    actual = total(check.given, taken) + each * chances.sum(axis=0)
    return [
        ClassScore(
            name,
            count,
            float(right[number] / said[number]) if said[number] else None,
            float(right[number] / actual[number]),
            float(2 * right[number] / (said[number] + actual[number])),
        )
        for number, (name, count) in enumerate(labels.counts.items())
        if count >= ENOUGH_PER_CLASS and actual[number]
    ]


def confused_pairs(labels: Consensus, check: SpotCheck) -> list[ConfusedPair]:
    is_known = np.bincount(labels.given, minlength=check.classes) >= ENOUGH_PER_CLASS
    is_known[len(labels.names) :] = False
    mixed = np.sort(np.column_stack([check.predicted, check.given])[~check.agrees])
    counts = Counter(map(tuple, mixed[is_known[mixed].all(axis=1)].tolist()))
    tried, names = np.bincount(check.given, minlength=check.classes).tolist(), labels.names
    return [
        ConfusedPair(names[a], names[b], count, count / (tried[a] + tried[b]), tried[a] + tried[b])
        for (a, b), count in counts.most_common(10)
        if count >= _LEAST_CONFUSED
    ]
