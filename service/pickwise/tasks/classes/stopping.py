"""Whether to stop labelling."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Bools, Ints
from pickwise.tasks.advice import (
    ENOUGH_PER_CLASS,
    LEAST_TO_STOP,
    LEAST_TO_STOP_PER_CLASS,
    WELL_SEARCHED,
)
from pickwise.tasks.classes.accuracy import Unlabelled

STABLE_CHANGE, FEW_ERRORS = 0.02, 0.03


@dataclass(frozen=True)
class Stability:
    """Of the predictions on a sample of the pool.

    The shares are of the disagreement that chance would give, as in Cohen's kappa. A plain share
    would miss whatever happens to a rare class.
    """

    change: float  # from the latest fifth of the labels
    open_change: float  # the part of that which is among the unlabelled items
    errors_left: float  # expected among the unlabelled items
    outside_commonest: int  # items predicted to be of another class than the commonest
    unlabelled_share: float

    @classmethod
    def of(cls, then: Ints, now: Ints, is_open: Bools, rest: Unlabelled) -> Stability:
        counts = np.bincount(now, minlength=then.max() + 1)
        alike = np.bincount(then, minlength=len(counts)) @ counts / len(now) ** 2
        doubts = 1 - rest.calibrated.max(axis=1)
        errors = rest.share * doubts.sum() / max(len(doubts), 1)
        shares = np.array([np.mean(then != now), np.mean((then != now) & is_open), errors])
        change, open_change, left = np.minimum(shares / max(1 - alike, 1e-9), 1).tolist()
        return cls(change, open_change, left, int(len(now) - counts.max()), rest.share)


def verdict(
    stability: Stability | None, counts: list[int], lacks_classes: bool
) -> tuple[bool, str]:
    """Whether to stop, and why. `counts` are the labels of each class that has any."""
    if stability is None:
        return False, f"two classes need {ENOUGH_PER_CLASS} labels each"
    if stability.outside_commonest < LEAST_TO_STOP_PER_CLASS:
        return False, "the classifier gives almost every item the same class"
    finding = f"the latest fifth of the labels changed the predictions by {stability.change:.1%}"
    if stability.change >= STABLE_CHANGE:
        # Wrong labels keep moving their own items' predictions, when there is nothing left to gain.
        if stability.open_change >= STABLE_CHANGE or stability.errors_left >= FEW_ERRORS:
            return False, finding
        finding = "few of the classifier's errors are left among the unlabelled items"
    if lacks_classes:
        return False, f"{finding}, but some classes are missing"
    is_thin = min(counts) < LEAST_TO_STOP_PER_CLASS
    if sum(counts) < LEAST_TO_STOP or (is_thin and stability.unlabelled_share > 1 - WELL_SEARCHED):
        return False, (
            f"{finding}, but it takes {LEAST_TO_STOP} labels,"
            f" and {LEAST_TO_STOP_PER_CLASS} of each class, to rely on that"
        )
    return True, finding
