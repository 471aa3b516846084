"""A linear classifier that learns from the labels, and from guesses about a sample of the pool."""

import numpy as np

from pickwise.arrays import Bools, Floats, Ints, blocks, softmax
from pickwise.linalg import solve_ridge
from pickwise.models.kernel_ridge import MOST_SUPPORT
from pickwise.models.ridge import SHARPNESS
from pickwise.pool.clustering import group_sums
from pickwise.threads import CancelCheck, in_turns

_ROUNDS = 3
_RIDGE = 2.0


def linear_probabilities(vectors: Floats, slopes: Floats) -> Floats:
    scores = vectors @ slopes[:-1]
    scores += slopes[-1]
    scores *= SHARPNESS
    return softmax(scores, out=scores)


def _hardened(probabilities: Floats) -> Floats:
    """To the eighth power. Otherwise the doubts about a large class would swamp a rare one."""
    guesses = np.maximum(probabilities / probabilities.max(axis=1, keepdims=True), 1e-3)
    for _ in range(3):
        guesses *= guesses
    return np.asarray(guesses / guesses.sum(axis=1, keepdims=True))


class SelfTraining:
    """Ridge regression with every class weighing the same, on all the labels or on some.

    Where the labels are many, the first fit must keep them all. It settles the classes' weights and
    the rows' worth, so that a later fit need only take what it omits out of the sums.
    """

    def __init__(self, vectors: Floats, labels: Ints, check_cancelled: CancelCheck) -> None:
        self._vectors, self._labels, self._check_cancelled = vectors, labels, check_cancelled
        self._classes = int(labels.max()) + 1
        self._settled: tuple[Floats, Floats, Floats, Floats] | None = None

    def fit(
        self, worth: Floats, classes: Ints, unlabelled: Floats, taught: Floats
    ) -> tuple[Floats, Floats]:
        """Slopes with the intercepts last, and each class's share. `taught` are first guesses."""
        counts, believed = np.maximum(np.bincount(self._labels, worth)[classes], 1), taught
        for _ in range(_ROUNDS if counts.sum() < 10 * len(unlabelled) else 1):
            guesses = _hardened(believed)
            totals, weights = counts + guesses.sum(axis=0), np.zeros(self._classes, "f4")
            weights[classes] = totals.mean() / totals
            weights, gram, moment = self._labelled_sums(worth, weights)
            item_weights = guesses @ weights[classes]
            guesses *= item_weights[:, None]
            gram = gram + self._gram(unlabelled, item_weights)
            moment = moment[:, classes] + np.vstack([unlabelled.T @ guesses, guesses.sum(axis=0)])
            slopes = solve_ridge(gram, moment, _RIDGE + 1e-6 * gram.diagonal()).astype("f4")
            believed = (taught + linear_probabilities(unlabelled, slopes)) / 2
        return slopes, (counts + believed.sum(axis=0)) / (counts.sum() + len(believed))

    def _labelled_sums(self, worth: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The classes' weights that were used, and the two sides of the normal equations."""
        if len(worth) <= MOST_SUPPORT:
            return weights, *self._sums(worth > 0, worth * weights[self._labels])
        if self._settled is None:
            by_row = worth * weights[self._labels]
            self._settled = weights, by_row, *self._sums(slice(None), by_row)
        weights, by_row, gram, moment = self._settled
        omitted_gram, omitted_moment = self._sums(worth == 0, by_row)
        return weights, gram - omitted_gram, moment - omitted_moment

    def _sums(self, which: Bools | slice, by_row: Floats) -> tuple[Floats, Floats]:
        vectors, labels, weights = self._vectors[which], self._labels[which], by_row[which]
        totals = np.bincount(labels, weights, self._classes)
        moment = np.vstack([group_sums(vectors, labels, weights, self._classes).T, totals])
        return self._gram(vectors, weights), moment

    def _gram(self, vectors: Floats, weights: Floats) -> Floats:
        def of_part(part: slice) -> Floats:
            design = np.empty((part.stop - part.start, len(total)), "f4")
            np.sqrt(weights[part], out=design[:, -1])
            np.multiply(vectors[part], design[:, -1:], out=design[:, :-1])
            return np.asarray(design.T @ design)

        total = np.zeros((vectors.shape[1] + 1,) * 2)
        for gram in in_turns(of_part, list(blocks(len(vectors), 2048)), self._check_cancelled):
            total += gram
        return total
