"""Settles numbers by a mean that leaves out the wild votes."""

from collections.abc import Sequence

import numpy as np

from pickwise.arrays import Array, Bools, Floats, Ints
from pickwise.tasks.blending import Blend, medians, ranges

_WILD = 4.5  # median deviations of an item's votes, which is three standard ones
_AGREEING = 0.5  # standard deviations of all the votes
_NORMAL_QUARTILES = 1.349


def tolerance_of(values: Floats) -> float:
    """How far a vote may be from the consensus and still agree with it."""
    between = float(np.ptp(np.quantile(values, [0.25, 0.75]))) / _NORMAL_QUARTILES
    return _AGREEING * (between or float(values.std()))


def blend_numbers(
    numbers: Floats, tolerance: float, annotators: int, item: Ints, votes: Array
) -> Blend:
    """`numbers` has the value of each label that a vote can name."""
    voter, is_final = votes["annotator"], votes["final"]
    values = numbers[votes["label"]]
    middle = medians(item, values)
    offsets = values - middle[item]  # so that equal votes give exactly their own value
    is_sane = np.abs(offsets) <= _WILD * medians(item, np.abs(offsets))[item]
    means = middle + np.bincount(item, offsets * is_sane) / np.bincount(item, is_sane)
    means[item[is_final]] = values[is_final]
    agrees = np.abs(values - means[item]) <= tolerance
    agreement = np.bincount(item, agrees) / np.bincount(item)
    right, cast = (np.bincount(voter, weights, annotators) for weights in (agrees, None))
    reliability = right / np.maximum(cast, 1)
    labels: Sequence[str] = list(map(repr, means.tolist()))
    dissent = _dissent(ranges(item, values), agreement < 1, tolerance)
    return Blend(labels, agreement, agreement <= 0.5, dissent, reliability)


def _dissent(gaps: Floats, disagree: Bools, tolerance: float) -> Floats:
    """A gap within the tolerance counts too, if the annotators are usually much closer."""
    counts = (disagree | (gaps > _WILD * np.median(gaps))) & (gaps > 0)
    return np.divide(gaps, gaps + 2 * tolerance, out=np.zeros(len(gaps)), where=counts)
