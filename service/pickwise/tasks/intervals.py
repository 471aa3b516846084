"""Scores on a test set, each with a 95% interval."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betaincinv, stdtrit

from pickwise.arrays import Floats, row_blocks
from pickwise.tasks.results import TestScore

_LOW, _HIGH = 0.025, 0.975
_RESAMPLES = 400


def share_score(name: str, right: int, count: int) -> TestScore:
    """With Clopper and Pearson's interval."""
    low = betaincinv(right, count - right + 1, _LOW) if right else 0
    high = betaincinv(right + 1, count - right, _HIGH) if right < count else 1
    return TestScore(name, right / count, float(low), float(high))


def f1_scores(
    given: Sequence[Collection[str]], predicted: Sequence[Collection[str]]
) -> list[TestScore]:
    """The macro F1 over the classes that are given, and the micro F1. None if no class is."""
    names = sorted({name for label in (*given, *predicted) for name in label})
    truth, said = _table(given, names), _table(predicted, names)
    if not truth.nnz:
        return []
    hits, misses, present = 2 * truth * said, abs(truth - said), np.unique(truth.indices)
    pooled = (csr_array(table.sum(axis=1)[:, None]) for table in (hits, misses))
    return [
        _mean_share("macro_f1", hits[:, present], misses[:, present]),
        _mean_share("micro_f1", *pooled),
    ]


def _table(labels: Sequence[Collection[str]], names: Sequence[str]) -> csr_array:
    column = {name: number for number, name in enumerate(names)}
    pairs = [(row, column[name]) for row, label in enumerate(labels) for name in label]
    places = np.array(pairs, int).reshape(-1, 2).T
    return csr_array((np.ones(len(pairs)), tuple(places)), (len(labels), len(names)))


def _mean_share(name: str, hits: csr_array, misses: csr_array) -> TestScore:
    """The mean over the columns of hits / (hits + misses), by Rubin's Bayesian bootstrap.

    Each bound imagines one more item that tells its way, as Clopper and Pearson's do. Without it a
    small set with no mistake would seem certain. Many columns share such items out.
    """
    rng, (count, width) = np.random.default_rng(0), hits.shape
    right, wrong = np.zeros((2, _RESAMPLES, width))
    for part in row_blocks(_RESAMPLES, count):
        weights = rng.standard_exponential((part.stop - part.start, count))
        right[part], wrong[part] = weights @ hits, weights @ misses
    imagined = 2 * rng.standard_gamma(width**-0.5, right.shape)
    total = right + wrong + imagined
    value = float(np.mean(hits.sum(axis=0) / (hits + misses).sum(axis=0)))
    low = float(np.quantile((right / total).mean(axis=1), _LOW))
    high = float(np.quantile(((right + imagined) / total).mean(axis=1), _HIGH))
    return TestScore(name, value, min(low, value), max(high, value))


def factor_of_doubt(pulls: Floats) -> float:
    """A positive estimate's interval reaches this many times above it and below it.

    `pulls` say how far each item draws the estimate's logarithm (the delta method). A sample that
    lacks the rare large errors also seems more certain than it is, so the t distribution has fewer
    degrees of freedom where a few items make most of the variance (Satterthwaite).
    """
    squares = np.square(pulls - pulls.mean())
    if not squares.any():
        return 1.0
    freedom = min(len(pulls) - 1, squares.sum() ** 2 / np.square(squares).sum())
    error = np.sqrt(squares.mean() / (len(pulls) - 1))
    return float(np.exp(stdtrit(freedom, _HIGH) * error))
