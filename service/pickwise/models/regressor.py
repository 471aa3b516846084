"""The head for numbers: a Gaussian process whose deviations are fitted to its own errors."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pickwise.arrays import Bools, Floats, Ints, blocks, squared_distances, squared_norms
from pickwise.linalg import cholesky, whiten
from pickwise.models.kernel_ridge import KernelRidge, inverse_diagonal
from pickwise.models.matern import Matern, fit_matern
from pickwise.models.ridge import MOST_FITTED, MOST_SUPPORT
from pickwise.models.rough_kernel import RoughKernel
from pickwise.models.warping import Warp, tamed, warps
from pickwise.pool.atlas import Block
from pickwise.pool.geometry import FEATURES
from pickwise.pool.portable import PortableBlock
from pickwise.threads import CancelCheck, never_cancelled, parallel

INTERVAL = 1.6449  # deviations on each side, which hold nine labels in ten
MOST_SEARCHED = 512  # labels that the kernel and the warp are chosen on
_LEAST_SEARCHED, _MOST_QUICK = 8, 256
_MOST_ANCHORS = 512  # labels that tell how well each place is covered, and how noisy it is
_NEAR = 12  # about so many of those make a neighbourhood
_USUAL_LABELS = 4.0  # a neighbourhood's error is drawn toward the usual one by so many labels
_WILD = 4.0  # times the usual error, beyond which an error counts no more
_NOISIER = 30.0
_EVEN_LABELS = 40  # two fits weigh the same, as if so many labels had shown it
_BEND_GAIN = 0.98  # of the straight warp's error, which a bent one must be under


@dataclass(frozen=True)
class Spread:
    """The deviation of a warped label: more far from the labels, and where the fit has erred."""

    kernel: Matern
    root: Floats  # of the anchors' covariance
    errors: Floats  # the anchors' left-out errors over what the process expects, of mean 1
    size: float

    def at(self, vectors: Floats, anchors: Floats, to_anchors: Floats) -> Floats:
        explained = squared_norms(whiten(np.ascontiguousarray(to_anchors), self.root))
        variance = np.maximum(self.kernel.diagonal(vectors) - explained, 0) + self.kernel.noise
        return self.size * np.sqrt(variance) * self.nearby(vectors, anchors)

    def nearby(self, vectors: Floats, anchors: Floats, are_anchors: bool = False) -> Floats:
        scales, near = self.kernel.scales, min(_NEAR, len(anchors) - 1)
        distances = squared_distances(vectors * scales, anchors * scales)
        if are_anchors:
            np.fill_diagonal(distances, np.inf)
        reach = np.partition(distances, near, axis=1)[:, near, None]
        weights = np.sqrt(np.maximum(1 - distances / np.minimum(reach + 1e-12, 1e30), 0))
        weights *= near / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
        total = weights @ self.errors + _USUAL_LABELS
        return np.asarray(total / (weights.sum(axis=1) + _USUAL_LABELS))


@dataclass(frozen=True)
class Regressor:
    support: PortableBlock
    coefficients: Floats
    warp: Warp
    spread: Spread
    rough: tuple[RoughKernel, Floats] | None = None  # with its own coefficients
    widening: float = 1.0  # of the deviations, so that the intervals hold

    @property
    def nbytes(self) -> int:
        return self.support.block.compact.codes.nbytes + self.spread.root.nbytes

    def warped(
        self, vectors: Floats, check_cancelled: CancelCheck = never_cancelled
    ) -> tuple[Floats, Floats]:
        """The mean and the deviation of each vector's warped label."""
        support, anchors = self.support.block.compact.vectors(), slice(len(self.spread.errors))

        def predict(part: slice) -> Floats:
            to_support = self.spread.kernel(vectors[part], support)
            deviations = self.spread.at(vectors[part], support[anchors], to_support[:, anchors])
            means = to_support @ self.coefficients
            if self.rough is not None:
                means += self.rough[0](vectors[part], support) @ self.rough[1]
            return np.array([means, deviations])

        parts = parallel(predict, list(blocks(len(vectors), 512)), check_cancelled)
        means, deviations = np.hstack([np.empty((2, 0)), *parts])
        return means, deviations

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


