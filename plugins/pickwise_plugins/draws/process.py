"""The Gaussian process behind the coverage draw."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pickwise.terms import (
    Floats,
    Ints,
    RoundedVectors,
    blocks,
    cholesky,
    parallel,
    softmax,
    together,
    whiten,
)

_SHARPNESS = 24.0  # turns least-squares scores into logits
_LONGEST = 4.0  # a longer vector counts as this long in the linear part
_WIDEST_ERRORS = 96
_ROWS = 128  # of a kernel matrix, worked out together


@dataclass(frozen=True)
class Shape:
    """Of a kernel on one form of the vectors: a bump, plus a linear part, plus a constant."""

    form: str = "smoothed"
    pointed: bool = False  # the bump is exp(-distance), in place of a Gaussian
    linear: float = 4.0
    constant: float = 0.3
    noise: float = 0.2


class Kernel:
    def __init__(self, shape: Shape, vectors: Floats) -> None:
        self._vectors = RoundedVectors(vectors, 2**0.5)
        # Of the rounded vectors, so that the kernel stays positive definite.
        self._squares = self._vectors.squared_norms() / 2
        # An outlier among standardised features would swamp the linear part.
        self._linear = np.sqrt(shape.linear / 2 / np.maximum(self._squares / _LONGEST**2, 1))
        self.size, self.noise, self._shape = len(vectors), shape.noise, shape

    def between(self, rows: slice, columns: slice) -> Floats:
        values = self._vectors.inner(rows, columns)
        bump = values - self._squares[rows, None]
        bump -= self._squares[columns]
        bump.clip(-30, 0, out=bump)
        np.exp(-np.sqrt(-bump) if self._shape.pointed else bump, out=bump)
        values *= self._linear[rows, None]
        values *= self._linear[columns]
        values += bump
        values += self._shape.constant
        return values


@dataclass(frozen=True)
class HeadBeliefs:
    probabilities: Floats  # a row for each candidate
    usual: Floats  # each class's mean probability over the whole shortlist


def posterior(
    kernel: Kernel, count: int, labels: Ints, head: HeadBeliefs | None
) -> tuple[Floats, Floats]:
    """The covariance of the first `count` points given the rest, the first of which have `labels`.

    Also the head's errors on them: what the process believes about each, less what the head does.
    """
    parts = list(blocks(count, _ROWS))
    root, *strips = together(
        partial(_root, kernel, count),
        *(partial(kernel.between, part, slice(part.start, None)) for part in parts),
    )
    covariance, explained = np.empty((count, count), "f4"), np.zeros((count, 0), "f4")
    if root is not None:
        crossing = [strip[:, count - kernel.size :] for strip in strips]
        explained = np.vstack(parallel(partial(whiten, root=root), crossing))

    def condition(job: tuple[slice, Floats]) -> None:
        """Half is worked out, and mirrored."""
        part, strip = job
        rest = slice(part.start, None)
        strip = strip[:, : count - part.start] - explained[part] @ explained[rest].T
        covariance[part, rest], covariance[rest, part] = strip, strip.T

    parallel(condition, list(zip(parts, strips, strict=True)))
    if root is None or head is None or not len(labels):
        return covariance, np.zeros((count, 1), "f4")
    first = slice(len(labels))
    return covariance, _head_errors(explained[:, first], root[first, first], labels, head)


def _root(kernel: Kernel, start: int) -> Floats | None:
    """The lower Cholesky factor of the covariance of the kernel's points from `start` on."""
    count = kernel.size - start
    if not count:
        return None
    prior = np.zeros((count, count), "f4")
    for part in blocks(count, _ROWS):
        rows = slice(start + part.start, start + part.stop)
        prior[part, part.start :] = kernel.between(rows, slice(rows.start, None))
    return cholesky(prior, kernel.noise)


def _head_errors(explained: Floats, root: Floats, labels: Ints, head: HeadBeliefs) -> Floats:
    classes = len(head.usual)
    targets = (np.arange(classes)[:, None] == labels).astype("f4") - 1 / classes
    scores = explained @ whiten(targets, root).T
    believed = softmax(_SHARPNESS * scores - np.log(head.usual + 1e-9))
    errors: Floats = believed - head.probabilities
    if classes > _WIDEST_ERRORS:  # only inner products matter, and a random projection keeps them
        sketch = np.random.default_rng(0).standard_normal((classes, _WIDEST_ERRORS), "f4")
        errors = errors @ sketch / _WIDEST_ERRORS**0.5
    return errors
