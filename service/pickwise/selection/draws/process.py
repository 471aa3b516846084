"""The Gaussian process behind the coverage draw."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cholesky, solve_triangular

from pickwise.arrays import Floats, Ints, largest, softmax, squared_norms
from pickwise.terms import Items

NOISE = 0.2
MOST_KNOWN = 512  # the process is conditioned on this many items, those nearest the candidates
_CONSIDERED = 2048
_SHARPNESS = 16.0  # turns least-squares scores into logits
_WIDEST_LESSON = 96


@dataclass(frozen=True)
class Points:
    """Vectors, arranged so that each part of the kernel is one matrix product."""

    smoothed: Floats
    plain: Floats

    @classmethod
    def of(cls, items: Items) -> "Points":
        # An outlier among standardised features would swamp the linear part.
        shrink = 1 / np.sqrt(np.maximum(items.squared_norms / 16, 1))
        return cls(items.smoothed, items.vectors * shrink[:, None])

    def __len__(self) -> int:
        return len(self.plain)

    def __getitem__(self, part: slice | Ints) -> "Points":
        return Points(self.smoothed[part], self.plain[part])

    def __add__(self, other: "Points") -> "Points":
        return Points(
            np.vstack([self.smoothed, other.smoothed]), np.vstack([self.plain, other.plain])
        )


def closeness(a: Points, b: Points) -> Floats:
    exponents: Floats = (2 * a.smoothed) @ b.smoothed.T
    exponents -= squared_norms(a.smoothed)[:, None]
    exponents -= squared_norms(b.smoothed)
    return np.exp(np.clip(exponents, -30, 0, out=exponents), out=exponents)


def kernel(a: Points, b: Points) -> Floats:
    """Gaussian on the smoothed vectors, plus linear on the vectors, plus a constant."""
    values = closeness(a, b)
    values += a.plain @ b.plain.T.copy() if a is b else a.plain @ b.plain.T
    values += 0.1
    return values


def sharing_cells(known: Items, candidates: Items) -> Ints | slice:
    """A cheap first cut: the known items in cells that have many candidates for each of them."""
    if len(known) <= _CONSIDERED:
        return slice(None)
    cells = max(known.cell.max(), candidates.cell.max()) + 1
    demand = (np.bincount(candidates.cell, minlength=cells) + 0.1)[known.cell]
    supply = np.bincount(known.cell, minlength=cells)[known.cell]
    return np.sort(
        largest(demand / supply / np.random.default_rng(0).random(len(known)), _CONSIDERED)
    )


def nearest(known: Points, candidates: Points) -> Ints:
    """In their own order."""
    if len(known) <= MOST_KNOWN:
        return np.arange(len(known))
    return np.sort(largest(closeness(known, candidates[:256]).max(axis=1), MOST_KNOWN))


def posterior(
    candidates: Points, known: Points, labels: Ints, probabilities: Floats | None
) -> tuple[Floats, Floats]:
    """The candidates' covariance given the known points, the first of which have `labels`.

    Also their lesson: what the process believes about each, less what the head does.
    """
    covariance, lesson = kernel(candidates, candidates), np.zeros((len(candidates), 1), "f4")
    if not len(known):
        return covariance, lesson
    prior = kernel(known, known)
    prior[np.diag_indices(len(known))] += NOISE
    try:
        root = cholesky(prior, lower=True, check_finite=False)
    except (
        np.linalg.LinAlgError
    ):  # rounding among far outliers; the prior alone still spreads picks
        return covariance, lesson
    explained = solve_triangular(root, kernel(candidates, known).T, lower=True, check_finite=False)
    covariance = blas.sgemm(-1, explained, explained, 1, covariance.T, trans_a=1, overwrite_c=1).T
    if probabilities is not None and len(labels):
        count, classes = len(labels), probabilities.shape[1]
        targets = (labels[:, None] == np.arange(classes)).astype("f4") - 1 / classes
        whitened = solve_triangular(root[:count, :count], targets, lower=True, check_finite=False)
        scores = explained[:count].T @ whitened
        lesson = (
            softmax(_SHARPNESS * scores - np.log(probabilities.mean(axis=0) + 1e-9)) - probabilities
        )
        if (
            classes > _WIDEST_LESSON
        ):  # only inner products matter, and a random projection keeps them
            sketch = np.random.default_rng(0).standard_normal((classes, _WIDEST_LESSON), "f4")
            lesson = lesson @ sketch / _WIDEST_LESSON**0.5
    return covariance, lesson
