"""The kernel for numbers, and the choice of its scales by marginal likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from pickwise.arrays import Floats, squared_distances, squared_norms
from pickwise.linalg import cholesky, whiten
from pickwise.threads import CancelCheck

_CONSTANT = 0.3
# Logs of the scale, the noise and the linear part's weight, with normal priors.
_USUAL, _SPREADS = np.log([0.6, 0.15, 0.1]), np.array([0.6, 1.2, 1.2])
_BOUNDS = [(-3.0, 3.0), (-8.0, 3.0), (-7.0, 3.0)]
_FEATURE_SPREAD = 0.7  # of the log of each feature's own scale
_MANY_FEATURES = 32  # with more, the labels can say less about each
_MOST_STEPS = 25


@dataclass(frozen=True)
class Matern:
    """Matern 3/2 on the scaled vectors, plus a linear part and a constant."""

    scales: Floats | float = float(np.exp(_USUAL[0]))
    noise: float = float(np.exp(_USUAL[1]))
    linear: float = float(np.exp(_USUAL[2]))

    def __call__(self, a: Floats, b: Floats) -> Floats:
        values = _shape(np.sqrt(3 * squared_distances(a * self.scales, b * self.scales)))
        values += (self.linear * a) @ b.T
        values += _CONSTANT
        return values

    def diagonal(self, vectors: Floats) -> Floats:
        values: Floats = 1 + self.linear * squared_norms(vectors) + _CONSTANT
        return values


def _shape(distances: Floats) -> Floats:
    return (1 + distances) * np.exp(-np.minimum(distances, 30))


def fit_matern(
    vectors: Floats, targets: Floats, by_feature: bool, check_cancelled: CancelCheck
) -> tuple[Matern, float]:
    """The likeliest kernel, and about how many of its numbers the labels have decided (MacKay)."""
    count, dim = vectors.shape
    x, features = vectors.astype("f8"), dim * by_feature
    inner, usual = x @ x.T, np.append(_USUAL, np.zeros(features))
    spread = _FEATURE_SPREAD * min(_MANY_FEATURES / dim, 1) ** 0.5
    spreads = np.append(_SPREADS, np.full(features, spread))

    def kernel_at(logs: Floats) -> Matern:
        scales = np.exp(logs[0] + logs[3:]).astype("f4") if features else float(np.exp(logs[0]))
        return Matern(scales, *np.exp(logs[1:3]).tolist())

    def loss(logs: Floats) -> tuple[float, Floats]:
        check_cancelled()
        kernel = kernel_at(logs)
        scaled = x * kernel.scales
        distances = np.sqrt(3 * squared_distances(scaled, scaled))
        shape = _shape(distances)
        root = cholesky(shape + kernel.linear * inner + _CONSTANT, kernel.noise)
        half = whiten(np.eye(count), root)
        inverse = half @ half.T
        dual = inverse @ targets
        misfit = float(targets @ dual)
        pull = inverse - np.outer(dual, dual * (count / misfit))  # twice the slope by the kernel
        by_distance = -3 * pull * shape / (1 + distances)
        by_scale = by_distance.sum(axis=1) @ scaled**2 - (scaled * (by_distance @ scaled)).sum(0)
        by_parts = kernel.noise * pull.trace() / 2, kernel.linear * np.vdot(pull, inner) / 2
        gradient = np.array([by_scale.sum(), *by_parts, *by_scale[:features]])
        off = (logs - usual) / spreads
        value = count / 2 * np.log(misfit) + np.log(root.diagonal()).sum() + off @ off / 2
        return value, gradient + off / spreads

    bounds, options = _BOUNDS + [(-4.0, 4.0)] * features, {"maxfun": _MOST_STEPS, "ftol": 1e-4}
    best = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return kernel_at(best.x), float(np.square((best.x - usual) / spreads).sum())
