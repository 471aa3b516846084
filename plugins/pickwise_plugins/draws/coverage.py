"""The draw of `auto`: each slot takes the item whose label would teach most about the others."""

import math

import numpy as np
from scipy.linalg import blas

from pickwise.terms import (
    EVERY_TASK,
    Candidates,
    Context,
    Draw,
    Floats,
    Ints,
    Items,
    RoundedSearch,
    Slots,
    parallel,
    together,
)
from pickwise_plugins.draws.forms import Chosen, gathered, narrowed, sharing_cells
from pickwise_plugins.draws.process import HeadBeliefs, Kernel, Shape, posterior
from pickwise_plugins.draws.regions import split

MEMBERSHIP_STRENGTH = 0.5
ERROR_WEIGHT = 4.0
# Up to so many candidates and known items, one process takes them all. Early labels are far apart,
# and the covariance then removed far. Later ones screen each region from the others.
_WHOLE_CANDIDATES, _WHOLE_KNOWN = 2500, 512
_REGION_CANDIDATES, _REGION_KNOWN = 512, 256
_MOST_LABELLED, _MOST_LEASED = 2048, 4096
_TRUSTED = 0.5  # a class vector of this weight covers its place as a label would
_LONG, _SKETCHED_NUMBERS = 16_384, 2**22
_COMPARED = 2500  # for each slot of a large display, so that time grows in line with its size


class Coverage(Draw):
    """Each slot takes the item whose label would teach most about the others."""

    name = "coverage"
    tasks = EVERY_TASK
    uses_predictions = defers_copies = gives_variance_removed = True
    stream_exploration = 0.5

    def shape(self, context: Context) -> Shape:
        """A class fills a part of the pool, which a line can cut off. Tags are more scattered."""
        return Shape() if context.exclusive else Shape(linear=1)

    def fill(self, slots: Slots, candidates: Candidates, context: Context) -> None:
        regions = _conditioned(self.shape(context), slots, candidates, context)
        fill_greedily(regions, candidates.stands_for, slots)


class GradedCoverage(Coverage):
    """Coverage for a target that changes by degrees, such as a number."""

    name = "graded-coverage"
    early_shortlist = 2000

    def shape(self, context: Context) -> Shape:
        return Shape("vectors", pointed=True, linear=0.05, constant=0.1, noise=0.05)


def _known(slots: Slots, items: Items, context: Context) -> Chosen:
    """The labelled items first, then the pending ones, then the class vectors that are trusted."""
    labelled, pending = context.labelled_items, slots.pending
    known = [
        (labelled, np.arange(len(labelled))[sharing_cells(labelled, items, _MOST_LABELLED)]),
        (pending, np.arange(len(pending))[-_MOST_LEASED:]),
    ]
    # A tag's vector is a direction, and stands for no item.
    if context.exclusive and len(trusted := np.flatnonzero(context.guides.weights > _TRUSTED)):
        known.append((context.guide_items, trusted[:_MOST_LEASED]))
    return known


def _labelled_among(known: Chosen) -> Ints:
    """Positions in `context.labelled`."""
    _, positions = known[0]
    return positions


