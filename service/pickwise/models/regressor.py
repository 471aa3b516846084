"""The head for numbers: a Gaussian process whose deviations are fitted to its own errors."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pickwise.arrays import Floats, Ints
from pickwise.models.kernel_ridge import MOST_FITTED, MOST_SUPPORT, KernelRidge
from pickwise.models.matern import Matern, fit_matern
from pickwise.models.rough_kernel import RoughKernel
from pickwise.models.spread import Spread, fit_spread
from pickwise.models.travelling import Travelling
from pickwise.models.warping import Warp, tamed, warps
from pickwise.pool.atlas import Block
from pickwise.pool.geometry import FEATURES
from pickwise.pool.portable import PortableBlock
from pickwise.threads import CancelCheck, by_rows, never_cancelled

INTERVAL = 1.6449  # deviations on each side, which hold nine labels in ten
MOST_SEARCHED = 512  # labels that the kernel and the warp are chosen on
_LEAST_SEARCHED, _MOST_QUICK = 8, 256
_NOISIER = 30.0
_EVEN_LABELS = 40  # two fits weigh the same, as if so many labels had shown it
_BEND_GAIN = 0.98  # of the straight warp's error, which a bent one must be under


@dataclass(frozen=True)
class Regressor(Travelling):
    support: PortableBlock
    coefficients: Floats  # a column for the spread's kernel, and one for any rough kernel
    warp: Warp
    spread: Spread
    rough: RoughKernel | None = None
    widening: float = 1.0  # of the deviations, so that the intervals hold

    @property
    def nbytes(self) -> int:
        copies = 1 if self.rough is None else 3
        return copies * self.support.block.compact.codes.nbytes + self.spread.root.nbytes

    @cached_property
    def _rough_support(self) -> Floats:
        assert self.rough is not None
        return self.rough.place(self.support.block.compact.vectors())

    def warped(
        self, vectors: Floats, check_cancelled: CancelCheck = never_cancelled
    ) -> tuple[Floats, Floats]:
        """The mean and the deviation of each vector's warped label."""
        support, anchors = self.support.block.compact.vectors(), slice(len(self.spread.errors))

        def predict(rows: Floats) -> Floats:
            to_support = self.spread.kernel(rows, support)
            deviations = self.spread.at(rows, support[anchors], to_support[:, anchors])
            means = to_support @ self.coefficients[:, 0]
            if self.rough is not None:
                placed = self.rough.place(rows)
                means += self.rough(placed, self._rough_support) @ self.coefficients[:, 1]
            return np.column_stack([means, deviations])

        found = by_rows(predict, vectors, check_cancelled).astype("f8")
        return found[:, 0], found[:, 1]

    def restore(self, means: Floats, deviations: Floats) -> tuple[Floats, Floats]:
        values, deviations = self.warp.restore(means, deviations)
        return values, self.widening * deviations

    def predict(
        self, vectors: Floats, check_cancelled: CancelCheck = never_cancelled
    ) -> tuple[Floats, Floats]:
        """Values and their standard deviations. `vectors` have been through the geometry."""
        return self.restore(*self.warped(vectors, check_cancelled))


@dataclass(frozen=True)
class RegressorFit:
    regressor: Regressor
    fitted: Ints  # positions among the labels
    left_out: tuple[Floats, Floats]  # what `warped` gives each of those in a fit without it
    earlier: Regressor  # without the latest fifth of the labels

    @property
    def nbytes(self) -> int:
        return self.regressor.nbytes + 24 * len(self.fitted)


@dataclass(frozen=True)
class _Sample:
    """The labels that are fitted, in a random order."""

    fitted: Ints  # positions among all the labels
    block: Block
    vectors: Floats
    values: Floats

    @classmethod
    def of(cls, block: Block, values: Floats, most: int) -> _Sample:
        places = np.random.default_rng(0).random(len(values))
        places[[values.argmin(), values.argmax()]] = -1  # a warp is tried on those that place it
        fitted = np.argsort(places)[:most]
        block = block[fitted]
        return cls(fitted, block, block.compact.vectors(), tamed(values)[fitted])


@dataclass(frozen=True)
class _Solved:
    ridge: KernelRidge
    coefficients: Floats
    errors: Floats  # of each label, in a fit without it

    @classmethod
    def of(cls, ridge: KernelRidge, targets: Floats) -> _Solved:
        coefficients, errors = ridge.solve(targets[:, None])
        return cls(ridge, coefficients, errors[:, 0])


def fit_quickly(block: Block, values: Floats) -> Regressor:
    """With the usual kernel, on few labels."""
    sample, kernel = _Sample.of(block, values, _MOST_QUICK), Matern()
    ridge = KernelRidge.of(kernel, sample.vectors, kernel.noise)
    warp = _best_warp(ridge, sample.values)
    return _with_deviations(sample, warp, kernel, _Solved.of(ridge, warp.apply(sample.values)))[0]


