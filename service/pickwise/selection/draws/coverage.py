"""The draw of `auto`: each slot takes the item whose label would teach most about the others."""

import math
from collections.abc import Iterator

import numpy as np

from pickwise.arrays import Floats
from pickwise.selection.draws.process import NOISE, Points, nearest, posterior, sharing_cells
from pickwise.selection.draws.slots import Candidates, Known, Slots
from pickwise.threads import parallel

MEMBERSHIP_STRENGTH = 0.5
LESSON_WEIGHT = 3.0
# Beyond these, the shortlist is dealt into blocks, each of which fills its share of the slots.
LONGEST_BLOCK, _MOST_SLOTS = 2500, 250
BLOCK = 1000


def cover(candidates: Candidates, known: Known, slots: Slots) -> Iterator[float]:
    items = candidates.items
    kept = sharing_cells(known.labelled, items)
    whole = slots.count <= _MOST_SLOTS and len(items) <= LONGEST_BLOCK
    count = 1 if whole else max(1, round(len(items) / BLOCK))
    points, labelled, leased = parallel(Points.of, [items, known.labelled[kept], known.leased])
    labels, before = known.labels[kept], labelled + leased
    # A process that sees a small part of the labels has nothing to teach the head.
    teaches = candidates.probabilities if len(labels) == len(known.labels) else None
    mass = np.maximum(np.exp(candidates.log_membership), 1 / len(items)).astype("f4")
    for block in range(count):
        among, taken = slice(block, None, count), len(slots.taken)
        given = before + points[np.array(slots.taken[-BLOCK:], int)] if taken else before
        near = nearest(given, points[among])
        covariance, lesson = posterior(
            points[among],
            given[near],
            labels[near[near < len(labels)]],
            None if teaches is None else teaches[among],
        )
        share = math.ceil((slots.count - taken) / (count - block))
        yield from _fill(
            covariance, lesson, mass[among], candidates.stands_for[among], slots, among, share
        )


def _fill(
    covariance: Floats,
    lesson: Floats,
    mass: Floats,
    stands_for: Floats,
    slots: Slots,
    among: slice,
    count: int,
) -> Iterator[float]:
    """Greedily removes mass-weighted variance and squared lesson.

    Conditioning on a pick subtracts v v' from the covariance. The matrix itself is left alone, and
    the two sums over it, `removed` and `spread`, are updated instead.
    """
    variance, removed = covariance.diagonal() + NOISE, np.square(covariance) @ mass
    lesson = np.ascontiguousarray(lesson.T)
    spread = (lesson * mass) @ covariance
    past = np.empty((count, len(mass)), "f4")
    for slot in range(count):
        np.maximum(variance, NOISE, out=variance)
        coverage = np.maximum(removed, 1e-20) / variance
        taught = (
            2 * np.einsum("ci,ci->i", lesson, spread)
            - np.einsum("ci,ci->i", lesson, lesson) * coverage
        )
        gain = np.maximum(coverage + LESSON_WEIGHT * taught / variance, coverage / 100)
        pick = slots.best(np.log(gain), MEMBERSHIP_STRENGTH, among)
        if pick is None:
            return
        slots.take(among.start + among.step * pick)
        earlier, root = past[:slot], math.sqrt(variance[pick])
        v = past[slot] = (covariance[pick] - earlier[:, pick] @ earlier) / root
        weighted, squared, step = v * mass, v * v, lesson[:, pick] / root
        echo, overlap = covariance @ weighted - earlier @ weighted @ earlier, v @ weighted
        removed += overlap * squared - 2 * v * echo
        spread -= np.array([lesson @ weighted - overlap * step, step]).T @ np.array([v, echo])
        lesson -= step[:, None] * v
        variance -= squared
        # The variance removed from the whole pool; the divisor evens out the slots.
        yield len(mass) * float(squared @ stands_for) / float(coverage.sum())
