"""Scores on a test set, each with a 95% interval."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaincinv, stdtrit

from pickwise.arrays import Floats, Ints, row_blocks
from pickwise.tasks.results import TestScore

_LOW, _HIGH = 0.025, 0.975
_RESAMPLES = 400
_LEAST_FREEDOM = 4


def share_score(name: str, right: int, count: int) -> TestScore:
    """With Clopper and Pearson's interval."""
    low = betaincinv(right, count - right + 1, _LOW) if right else 0
    high = betaincinv(right + 1, count - right, _HIGH) if right < count else 1
    return TestScore(name, right / count, float(low), float(high))


def f1_scores(
    given: Sequence[Collection[str]], predicted: Sequence[Collection[str]]
) -> list[TestScore]:
    """The macro F1 over the classes that are given, and the micro F1. Neither if none is."""
    pairs = Counter(zip(map(tuple, given), map(tuple, predicted), strict=True))
    names = sorted({name for pair in pairs for label in pair for name in label})
    truth, said = (_table(labels, names) for labels in zip(*pairs, strict=True))
    counts = np.array([*pairs.values()])
    if not truth.nnz:
        return []
    hits, misses, present = 2 * truth * said, abs(truth - said), np.unique(truth.indices)
    all_hits, all_misses = (csr_array(table.sum(axis=1)[:, None]) for table in (hits, misses))
    return [
        _mean_share("macro_f1", hits[:, present], misses[:, present], counts),
        _mean_share("micro_f1", all_hits, all_misses, counts),
    ]


def _table(labels: Sequence[Collection[str]], names: Sequence[str]) -> csr_array:
    column = {name: number for number, name in enumerate(names)}
    pairs = [(row, column[name]) for row, label in enumerate(labels) for name in label]
    places = np.array(pairs, int).reshape(-1, 2).T
    return csr_array((np.ones(len(pairs)), tuple(places)), (len(labels), len(names)))


def _mean_share(name: str, hits: csr_array, misses: csr_array, counts: Ints) -> TestScore:
    """The mean over the columns of hits / (hits + misses), by Rubin's Bayesian bootstrap.

    A row stands for so many `counts` of items. Each bound imagines one more item that tells its
    way, as Clopper and Pearson's do, or a small set with no mistake would seem certain. Many
    columns share such items out.
    """
    rng, (count, width) = np.random.default_rng(0), hits.shape
    right, wrong = np.zeros((2, _RESAMPLES, width))
    for part in row_blocks(_RESAMPLES, count):
        weights = rng.standard_gamma(counts, (part.stop - part.start, count))
        right[part], wrong[part] = weights @ hits, weights @ misses
    imagined = 2 * rng.standard_gamma(width**-0.5, right.shape)
    total = right + wrong + imagined
    value = float(np.mean(counts @ hits / (counts @ (hits + misses))))
    # A column of few items scores too low, and its resamples lower again.
    bias = 2 * (float(np.mean(right / (right + wrong))) - value)
    low = np.quantile((right / total).mean(axis=1), _LOW) - bias
    high = np.quantile(((right + imagined) / total).mean(axis=1), _HIGH) - bias
    return TestScore(name, value, float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))


def factor_of_doubt(pulls: Floats) -> float:
    """A positive estimate's interval reaches this many times above it and below it.

    `pulls` say how far each item draws the estimate's logarithm (the delta method). A sample that
    lacks the rare large errors also seems more certain than it is, so the t distribution has fewer
    degrees of freedom where a few items make most of the variance (Satterthwaite).
    """
    squares = np.square(pulls - pulls.mean())
    if not squares.any():
        return 1.0
    freedom = np.clip(squares.sum() ** 2 / np.square(squares).sum(), _LEAST_FREEDOM, len(pulls) - 1)
    error = np.sqrt(squares.mean() / (len(pulls) - 1))
    return float(np.exp(stdtrit(freedom, _HIGH) * error))
