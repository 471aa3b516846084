"""Makes a classifier's confidence mean what it says, from labels that a fit had not seen.

Probabilities are raised to a power and scaled to sum to 1. The power is inferred together with the
share of wrong labels, which would otherwise pass for mistakes of the classifier's. Only the
likeliest class is judged, since how often a given confidence is right changes little with how the
items were picked.
"""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Bools, Floats, softmax

POWERS = np.geomspace(0.1, 8, 30)
NOISES = np.array([0, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3])
_USUAL_NOISE = 0.03
_UNTESTED_POWER = 1.6  # a handful of labels, or class vectors alone, give flat probabilities
_SUREST = 1e-3
_LIKELIEST = 100  # classes that are counted one by one
_BANDS, _BAND_PRIOR = 4, 3
# Both priors fall off slowly, since some tasks cannot be learned and some annotators are careless.
LOG_PRIOR = -2.5 * np.log1p(np.log(POWERS) ** 2) - 1.5 * np.log1p(NOISES[:, None] / _USUAL_NOISE)


def confidences(probabilities: Floats) -> Floats:
    """The probability of each item's likeliest class, with a column for each of POWERS."""
    counts, rest = np.ones(probabilities.shape[1], "f4"), probabilities.shape[1] - _LIKELIEST
    if rest > _LIKELIEST:  # a sample of the unlikely classes stands for them all
        sample = np.linspace(0, rest - 1, _LIKELIEST).astype(int)
        parted = np.partition(probabilities, rest, axis=1)
        probabilities = np.hstack([parted[:, sample], parted[:, rest:]])
        counts = np.repeat(np.array([rest / _LIKELIEST, 1], "f4"), _LIKELIEST)
    logs = np.log(probabilities / probabilities.max(axis=1, keepdims=True) + 1e-30)
    totals = [np.exp(np.maximum(power * logs, -30)) @ counts for power in POWERS.tolist()]
    return np.asarray(1 / np.maximum(np.stack(totals, axis=1), 1))


def typicality(margins: Floats, usual: Floats) -> Floats:
    """Weights that spread the margins like the `usual` ones, and sum to their effective number.

    Picks crowd at the borders between classes, where a confident guess is more often a fluke.
    """
    band = np.quantile(usual, np.arange(1, _BANDS) / _BANDS).searchsorted(margins)
    weights = 1 / (np.bincount(band)[band] + _BAND_PRIOR)
    return np.asarray(weights * weights.sum() / max(weights @ weights, 1e-30))


def as_labelled(accuracy: Floats, noise: Floats | float, classes: int) -> Floats:
    """How often a prediction agrees with a label, if wrong labels fall evenly on other classes."""
    return np.asarray((1 - noise) * accuracy + noise * (1 - accuracy) / max(classes - 1, 1))


def log_likelihood(confidence: Floats, agrees: Bools, weights: Floats, classes: int) -> Floats:
    """A row for each of NOISES, and a column for each of POWERS."""
    chance = as_labelled(confidence, NOISES[:, None, None], classes).clip(_SUREST, 1 - _SUREST)
    of_outcome: Floats = np.where(agrees[:, None], chance, 1 - chance)
    return np.asarray(weights @ np.log(of_outcome))


def posterior(logs: Floats) -> Floats:
    return softmax(logs.reshape(1, -1)).reshape(logs.shape)


@dataclass(frozen=True)
class Calibration:
    power: float
    noise: float  # the share of the labels that are wrong

    @classmethod
    def untested(cls, sureness: float) -> Calibration:
        """`sureness` is below 1 where class vectors were placed by guesswork."""
        return cls(max(_UNTESTED_POWER * sureness, float(POWERS[0])), _USUAL_NOISE)

    @classmethod
    def fit(cls, confidence: Floats, agrees: Bools, weights: Floats, classes: int) -> Calibration:
        belief = posterior(LOG_PRIOR + log_likelihood(confidence, agrees, weights, classes))
        power = np.exp(belief.sum(axis=0) @ np.log(POWERS))
        return cls(float(power), float(belief.sum(axis=1) @ NOISES))
