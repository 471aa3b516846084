"""The head that answers Predict for tags.

A kernel ridge teaches a linear one on a sample of the pool, and their scores are added. Fits
without some of the labels show what chance a score stands for. Class vectors give the kernel
ridge its prior mean, and it fits what they leave unexplained.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, ndtri

from pickwise.arrays import Bools, Floats, Ints, are_in
from pickwise.models.axes import Axes, sample_and_axes
from pickwise.models.kernel_ridge import MOST_FITTED, MOST_SUPPORT, KernelRidge
from pickwise.models.ridge import kernel
from pickwise.models.tag_calibration import TagCalibration
from pickwise.models.tag_guides import TagGuides
from pickwise.models.travelling import Travelling
from pickwise.pool.atlas import Block
from pickwise.pool.portable import PortableBlock
from pickwise.threads import CancelCheck, by_rows, never_cancelled, parallel

FOLDS = 5
_NOISE, _CONSTANT = 0.2, 0.1
_SHARPNESS, _ROUNDS = 3.0, 2
_GUESSED_LABELS = 100  # with so many labels of a tag, the pool's guesses count half as much


def _kernel(a: Floats, b: Floats) -> Floats:
    return kernel(a, b) + _CONSTANT


@dataclass(frozen=True)
class Scorer:
    """Its scores have a mean of 0 and a deviation of 1 over the pool. Each tag has a column."""

    coefficients: Floats
    slopes: Floats
    offsets: Floats

    def __call__(self, to_support: Floats, along: Floats) -> Floats:
        scores: Floats = to_support @ self.coefficients + along @ self.slopes + self.offsets
        return scores


@dataclass(frozen=True)
class Tagger(Travelling):
    support: PortableBlock
    axes: Axes
    scorer: Scorer
    calibration: TagCalibration

    @cached_property
    def _kernel_support(self) -> Floats:
        return self.axes.apply(self.support.block.compact.vectors())

    def probabilities(
        self, vectors: Floats, check_cancelled: CancelCheck = never_cancelled
    ) -> Floats:
        """`vectors` have been through the geometry."""
        axes, support = self.axes, self._kernel_support

        def predict(rows: Floats) -> Floats:
            along = rows @ axes.directions
            return self.calibration(self.scorer(_kernel(axes.for_kernel(along), support), along))

        return by_rows(predict, vectors, check_cancelled)


@dataclass(frozen=True)
class TaggerFit:
    tagger: Tagger
    fitted: Ints  # positions among the labels
    left_out: Floats  # the probabilities of those, each from a fit without it
    change: Floats  # by tag: the mean squared change over the pool from the latest fifth
    on_pool: Floats  # the probabilities of a sample of the pool

    @property
    def nbytes(self) -> int:
        arrays = self.left_out, self.on_pool, self.tagger.scorer.coefficients
        return 2 * self.tagger.support.block.compact.codes.nbytes + sum(a.nbytes for a in arrays)


class _Fitting:
    def __init__(
        self, block: Block, tags: csr_array, guides: TagGuides | None, test_rows: Ints
    ) -> None:
        self.fitted, self._guides, self._count = _chosen_for_fitting(tags), guides, tags.shape[0]
        block, self.tags = block[self.fitted], tags[self.fitted].toarray().astype("f4")
        sample, self.axes = sample_and_axes(block.atlas)
        if not (is_test := are_in(sample.rows, test_rows)).all() and is_test.any():
            sample = sample[np.flatnonzero(~is_test)]
        self.along = block.compact.vectors() @ self.axes.directions
        self.ridge = KernelRidge.of(_kernel, self.axes.for_kernel(self.along), _NOISE)
        self._pool = sample.compact.vectors() @ self.axes.directions
        to_support = partial(_kernel, b=self.ridge.support)
        self._pool_to_support = by_rows(to_support, self.axes.for_kernel(self._pool))
        _, self._in_pool, self._labelled = np.intersect1d(
            sample.rows, block.rows, return_indices=True
        )

    def on_pool(self, scorer: Scorer) -> Floats:
        return scorer(self._pool_to_support, self._pool)

    def _prior(self, kept: Bools) -> tuple[Floats, Floats]:
        if self._guides is None:
            none = np.zeros((self.along.shape[1], self.tags.shape[1]), "f4")
            return none, none[0]
        heard = np.ones(self._count, bool)
        heard[self.fitted] = kept
        return self._guides.linear_prior(heard)

    def scorer(self, kept: Bools) -> Scorer:
        counts = self.tags[kept].sum(axis=0)
        shares = counts / max(int(kept.sum()), 1)
        prior, trust = self._prior(kept)
        unexplained = self.tags - self.along @ prior
        unexplained -= unexplained[kept].sum(axis=0) / max(int(kept.sum()), 1)
        coefficients = self.ridge.coefficients(unexplained, kept)
        raw = self._pool_to_support @ coefficients + self._pool @ prior
        taught, scale = _standardised(raw)
        border, believed = -ndtri(shares.clip(1e-3, 1 - 1e-3)).astype("f4"), taught
        variances, known = self.axes.variances[:, None], kept[self._labelled]
        for _ in range(_ROUNDS):
            guesses = expit(_SHARPNESS * (believed - border))
            guesses[self._in_pool[known]] = self.tags[self._labelled[known]]
            slopes = (
                self._pool.T @ (guesses - guesses.mean(axis=0)) / (variances + variances.mean())
            )
            linear, linear_scale = _standardised(self._pool @ slopes)
            # A curved border teaches a line little, and the line then has as little say.
            say = np.maximum((linear * taught).mean(axis=0), 0) / (1 + counts / _GUESSED_LABELS)
            believed, total_scale = _standardised(taught + say * linear)
        # Until a tag has labels with it and without it, only its vectors speak for it.
        total_scale *= np.where((shares > 0) & (shares < 1), 1, trust)
        coefficients *= scale * total_scale
        slopes = (say * linear_scale * slopes + scale * prior) * total_scale
        usual = self._pool_to_support.mean(axis=0) @ coefficients + self._pool.mean(axis=0) @ slopes
        return Scorer(coefficients, slopes, -usual)


def _standardised(scores: Floats) -> tuple[Floats, Floats]:
    """Also each column's factor."""
    factors = 1 / (scores.std(axis=0) + 1e-6)
    return (scores - scores.mean(axis=0)) * factors, factors


