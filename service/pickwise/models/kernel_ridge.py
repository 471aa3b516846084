"""Kernel ridge regression of any targets. Fits to parts of the labels share most of their work."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from pickwise.arrays import Bools, Floats, squared_norms
from pickwise.linalg import cholesky, inverse_diagonal, solve_factored, solve_ridge, whiten
from pickwise.threads import by_rows

MOST_SUPPORT = 2048
MOST_FITTED = 16_384
_JITTER = 1e-4  # of the kernel's diagonal, so that float32 can factor it
ROUNDING = 1e-6  # of a float32 sum of squares


def solve_exactly(root: Floats, precisions: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and each row's error in a fit without it."""
    found = solve_factored(root, targets)
    return found.astype("f4"), found / precisions[:, None]


@dataclass(frozen=True)
class KernelRidge:
    """The first MOST_SUPPORT vectors are support. Any others are fitted through those (Nystrom)."""

    support: Floats
    to_support: Floats  # the kernel, from every vector
    noise: float

    @classmethod
    def of(
        cls, kernel: Callable[[Floats, Floats], Floats], vectors: Floats, noise: float
    ) -> KernelRidge:
        support = vectors[:MOST_SUPPORT]
        return cls(support, by_rows(lambda rows: kernel(rows, support), vectors), noise)

    def noisier(self, factor: float) -> KernelRidge:
        return replace(self, noise=factor * self.noise)

    def first(self, count: int, noise: float) -> KernelRidge:
        """Of so many of the vectors, which must not be more than MOST_SUPPORT."""
        if count >= len(self.to_support) and noise == self.noise:
            return self  # with what it has factored
        return KernelRidge(self.support[:count], self.to_support[:count, :count], noise)

    @cached_property
    def root(self) -> Floats:
        """The Cholesky factor of the support's covariance, with its noise."""
        return cholesky(self.to_support[: len(self.support)].astype("f8"), self.noise)

    @cached_property
    def precisions(self) -> Floats:
        """The diagonal of that covariance's inverse."""
        return inverse_diagonal(self.root)

    def solve(self, targets: Floats) -> tuple[Floats, Floats]:
        """The coefficients from all the labels, and each one's error in a fit without it."""
        if self._is_exact:
            return solve_exactly(self.root, self.precisions, targets)
        found = self.coefficients(targets.astype("f4"), np.ones(len(targets), bool))
        _, features, gram = self._nystrom
        root = cholesky(gram, self._summed_noise)
        leverage = by_rows(lambda rows: squared_norms(whiten(rows, root)), features)
        return found, (targets - self.to_support @ found) / np.maximum(1 - leverage, 1e-3)[:, None]

    def coefficients(self, targets: Floats, kept: Bools) -> Floats:
        """A row for each vector of the support, from the `kept` rows of `targets`."""
        if self._is_exact:
            found = np.zeros(targets.shape, "f4")
            matrix = self.to_support[kept][:, kept].astype("f8")
            found[kept] = solve_ridge(matrix, targets[kept], self.noise)
            return found
        root, features, gram = self._nystrom
        omitted = features[~kept]
        moment = features.T @ (targets * kept[:, None])
        weights = solve_ridge(gram - omitted.T @ omitted, moment, self._summed_noise)
        return np.asarray(solve_triangular(root.T, weights), "f4")

    @property
    def _is_exact(self) -> bool:
        return len(self.to_support) == len(self.support)

    @property
    def _summed_noise(self) -> float:
        return self.noise + ROUNDING * len(self.to_support)

    @cached_property
    def _nystrom(self) -> tuple[Floats, Floats, Floats]:
        prior = self.to_support[:MOST_SUPPORT]
        root = cholesky(prior, _JITTER * float(prior.diagonal().mean()))
        features = by_rows(lambda rows: whiten(rows, root), self.to_support)
        return root, features, by_rows(lambda rows: rows @ features, features.T)