def fit_regressor(block: Block, values: Floats, check_cancelled: CancelCheck) -> RegressorFit:
    sample, kernel, decided = _Sample.of(block, values, MOST_FITTED), Matern(), 0.0
    vectors, searched = sample.vectors, sample.vectors[:MOST_SEARCHED]
    warp = _best_warp(KernelRidge.of(kernel, searched, kernel.noise), sample.values)
    targets = warp.apply(sample.values)
    if searches := len(targets) >= _LEAST_SEARCHED and np.ptp(targets[:MOST_SEARCHED]) > 0:
        by_feature = block.atlas.geometry.kind == FEATURES
        kernel, decided = fit_matern(searched, targets[:MOST_SEARCHED], by_feature, check_cancelled)
    solved = _solve_robustly(
        KernelRidge.of(kernel, vectors, kernel.noise), targets, check_cancelled
    )
    # The kernel was chosen on these labels, so even a fit without one has seen something of it.
    solved = replace(solved, errors=solved.errors * math.exp(min(decided / len(targets), 0.5)))
    shares, rough = [(1.0, solved.ridge)], None
    if searches and len(targets) <= MOST_SEARCHED:
        rough = RoughKernel.of(block.atlas)
        theirs = _Solved.of(KernelRidge.of(rough, rough.place(vectors), rough.noise), targets)
        share = _share_of_second(solved.errors, theirs.errors)
        shares = [(1 - share, solved.ridge), (share, theirs.ridge)]
        solved = _mixed(solved, theirs, share)
    regressor, deviations = _with_deviations(sample, warp, kernel, solved, rough)
    column, is_early = targets[:, None].astype("f4"), sample.fitted < 0.8 * len(values)
    then = np.hstack([share * ridge.coefficients(column, is_early) for share, ridge in shares])
    left_out = targets - solved.errors, deviations
    return RegressorFit(regressor, sample.fitted, left_out, replace(regressor, coefficients=then))


def _solve_robustly(ridge: KernelRidge, targets: Floats, check_cancelled: CancelCheck) -> _Solved:
    """A wrong label that the search did not see would be fitted exactly, and spoil others."""
    best = _Solved.of(ridge, targets)
    while len(targets) > MOST_SEARCHED and _has_outliers(best.errors):
        check_cancelled()
        found = _Solved.of(best.ridge.noisier(_NOISIER), targets)
        if found.errors.std() > 0.99 * best.errors.std():
            break
        best = found
    return best


def _has_outliers(errors: Floats) -> bool:
    return bool(errors.std() > 2 * np.quantile(np.abs(errors), 0.8))


def _mixed(first: _Solved, second: _Solved, share: float) -> _Solved:
    coefficients = np.hstack([(1 - share) * first.coefficients, share * second.coefficients])
    return _Solved(first.ridge, coefficients, first.errors + share * (second.errors - first.errors))


def _share_of_second(first: Floats, second: Floats) -> float:
    """In the mean of two fits that has the least error, drawn toward a half."""
    gap, pull = first - second, _EVEN_LABELS * float(first @ first) / len(first) + 1e-30
    return float(np.clip((first @ gap + pull / 2) / (gap @ gap + pull), 0, 1))


def _best_warp(ridge: KernelRidge, values: Floats) -> Warp:
    """By the error, in the labels' own units, of fits without each of the ridge's labels."""
    tried = warps(values)
    if len(values) < _LEAST_SEARCHED:
        return tried[0]
    values = values[: len(ridge.support)]
    targets = np.column_stack([warp.apply(values) for warp in tried])
    left_out = targets - ridge.solve(targets)[1]

    def error(warp: Warp, means: Floats) -> float:
        guesses = warp.restore(means, np.zeros(len(means)))[0]
        return float(np.abs(guesses - values).mean()) / (_BEND_GAIN if warp.bends else 1)

    return tried[np.argmin(list(map(error, tried, left_out.T, strict=True)))]


def _with_deviations(
    sample: _Sample, warp: Warp, kernel: Matern, solved: _Solved, rough: RoughKernel | None = None
) -> tuple[Regressor, Floats]:
    """Also the warped deviation of each label, as if it had been left out."""
    values = sample.values
    varies = bool(np.ptp(values))  # if not, the error is guessed from the labels' size and number
    sizes = solved.errors if varies else np.full(len(values), 1 / len(values))
    spread, deviations = fit_spread(kernel, sample.vectors, solved.ridge, sizes)
    support = PortableBlock(sample.block[:MOST_SUPPORT])
    regressor = Regressor(support, solved.coefficients, warp, spread, rough)
    if varies:
        left_out = regressor.restore(warp.apply(values) - solved.errors, deviations)
        regressor = replace(regressor, widening=_widening(values, *left_out))
    return regressor, deviations


def _widening(values: Floats, means: Floats, deviations: Floats) -> float:
    """Conformal: the next label is as likely to take any place among the left-out errors."""
    level = min(0.9 * (len(values) + 1) / len(values), 1)
    needed = np.quantile(np.abs(values - means) / deviations, level) / INTERVAL
    return max(float(needed), 1e-3)
