"""The Gaussian process behind the coverage draw."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from pickwise.arrays import Floats, Ints, blocks, largest, softmax, squared_norms
from pickwise.pool.compact import Compact, fast_integers
from pickwise.terms import Items
from pickwise.threads import parallel

NOISE = 0.2
_KNOWN = 512  # the process is conditioned on this many items, or one for every two candidates
_CONSIDERED = 2048
_SHARPNESS = 16.0  # turns least-squares scores into logits
_WIDEST_LESSON = 96
_ROWS = 128  # of a kernel matrix, worked out together


def _rounded(vectors: Floats) -> Compact:
    """With the norms of the rounded vectors, so that the kernel stays positive definite."""
    compact = Compact.of(vectors, exact=not fast_integers())
    return Compact(compact.codes, compact.steps, squared_norms(compact.vectors()))


@dataclass(frozen=True)
class Points:
    """Vectors, arranged so that each part of the kernel is one matrix product."""

    smoothed: Compact
    plain: Compact

    @classmethod
    def of(cls, items: Items) -> "Points":
        # An outlier among standardised features would swamp the linear part.
        shrink = 1 / np.sqrt(np.maximum(items.squared_norms / 16, 1))
        plain = items.vectors if (shrink == 1).all() else items.vectors * shrink[:, None]
        return cls(_rounded(items.smoothed), Compact.of(plain, exact=not fast_integers()))

    def __len__(self) -> int:
        return len(self.plain.codes)

    def __getitem__(self, part: slice | Ints) -> "Points":
        return Points(self.smoothed[part], self.plain[part])

    def __add__(self, other: "Points") -> "Points":
        return Points(self.smoothed + other.smoothed, self.plain + other.plain)


def _log_closeness(a: Points, b: Points) -> Floats:
    exponents = a.smoothed.inner(b.smoothed)
    exponents *= 2
    exponents -= a.smoothed.norms[:, None]
    exponents -= b.smoothed.norms
    return exponents


def kernel(a: Points, b: Points) -> Floats:
    """Gaussian on the smoothed vectors, plus linear on the vectors, plus a constant."""
    values = _log_closeness(a, b)
    np.exp(np.clip(values, -30, 0, out=values), out=values)
    values += a.plain.inner(b.plain)
    values += 0.1
    return values


def _matrix(rows: int, columns: int, make: Callable[[slice], Floats]) -> Floats:
    matrix = np.empty((rows, columns), "f4")
    parallel(lambda part: np.copyto(matrix[part], make(part)), list(blocks(rows, _ROWS)))
    return matrix


def sharing_cells(known: Items, candidates: Items, most: int = _CONSIDERED) -> Ints | slice:
    """A cheap first cut: the known items in cells that have many candidates for each of them."""
    if len(known) <= most:
        return slice(None)
    cells = max(known.cell.max(), candidates.cell.max()) + 1
    demand = (np.bincount(candidates.cell, minlength=cells) + 0.1)[known.cell]
    supply = np.bincount(known.cell, minlength=cells)[known.cell]
    luck = np.random.default_rng(0).random(len(known))
    return np.sort(largest(demand / supply / luck, most))


def nearest(known: Points, candidates: Points) -> Ints:
    """In their own order."""
    most = max(_KNOWN, len(candidates) // 2)
    if len(known) <= most:
        return np.arange(len(known))
    return np.sort(largest(_log_closeness(candidates[: most // 2], known).max(axis=0), most))


def posterior(
    candidates: Points, known: Points, labels: Ints, probabilities: Floats | None
) -> tuple[Floats, Floats]:
    """The candidates' covariance given the known points, the first of which have `labels`.

    Also their lesson: what the process believes about each, less what the head does.
    """
    count, lesson = len(candidates), np.zeros((len(candidates), 1), "f4")
    whiten = _inverse_root(known)
    if whiten is None:
        return _matrix(count, count, lambda part: kernel(candidates[part], candidates)), lesson
    explained = _matrix(count, len(known), lambda part: kernel(candidates[part], known) @ whiten)

    # Half is worked out, and mirrored.
    covariance = np.empty((count, count), "f4")

    def fill(part: slice) -> None:
        rest = slice(part.start, None)
        strip = kernel(candidates[part], candidates[rest])
        strip -= explained[part] @ explained[rest].T
        covariance[part, rest], covariance[rest, part] = strip, strip.T

    parallel(fill, list(blocks(count, _ROWS)))
    if probabilities is not None and len(labels):
        first = slice(len(labels))
        lesson = _lesson(explained[:, first], whiten[first, first], labels, probabilities)
    return covariance, lesson


def _inverse_root(known: Points) -> Floats | None:
    """W, upper triangular, such that W W' is the inverse of the known points' covariance."""
    if not len(known):
        return None
    prior = _matrix(len(known), len(known), lambda part: kernel(known[part], known))
    prior[np.diag_indices(len(known))] += NOISE
    root, failed = lapack.spotrf(prior.T, lower=True, overwrite_a=True)
    # It fails by rounding among far outliers, and then the prior alone still spreads the picks.
    return None if failed else lapack.strtri(root, lower=True, overwrite_c=True)[0].T


def _lesson(explained: Floats, whiten: Floats, labels: Ints, probabilities: Floats) -> Floats:
    classes = probabilities.shape[1]
    targets = (labels[:, None] == np.arange(classes)).astype("f4") - 1 / classes
    scores = explained @ (whiten.T @ targets)
    believed = softmax(_SHARPNESS * scores - np.log(probabilities.mean(axis=0) + 1e-9))
    lesson: Floats = believed - probabilities
    if classes > _WIDEST_LESSON:  # only inner products matter, and a random projection keeps them
        sketch = np.random.default_rng(0).standard_normal((classes, _WIDEST_LESSON), "f4")
        lesson = lesson @ sketch / _WIDEST_LESSON**0.5
    return lesson
