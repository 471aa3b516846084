"""Kernel ridge classification, with every class weighing the same.

Validation fits it again without some of the labels, so the kernel is worked out once for all fits.
A row's `worth` is 1 for a label, less for a class vector, and 0 if a fit leaves it out.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pickwise.arrays import Floats, Ints, blocks, softmax, squared_norms
from pickwise.linalg import cholesky, inverse_diagonal, solve_ridge
from pickwise.models.flattening import flattening
from pickwise.models.kernel_ridge import MOST_FITTED, MOST_SUPPORT, ROUNDING, solve_exactly
from pickwise.pool.clustering import group_sums
from pickwise.threads import CancelCheck, by_rows, parallel

SHARPNESS = 8.0  # turns least-squares scores into logits
_RIDGE = 0.1
_MOST_CALIBRATING = 2048
_STEEP_AXES = 32


def kernel(a: Floats, b: Floats) -> Floats:
    exponents: Floats = a @ b.T
    exponents -= squared_norms(a)[:, None] / 2
    exponents -= squared_norms(b) / 2
    return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents)


def chosen_for_fitting(labels: Ints) -> Ints:
    """A sample that favours rare classes. Its first MOST_SUPPORT are the support."""
    if len(labels) <= MOST_SUPPORT:
        return np.arange(len(labels))
    keys = np.random.default_rng(0).random(len(labels)) * np.sqrt(np.bincount(labels)[labels])
    keys[np.unique(labels, return_index=True)[1]] = 0
    return np.argsort(keys)[:MOST_FITTED]


@dataclass(frozen=True)
class Ridge:
    coefficients: Floats  # a row for each vector of the support, a column for each class

    def probabilities(self, to_support: Floats) -> Floats:
        """From some vectors' kernel with the support."""
        scores = to_support @ self.coefficients
        scores *= SHARPNESS
        return softmax(scores, out=scores)


@dataclass(frozen=True)
class RidgeFit:
    ridge: Ridge
    tried: Ints  # positions among the labels, and the probabilities that the fit gives those
    probabilities: Floats


def _noise(labels: Ints, worth: Floats) -> Floats:
    totals = np.bincount(labels, worth)
    sizes = np.maximum(totals, 1)
    return np.asarray(_RIDGE * sizes[labels] / sizes[totals > 0].mean() / worth)


class ExactRidge:
    """Every vector is support. A fit tries each label as if it had been left out."""

    def __init__(self, vectors: Floats, labels: Ints) -> None:
        self._kernel, self._labels = kernel(vectors, vectors), labels

    def fit(self, worth: Floats, classes: Ints) -> RidgeFit:
        kept = worth > 0
        labels, tried = self._labels[kept], np.flatnonzero(kept)
        wanted = (labels[:, None] == classes) - 1 / len(classes)
        root = cholesky(self._kernel[kept][:, kept].astype("f8"), _noise(labels, worth[kept]))
        coefficients = np.zeros((len(kept), len(classes)), "f4")
        coefficients[kept], errors = solve_exactly(root, inverse_diagonal(root), wanted)
        return RidgeFit(Ridge(coefficients), tried, softmax(SHARPNESS * (wanted - errors)))


class NystromRidge:
    """The first MOST_SUPPORT vectors are support. A fit takes what it omits out of the sums.

    So the rows that a fit keeps have the worth that they have here. `KernelRidge` also whitens
    every row, for left-out errors that are not needed here.
    """

    def __init__(
        self, vectors: Floats, labels: Ints, worth: Floats, check_cancelled: CancelCheck
    ) -> None:
        support, self._labels, self._check_cancelled = (
            vectors[:MOST_SUPPORT],
            labels,
            check_cancelled,
        )
        self._scale = (_noise(labels, worth) ** -0.5).astype("f4")
        prior = by_rows(lambda rows: kernel(rows, support), support)
        # Float32 sums would lose all but the features' few widest axes, so those are shrunk.
        self._flatten = flattening(lambda columns: prior @ columns, prior[:, :_STEEP_AXES], _RIDGE)
        self._features = np.empty((len(vectors), len(support)), "f4")

        def describe(part: slice) -> None:
            features = self._flatten(kernel(vectors[part], support))
            np.multiply(features, self._scale[part, None], out=self._features[part])

        parallel(describe, list(blocks(len(vectors), 512)), check_cancelled)
        self._gram = self._flatten(self._flatten(prior).T) + self._sums(self._features)

    def fit(self, worth: Floats, classes: Ints) -> RidgeFit:
        kept = worth > 0
        gram = self._gram if kept.all() else self._gram - self._sums(self._features[~kept])
        self._check_cancelled()
        count = self._labels.max() + 1
        sums = group_sums(self._features, self._labels, self._scale * kept, count).T
        moment = sums[:, classes] - sums.sum(axis=1, keepdims=True) / len(classes)
        coefficients = solve_ridge(gram, moment, float(ROUNDING * self._gram.diagonal().mean()))
        tried = np.flatnonzero(kept)[-_MOST_CALIBRATING:]
        features = self._features[tried] / self._scale[tried, None]
        probabilities = by_rows(Ridge(coefficients).probabilities, features)
        return RidgeFit(Ridge(by_rows(self._flatten, coefficients.T).T), tried, probabilities)

    def _sums(self, features: Floats) -> Floats:
        """`features.T @ features`, of which half is worked out and mirrored."""
        sums = np.empty((features.shape[1],) * 2, "f4")

        def fill(parts: tuple[slice, slice]) -> None:
            block = features[:, parts[0]].T @ features[:, parts[1]]
            sums[parts], sums[parts[::-1]] = block, block.T

        parts = list(blocks(len(sums), 512))
        pairs = [*combinations(parts, 2), *zip(parts, parts, strict=True)]
        parallel(fill, pairs, self._check_cancelled)
        return sums
