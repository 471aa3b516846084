"""A kernel with nothing to fit, which steadies the fitted one while labels are few."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pickwise.arrays import Floats, Ints, looked_up, squared_distances, traceable
from pickwise.models.axes import FEW_DIMENSIONS, Axes, sample_and_axes
from pickwise.pool.atlas import Atlas

_CONSTANT = 0.3
_MOST_FEATURES = 32


@traceable
def doubled_ranks(ordered: Floats, vectors: Floats) -> Ints:
    """Of each number among its feature's row of `ordered`. Equal numbers share the middle rank."""
    ranks = [
        known.searchsorted(values) + known.searchsorted(values, "right")
        for known, values in zip(ordered, vectors.T, strict=True)
    ]
    return np.column_stack(ranks)


@dataclass(frozen=True)
class NormalScores:
    """Makes each feature normal by its rank in the pool, and undoes half of their correlation."""

    ordered: Floats  # a row for each feature
    mixing: Floats

    @classmethod
    def of(cls, sample: Floats) -> NormalScores:
        ordered = np.sort(sample.T)
        scores = cls(ordered, np.eye(len(ordered), dtype="f4")).apply(sample)
        axes = Axes.of(scores)
        factors = (axes.variances + 0.1 * axes.variances.mean()) ** -0.25
        return cls(ordered, axes.directions * factors / np.sqrt(axes.variances @ factors**2 + 1e-6))

    def apply(self, vectors: Floats) -> Floats:
        steps = 2 * self.ordered.shape[1] + 2
        by_rank = ndtri(np.arange(1, steps) / steps)
        mixed: Floats = looked_up(by_rank, doubled_ranks(self.ordered, vectors)) @ self.mixing
        return mixed.astype("f4")


@dataclass(frozen=True)
class RoughKernel:
    """Exponential in the distance. A table of a few features adds the same for each by itself."""

    space: Axes | NormalScores
    linear: float
    dim: int
    noise = 0.05

    @classmethod
    def of(cls, atlas: Atlas) -> RoughKernel:
        sample, axes = sample_and_axes(atlas)
        if (dim := atlas.centres.shape[1]) >= FEW_DIMENSIONS:
            return cls(axes, 0.1, dim)
        scores = atlas.memo("ranks", lambda: NormalScores.of(sample.compact.vectors()))
        return cls(scores, 0.3, dim)

    def place(self, vectors: Floats) -> Floats:
        """The kernel takes vectors in this form: as they are, and beside that in its space."""
        return np.hstack([vectors, self.space.apply(vectors)])

    def __call__(self, placed: Floats, others: Floats) -> Floats:
        dim = self.dim
        (a, first), (b, second) = ((side[:, :dim], side[:, dim:]) for side in (placed, others))
        values: Floats = np.exp(-np.sqrt(squared_distances(first, second)) / 2)
        values += (self.linear * first) @ second.T + _CONSTANT
        if dim <= _MOST_FEATURES:
            ours = a * dim**0.5 / 2
            for column, theirs in enumerate(b.T * dim**0.5 / 2):
                values += np.exp(-np.abs(ours[:, column : column + 1] - theirs)) / dim
        return values
