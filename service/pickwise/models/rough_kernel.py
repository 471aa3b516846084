"""A kernel with nothing to fit, which steadies the fitted one while labels are few."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Floats, squared_distances
from pickwise.models.axes import FEW_DIMENSIONS, Axes, sample_and_axes
from pickwise.pool.atlas import Atlas

_LINEAR, _CONSTANT = 0.1, 0.3
_BY_FEATURE, _MOST_FEATURES = 1.0, 32


@dataclass(frozen=True)
class RoughKernel:
    """Exponential in the distance. A table of a few features adds the same for each by itself."""

    axes: Axes | None
    noise = 0.05

    @classmethod
    def of(cls, atlas: Atlas) -> RoughKernel:
        return cls(sample_and_axes(atlas)[1] if atlas.centres.shape[1] >= FEW_DIMENSIONS else None)

    def __call__(self, a: Floats, b: Floats) -> Floats:
        if self.axes is not None:
            a, b = (self.axes.for_kernel(vectors @ self.axes.directions) for vectors in (a, b))
        values: Floats = np.exp(-np.sqrt(squared_distances(a, b)) / 2)
        values += (_LINEAR * a) @ b.T + _CONSTANT
        if (dim := a.shape[1]) <= _MOST_FEATURES:
            for ours, theirs in zip(a.T * dim**0.5 / 2, b.T * dim**0.5 / 2, strict=True):
                values += _BY_FEATURE / dim * np.exp(-np.abs(ours[:, None] - theirs))
        return values
