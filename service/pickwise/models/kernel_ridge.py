"""Kernel ridge regression of any targets. Fits to parts of the labels share most of their work."""

import copy
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from pickwise.arrays import Bools, Floats, squared_norms
from pickwise.linalg import cholesky, solve_ridge, whiten
from pickwise.models.ridge import MOST_SUPPORT
from pickwise.threads import by_rows

_JITTER = 1e-4  # of the kernel's diagonal, so that float32 can factor it
_ROUNDING = 1e-6  # of a float32 sum of squares


class KernelRidge:
    """The first MOST_SUPPORT vectors are support. Any others are fitted through those (Nystrom)."""

    def __init__(
        self, kernel: Callable[[Floats, Floats], Floats], vectors: Floats, noise: float
    ) -> None:
        self.support, self._noise = vectors[:MOST_SUPPORT], noise
        self.to_support = by_rows(lambda rows: kernel(rows, self.support), vectors)
        self._is_exact = len(vectors) <= MOST_SUPPORT

    def noisier(self, factor: float) -> KernelRidge:
        other = copy.copy(self)
        other._noise *= factor
        return other

    def coefficients(self, targets: Floats, kept: Bools) -> Floats:
        """A row for each vector of the support, from the `kept` rows of `targets`."""
        if self._is_exact:
            found = np.zeros(targets.shape, "f4")
            matrix = self.to_support[kept][:, kept].astype("f8")
            found[kept] = solve_ridge(matrix, targets[kept], self._noise)
            return found
        root, features, gram = self._nystrom
        omitted = features[~kept]
        moment = features.T @ (targets * kept[:, None])
        weights = solve_ridge(gram - omitted.T @ omitted, moment, self._summed_noise)
        return np.asarray(solve_triangular(root.T, weights), "f4")

    def left_out_share(self) -> Floats:
        """Divided by this, each residual of the whole fit is that of a fit without its label."""
        if self._is_exact:
            return self._noise * inverse_diagonal(
                cholesky(self.to_support.astype("f8"), self._noise)
            )
        _, features, gram = self._nystrom
        root = cholesky(gram, self._summed_noise)
        return np.maximum(
            1 - by_rows(lambda rows: squared_norms(whiten(rows, root)), features), 1e-3
        )

    @property
    def _summed_noise(self) -> float:
        return self._noise + _ROUNDING * len(self.to_support)

    @cached_property
    def _nystrom(self) -> tuple[Floats, Floats, Floats]:
        prior = self.to_support[:MOST_SUPPORT]
        root = cholesky(prior, _JITTER * float(prior.diagonal().mean()))
        features = by_rows(lambda rows: whiten(rows, root), self.to_support)
        return root, features, by_rows(lambda rows: rows @ features, features.T)


def inverse_diagonal(root: Floats) -> Floats:
    """Of the inverse of the matrix whose lower Cholesky factor this is."""
    return squared_norms(whiten(np.eye(len(root), dtype=root.dtype), root))
