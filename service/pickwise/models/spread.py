"""How far a predicted number may be from the truth."""

import math
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Floats, blocks, squared_distances, squared_norms
from pickwise.linalg import whiten
from pickwise.models.kernel_ridge import KernelRidge
from pickwise.models.matern import Matern
from pickwise.threads import parallel

_MOST_ANCHORS = 512  # labels that tell how well each place is covered, and how noisy it is
_NEAR = 12  # about so many of those make a neighbourhood
_USUAL_LABELS = 4.0  # a neighbourhood's error is drawn toward the usual one by so many labels
_WILD = 4.0  # times the usual error, beyond which an error counts no more


@dataclass(frozen=True)
class Spread:
    """The deviation of a warped label: more far from the labels, and where the fit has erred."""

    kernel: Matern
    root: Floats  # of the anchors' covariance
    errors: Floats  # the anchors' left-out errors over what the process expects, of mean 1
    size: float

    def at(self, vectors: Floats, anchors: Floats, to_anchors: Floats) -> Floats:
        explained = squared_norms(whiten(to_anchors.copy(), self.root))
        variance = np.maximum(self.kernel.diagonal(vectors) - explained, 0) + self.kernel.noise
        deviations: Floats = self.size * np.sqrt(variance) * self.nearby(vectors, anchors)
        return deviations

    def nearby(self, vectors: Floats, anchors: Floats, are_anchors: bool = False) -> Floats:
        scales, near = self.kernel.scales, min(_NEAR, len(anchors) - 1)
        distances = squared_distances(vectors * scales, anchors * scales)
        if are_anchors:
            np.fill_diagonal(distances, np.inf)
        reach = np.partition(distances, near, axis=1)[:, near : near + 1]
        weights = np.sqrt(np.maximum(1 - distances / np.minimum(reach + 1e-12, 1e30), 0))
        weights *= near / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
        total = weights @ self.errors + _USUAL_LABELS
        errors: Floats = total / (weights.sum(axis=1) + _USUAL_LABELS)
        return errors


def fit_spread(
    kernel: Matern, vectors: Floats, ridge: KernelRidge, errors: Floats
) -> tuple[Spread, Floats]:
    """Also the deviation of each label, as if it had been left out. `ridge` is of `vectors`."""
    first, to_support = ridge.first(_MOST_ANCHORS, kernel.noise), ridge.to_support
    anchors, count, root = first.support, len(first.support), first.root
    expected = first.precisions**-0.5
    sizes = np.abs(errors[:count]) / expected + 1e-6
    sizes = np.minimum(sizes, _WILD * np.quantile(sizes, 0.75))
    spread = Spread(
        kernel,
        root.astype("f4"),
        sizes / sizes.mean(),
        math.sqrt(math.pi / 2) * float(sizes.mean()),
    )
    own = spread.size * expected * spread.nearby(anchors, anchors, are_anchors=True)

    def of_others(part: slice) -> Floats:
        return spread.at(vectors[count:][part], anchors, to_support[count:][part, :count])

    others = parallel(of_others, list(blocks(len(vectors) - count, 512)))
    return spread, np.concatenate([own, *others])