def fit_regressor(
    block: Block, values: Floats, check_cancelled: CancelCheck, quick: bool = False
) -> RegressorFit:
    """A `quick` fit takes the usual kernel, and few labels."""
    most = _MOST_QUICK if quick else MOST_FITTED
    places = np.random.default_rng(0).random(len(values))
    places[[values.argmin(), values.argmax()]] = -1  # a warp is tried on the labels that place it
    fitted = np.argsort(places)[:most]
    is_early = fitted < 0.8 * len(values)
    block, values = block[fitted], tamed(values)[fitted]
    vectors, kernel = block.compact.vectors(), Matern()
    searched = vectors[:MOST_SEARCHED]
    warp = _best_warp(kernel, searched, values)
    targets = warp.apply(values)
    searches = not quick and len(values) >= _LEAST_SEARCHED and np.ptp(targets[:MOST_SEARCHED]) > 0
    decided = 0.0
    if searches:
        by_feature = block.atlas.geometry.kind == FEATURES
        kernel, decided = fit_matern(searched, targets[:MOST_SEARCHED], by_feature, check_cancelled)
    ridge = KernelRidge(kernel, vectors, kernel.noise)
    now, then, errors = _solve(ridge, targets, is_early)
    # Wrong labels that the search did not see would be fitted exactly, and spoil their neighbours.
    while len(values) > MOST_SEARCHED and errors.std() > 2 * np.quantile(np.abs(errors), 0.8):
        check_cancelled()
        found = _solve(ridge := ridge.noisier(_NOISIER), targets, is_early)
        if found[2].std() > 0.99 * errors.std():
            break
        now, then, errors = found
    # The kernel was chosen on these labels, so even a fit without one has seen something of it.
    errors *= math.exp(min(decided / len(values), 0.5))
    rough_now = rough_then = None
    if searches and len(values) <= MOST_SEARCHED:
        rough = RoughKernel.of(block.atlas)
        theirs = _solve(KernelRidge(rough, vectors, rough.noise), targets, is_early)
        share = _share_of_second(errors, theirs[2])
        rough_now, rough_then = (rough, share * theirs[0]), (rough, share * theirs[1])
        now, then, errors = (
            (1 - share) * now,
            (1 - share) * then,
            errors + share * (theirs[2] - errors),
        )
    varies = bool(np.ptp(values))  # if not, the error is guessed from the labels' size and number
    sizes = errors if varies else np.full(len(values), 1 / len(values))
    spread, deviations = _fit_spread(kernel, vectors, ridge.to_support, sizes)
    regressor = Regressor(PortableBlock(block[:MOST_SUPPORT]), now, warp, spread, rough_now)
    left_out = targets - errors, deviations
    if varies:
        regressor = replace(regressor, widening=_widening(values, *regressor.restore(*left_out)))
    earlier = replace(regressor, coefficients=then, rough=rough_then)
    return RegressorFit(regressor, fitted, left_out, earlier)


def _solve(ridge: KernelRidge, targets: Floats, is_early: Bools) -> tuple[Floats, Floats, Floats]:
    """The coefficients from all the labels and from the early ones, and the left-out errors."""
    column = targets[:, None].astype("f4")
    now, then = (
        ridge.coefficients(column, kept)[:, 0] for kept in (np.ones_like(is_early), is_early)
    )
    return now, then, (targets - ridge.to_support @ now) / ridge.left_out_share()


def _share_of_second(first: Floats, second: Floats) -> float:
    """In the mean of two fits that has the least error, drawn toward a half."""
    gap, pull = first - second, _EVEN_LABELS * float(first @ first) / len(first) + 1e-30
    return float(np.clip((first @ gap + pull / 2) / (gap @ gap + pull), 0, 1))


def _best_warp(kernel: Matern, vectors: Floats, values: Floats) -> Warp:
    """By the error, in the labels' own units, of fits without each of the first labels."""
    straight, *bent = warps(values)
    if len(values) < _LEAST_SEARCHED:
        return straight
    values = values[: len(vectors)]
    half = whiten(
        np.eye(len(vectors)), cholesky(kernel(vectors, vectors).astype("f8"), kernel.noise)
    )

    def error(warp: Warp) -> float:
        targets = warp.apply(values)
        means = targets - half @ (targets @ half) / squared_norms(half)
        guesses = warp.restore(means, np.zeros(len(means)))[0]
        return float(np.abs(guesses - values).mean()) / (_BEND_GAIN if warp.bends else 1)

    return min([straight, *bent], key=error)


def _fit_spread(
    kernel: Matern, vectors: Floats, to_support: Floats, errors: Floats
) -> tuple[Spread, Floats]:
    """Also the deviation of each label, as if it had been left out."""
    count = min(len(vectors), _MOST_ANCHORS)
    anchors, root = vectors[:count], cholesky(to_support[:count, :count].astype("f8"), kernel.noise)
    expected = inverse_diagonal(root) ** -0.5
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


def _widening(values: Floats, means: Floats, deviations: Floats) -> float:
    """Conformal: the next label is as likely to take any place among the left-out errors."""
    level = min(0.9 * (len(values) + 1) / len(values), 1)
    needed = np.quantile(np.abs(values - means) / deviations, level) / INTERVAL
    return max(float(needed), 1e-3)