def _chosen_for_fitting(tags: csr_array) -> Ints:
    """Of many labels, a sample that favours the rare tags."""
    if tags.shape[0] <= MOST_SUPPORT:
        return np.arange(tags.shape[0])
    appeal = np.sqrt(1 / tags.shape[0] + tags @ (1 / np.maximum(tags.sum(axis=0), 1)))
    return np.argsort(np.random.default_rng(0).random(len(appeal)) / appeal)[:MOST_FITTED]


def fit_tagger(
    block: Block,
    tags: csr_array,
    guides: TagGuides | None,
    test_rows: Ints,
    check_cancelled: CancelCheck,
) -> TaggerFit:
    """`tags` has a row for each item of the block, with 1 for each tag that it has.

    With `guides`, there need be no label. It makes no guesses about the pool's `test_rows`.
    """
    fitting = _Fitting(block, tags, guides, test_rows)
    fitted = fitting.fitted
    whole = fitting.scorer(np.ones(len(fitted), bool))  # first, so that the others share its work
    scores, earlier = np.zeros(fitting.tags.shape, "f4"), whole
    if guides is not None and not len(fitted):
        calibration = guides.usual_curves()[0]
    else:
        fold = np.arange(len(fitted)) % FOLDS
        omissions = [*(fold == number for number in range(FOLDS)), fitted >= 0.8 * tags.shape[0]]
        *trials, earlier = parallel(lambda out: fitting.scorer(~out), omissions, check_cancelled)
        for trial, omitted in zip(trials, omissions, strict=False):
            scores[omitted] = trial(fitting.ridge.to_support[omitted], fitting.along[omitted])
        calibration = TagCalibration.fit(scores, fitting.tags, tags.mean(axis=0), check_cancelled)
        calibration = calibration if guides is None else guides.steadied(calibration)
    now, then = (calibration(fitting.on_pool(scorer)) for scorer in (whole, earlier))
    support = PortableBlock(block[fitted[:MOST_SUPPORT]])
    tagger = Tagger(support, fitting.axes, whole, calibration)
    return TaggerFit(tagger, fitted, calibration(scores), np.square(now - then).mean(axis=0), now)
