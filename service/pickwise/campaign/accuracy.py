"""The head's accuracy on new items like the pool's, with an interval."""

import math
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Bools

LEAST_AUDITS = 10
Z = 1.96  # for 95%


@dataclass(frozen=True)
class Accuracy:
    estimate: float
    low: float
    high: float
    sample_size: int
    biased: bool


def _wilson(right: Bools) -> tuple[float, float, float]:
    """The share, and the ends of its interval."""
    count, share = len(right), float(right.mean())
    centre, scale = share + Z**2 / (2 * count), 1 + Z**2 / count
    reach = Z * math.sqrt(share * (1 - share) / count + (Z / (2 * count)) ** 2)
    low, high = np.clip(
        [(centre - reach) / scale, (centre + reach) / scale], [0, share], [share, 1]
    )
    return share, float(low), float(high)


def estimate_accuracy(right: Bools, tried: Bools, audited: Bools, pool_size: int) -> Accuracy:
    """Each array has a value for each label, oldest first. `right` counts only where `tried`.

    An audit item is drawn from what was unlabelled at the time, and by then the hardest items had
    been taken. For those the accuracy lies between the rest's and their own when left out, which
    is too low because each was picked in place of its neighbours. The interval spans both.
    """
    audits = np.flatnonzero(audited & tried)
    if len(audits) < LEAST_AUDITS:
        return Accuracy(*_wilson(right[tried]), int(tried.sum()), biased=True)
    chosen = right[tried & ~audited]
    right_before = np.cumsum(np.where(tried, right, chosen.sum() / max(len(chosen), 1)))
    pool_size = max(pool_size, len(right))
    taken = audits.mean() / pool_size
    of_taken = (right_before[audits] - right[audits]).mean() / pool_size
    values = np.array(_wilson(right[audits]))
    shares, lows, highs = np.column_stack([values, of_taken + (1 - taken) * values]).tolist()
    return Accuracy(sum(shares) / 2, min(lows), max(highs), len(audits), biased=False)
