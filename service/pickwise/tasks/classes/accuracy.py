"""The classifier's accuracy on new items like the pool's, overall and by class.

Picked items are harder than most, so the share of them that a fit gets right says little. What they
do show is how far the classifier's confidence can be trusted, and that is known for the whole pool.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from pickwise.arrays import Bools, Floats
from pickwise.models import calibration
from pickwise.tasks.classes.validation import SpotCheck
from pickwise.tasks.results import Accuracy

LEAST_AUDITS = 10
# Confidence may mean something else on usual items than on picked ones. This shift of its log odds
# has a normal prior, and only audit labels tell of it.
_SHIFT_SPREAD = 0.4
_SHIFTS = np.linspace(-4, 4, 33) * _SHIFT_SPREAD
_TAILS = 0.025, 0.975
_MAY_BE_RIGHT = 0.04  # of the labels
_MARGIN = 0.005  # for the size of the pool's sample


@dataclass(frozen=True)
class Unlabelled:
    """The classifier's view of a sample of the items that have no label."""

    probabilities: Floats  # before calibration
    calibrated: Floats
    share: float  # of the pool that they stand for


def _shifted(confidence: Floats, shift: float) -> Floats:
    return np.asarray(expit(logit(confidence) + shift))


def _belief(check: SpotCheck, classes: int) -> Floats:
    """By shift, noise and power."""

    def evidence(which: Bools, shift: float) -> Floats:
        confidence = _shifted(check.confidence[which], shift)
        return calibration.log_likelihood(
            confidence, check.agrees[which], check.weights[which], classes
        )

    by_shift = [evidence(check.audited, s) - (s / _SHIFT_SPREAD) ** 2 / 2 for s in _SHIFTS.tolist()]
    return calibration.posterior(
        calibration.LOG_PRIOR + evidence(~check.audited, 0) + np.array(by_shift)
    )


def _quantile(values: Floats, belief: Floats, level: float) -> float:
    values = np.broadcast_to(values, belief.shape).ravel()
    order = np.argsort(values)
    return float(values[order[np.cumsum(belief.ravel()[order]).searchsorted(level)]])


def estimate_accuracy(check: SpotCheck, rest: Unlabelled, unseen: float) -> Accuracy:
    """`unseen` is the chance that an item is of a class that the classifier does not know."""
    classes = rest.probabilities.shape[1]
    belief, noise = _belief(check, classes), calibration.NOISES[:, None]
    on_taken = np.average(check.confidence, axis=0, weights=check.stands_for)
    confidence = calibration.confidences(rest.probabilities) if rest.share else check.confidence
    on_rest = np.array([_shifted(confidence, shift).mean(axis=0) for shift in _SHIFTS])[:, None]
    on_new = rest.share * on_rest + (1 - rest.share) * on_taken
    # A few labels that the classifier is sure are wrong may be right, and its own mistakes.
    at_worst = calibration.as_labelled(on_new, np.minimum(noise, _MAY_BE_RIGHT), classes)
    low = max((1 - unseen) * _quantile(at_worst, belief, _TAILS[0]) - _MARGIN, 0)
    high = min(_quantile(np.maximum(on_new, on_rest), belief, _TAILS[1]) + _MARGIN, 1)
    # Picks seek out new classes, so `unseen` is too high for other items.
    estimate, unlabelled = (
        (1 - unseen / 2) * float((belief * on).sum()) for on in (on_new, on_rest)
    )
    audits = int(check.audited.sum())
    return Accuracy(
        estimate,
        min(low, estimate),
        max(high, estimate),
        len(check.agrees),
        audits < LEAST_AUDITS,
        audits,
        unlabelled if rest.share else None,
    )
