"""How well tags are predicted. Each table has a row for each item, and a column for each tag."""

from collections.abc import Collection, Sequence

import numpy as np

from pickwise.arrays import Bools, Floats


def average_precisions(truth: Bools, chances: Floats) -> Floats:
    """By tag. Items whose chances are level count as one step, as in scikit-learn."""
    order = np.argsort(-chances, axis=0)
    hits, ordered = np.take_along_axis(truth, order, 0), np.take_along_axis(chances, order, 0)
    places = np.arange(len(truth))[:, None]
    ends = np.where(np.diff(ordered, axis=0, append=-np.inf) != 0, places, len(truth))
    ends = np.minimum.accumulate(ends[::-1])[::-1]
    precisions = np.take_along_axis(hits.cumsum(axis=0), ends, 0) / (ends + 1)
    return np.asarray((precisions * hits).sum(axis=0) / np.maximum(hits.sum(axis=0), 1))


def f1_scores(truth: Bools, chances: Floats) -> Floats:
    """By tag."""
    said = chances > 0.5
    named = said.sum(axis=0) + truth.sum(axis=0)
    return np.asarray(2 * (said & truth).sum(axis=0) / np.maximum(named, 1))


def mean_average_precision(truth: Bools, chances: Floats) -> float:
    """Over the tags that some item has, like `macro_f1`."""
    return float(average_precisions(truth, chances)[truth.any(axis=0)].mean())


def macro_f1(truth: Bools, chances: Floats) -> float:
    return float(f1_scores(truth, chances)[truth.any(axis=0)].mean())


def micro_f1(truth: Bools, chances: Floats) -> float:
    return float(f1_scores(truth.reshape(-1, 1), chances.reshape(-1, 1))[0])


def pooled_f1(given: Sequence[Collection[str]], predicted: Sequence[Collection[str]]) -> float:
    """`micro_f1` of labels that are sets of names. It is 1 if all are empty."""
    named = sum(map(len, given)) + sum(map(len, predicted))
    right = sum(len({*ours} & {*theirs}) for ours, theirs in zip(given, predicted, strict=True))
    return 2 * right / named if named else 1.0


SCORES = {
    "mean_average_precision": mean_average_precision,
    "macro_f1": macro_f1,
    "micro_f1": micro_f1,
}
