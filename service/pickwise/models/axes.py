"""What the unlabelled items tell a head: the axes along which the pool varies."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Floats, squared_norms
from pickwise.pool.atlas import Atlas, Block

MOST_SAMPLED, FEW_DIMENSIONS = 4096, 64
_MOST_AXES = 1024


@dataclass(frozen=True)
class Axes:
    """The pool's main axes. In many dimensions the weak ones are mostly noise, and are shrunk."""

    directions: Floats  # a column for each
    variances: Floats

    @classmethod
    def of(cls, sample: Floats) -> Axes:
        if sample.shape[1] <= _MOST_AXES:
            basis = np.eye(sample.shape[1], dtype="f4")
        else:
            mixes = np.random.default_rng(0).standard_normal((len(sample), _MOST_AXES), "f4")
            basis = np.linalg.qr(sample.T @ mixes)[0]
        reduced = sample @ basis
        variances, turn = np.linalg.eigh(reduced.T @ reduced / len(sample))
        return cls(basis @ turn, np.maximum(variances, 1e-12))

    def apply(self, vectors: Floats) -> Floats:
        return self.for_kernel(vectors @ self.directions)

    def for_kernel(self, along: Floats) -> Floats:
        if len(self.variances) < FEW_DIMENSIONS:
            return along
        shrunk = along * np.sqrt(self.variances / (self.variances + self.variances.mean()))
        placed: Floats = shrunk / np.sqrt(squared_norms(shrunk) + 1e-12)[:, None]
        return placed


def sample_and_axes(atlas: Atlas) -> tuple[Block, Axes]:
    sample = atlas.usual_items(MOST_SAMPLED + 1)  # a sample of just that size stays whole
    return sample, atlas.memo("axes", lambda: Axes.of(sample.compact.vectors()))