def _conditioned(
    shape: Shape, slots: Slots, candidates: Candidates, context: Context
) -> list[Region]:
    """The shortlist in regions, each given the known items near it."""
    items = candidates.items
    known = _known(slots, items, context)
    count = sum(len(positions) for _, positions in known)
    # A process that sees a small part of the labels has nothing to teach the head.
    sees_all = len(_labelled_among(known)) == len(context.labelled)
    teaches = candidates.probabilities if sees_all else None
    usual = np.empty(0) if teaches is None else teaches.mean(axis=0)
    mass = np.maximum(np.exp(candidates.log_membership), 1 / len(items)).astype("f4")
    searched, parts = None, [np.arange(len(items))]
    if len(items) > _WHOLE_CANDIDATES or count > _WHOLE_KNOWN:
        searched, parts = together(
            lambda: RoundedSearch(gathered(known, "smoothed")), lambda: _regions(items)
        )

    def region(members: Ints) -> Region:
        near = known
        if searched is not None and count > _REGION_KNOWN:
            probes = members[:: -(-2 * len(members) // _REGION_KNOWN)]
            nearest = searched.nearest(gathered([(items, probes)], "smoothed"), _REGION_KNOWN)
            near = narrowed(known, nearest)
        kernel = Kernel(shape, gathered([(items, members), *near], shape.form))
        covariance, errors = posterior(
            kernel,
            len(members),
            context.labelled.classes[_labelled_among(near)],
            None if teaches is None else HeadBeliefs(teaches[members], usual),
        )
        share = -(-slots.count * len(members) // len(items))
        return Region(members, covariance, errors, mass[members], share, shape.noise)

    return parallel(region, parts)


def _regions(items: Items) -> list[Ints]:
    """A long shortlist is cut by a sketch of its vectors, and finer, which both save memory."""
    is_long = len(items) > _LONG
    width = max(_SKETCHED_NUMBERS // len(items), 1)
    vectors = gathered([(items, np.arange(len(items)))], "smoothed", width)
    return split(vectors, _REGION_CANDIDATES // (2 if is_long else 1))


class Region:
    """What a label on each of some candidates would remove of their variance and squared errors.

    Conditioning on a pick subtracts v v' from the covariance. The matrix itself is left alone, and
    the two sums over it, `_removed` and `_spread`, are updated instead.
    """

    def __init__(
        self,
        members: Ints,
        covariance: Floats,
        errors: Floats,
        mass: Floats,
        slots: int,
        noise: float,
    ) -> None:
        self.members, self._covariance, self._mass = members, covariance, mass
        self._variance, self._noise = covariance.diagonal() + noise, noise
        self._removed = np.square(covariance) @ mass
        self._both = np.array([errors.T, (errors.T * mass) @ covariance], "f4", order="C")
        self._errors, self._spread = self._both
        self._past, self._picks = np.empty((min(slots, len(mass)), len(mass)), "f4"), 0

    def gains(self) -> tuple[Floats, Floats]:
        """In variance alone, and with the head's errors."""
        variance = np.maximum(self._variance, self._noise, out=self._variance)
        coverage = np.maximum(self._removed, 1e-20) / variance
        squared, crossed = np.einsum("kci,ci->ki", self._both, self._errors)
        taught = (2 * crossed - squared * coverage) / variance
        return coverage, np.maximum(coverage + ERROR_WEIGHT * taught, coverage / 100)

    def condition_on(self, pick: int) -> Floats:
        """Returns the variance that each member loses."""
        if self._picks == len(self._past):  # it gets more than its share of the slots
            self._past = np.pad(self._past, ((0, self._picks // 2 + 8), (0, 0)))
        earlier, root = self._past[: self._picks], math.sqrt(self._variance[pick])
        v = self._past[self._picks]
        np.divide(self._covariance[pick] - earlier[:, pick] @ earlier, root, out=v)
        # Rounding among far outliers could remove more variance than there is, and diverge.
        most = np.sqrt(self._variance - self._noise)
        np.minimum(np.maximum(v, -most, out=v), most, out=v)
        self._picks += 1
        weighted, step = v * self._mass, self._errors[:, pick] / root
        # symv reads only half of the matrix.
        echo = blas.ssymv(1, self._covariance.T, weighted) - earlier @ weighted @ earlier
        overlap = float(v @ weighted)
        self._removed += v * (overlap * v - 2 * echo)
        _subtract_outer(self._spread, self._errors @ weighted - overlap * step, v)
        _subtract_outer(self._spread, step, echo)
        _subtract_outer(self._errors, step, v)
        lost: Floats = v * v
        self._variance -= lost
        return lost


def _subtract_outer(matrix: Floats, column: Floats, row: Floats) -> None:
    """In place, which needs a contiguous float32 matrix."""
    blas.sger(-1, row, column, a=matrix.T, overwrite_a=True)


def _next_pick(merit: Floats, slots: Slots) -> int | None:
    stride = len(merit) // _COMPARED
    if stride > 1:
        among = slice(slots.filled % stride, None, stride)
        if (pick := slots.best(merit[among], MEMBERSHIP_STRENGTH, among)) is not None:
            return int(among.start + stride * pick)
    return slots.best(merit, MEMBERSHIP_STRENGTH)


def fill_greedily(regions: list[Region], stands_for: Floats, slots: Slots) -> None:
    """From whichever region has the most to gain."""
    count = len(stands_for)
    merit, (home, position) = np.empty(count), np.empty((2, count), int)
    coverages = [0.0] * len(regions)

    def appraise(number: int) -> None:
        coverage, gain = regions[number].gains()
        coverages[number], merit[regions[number].members] = float(coverage.sum()), np.log(gain)

    for number, region in enumerate(regions):
        home[region.members], position[region.members] = number, np.arange(len(region.members))
        appraise(number)
    while (pick := _next_pick(merit, slots)) is not None:
        region = regions[home[pick]]
        lost = region.condition_on(position[pick])
        # The variance removed from the whole pool; the divisor evens out the slots.
        slots.take(pick, count * float(lost @ stands_for[region.members]) / sum(coverages))
        appraise(home[pick])
