"""Finds the labels that a fit without them contradicts."""

import numpy as np

from pickwise.arrays import Floats, Ints, largest
from pickwise.models.classifier import Scaling
from pickwise.models.self_training import linear_probabilities
from pickwise.tasks.advice import LEAST_LABELS
from pickwise.tasks.classes.validation import MOST_TRIED, Fits, Trial
from pickwise.tasks.results import Suspect
from pickwise.tasks.training import Training
from pickwise.threads import parallel

_LEAST_DOUBT = 0.2
_LEAST_ODDS = 0.065  # that a label is wrong
_LEAST_NOISE = 0.01


def _most_doubtful(fits: Fits, trial: Trial, positions: Ints, count: int) -> Ints:
    """By the classifier's linear part, which is the cheap one."""
    slopes, training = trial.classifier.slopes, fits.training
    if slopes is None or len(positions) <= count:
        return positions

    def doubt(part: Ints) -> Floats:
        probabilities = linear_probabilities(training.block.compact[part].vectors(), slopes)
        own = training.labels.given[part, None] == trial.classifier.classes
        return np.asarray(1 - probabilities.sum(axis=1, where=own) / probabilities.max(axis=1))

    doubts = parallel(doubt, trial.parts(positions), training.check_cancelled)
    return positions[largest(np.concatenate(doubts), count)]


def _second_opinions(fits: Fits, count: int) -> tuple[Ints, Floats, Floats]:
    """From a fit without each label: the likeliest class, its probability, and the label's.

    Of many labels, only enough are tried to find the `count` most doubtful. The others have zeros.
    """
    labels = fits.labels
    given, scaling = labels.given, Scaling(fits.calibration.power)
    suggested, best, own = np.zeros(len(given), int), np.zeros(len(given)), np.zeros(len(given))
    # A class's only label cannot be predicted from the others.
    among = (np.bincount(given)[given] > 1) & (given < len(labels.names))
    for trial in fits.every_label():
        most = max(MOST_TRIED, 2 * count)
        positions = _most_doubtful(fits, trial, trial.left_out[among[trial.left_out]], most)
        for part, plain in fits.predictions(trial, positions):
            probabilities = scaling.apply(plain)
            suggested[part], best[part] = (
                trial.classifier.classes[plain.argmax(axis=1)],
                probabilities.max(axis=1),
            )
            own[part] = probabilities.sum(
                axis=1, where=given[part, None] == trial.classifier.classes
            )
    return suggested, best, own


def find_suspects(training: Training, count: int) -> list[Suspect]:
    fits = Fits(training)
    if len(fits.labels) < LEAST_LABELS:
        return []
    labels, noise = fits.labels, fits.calibration.noise
    suggested, best, own = _second_opinions(fits, count)
    # Hard items are often misjudged. So the rarer wrong labels are, the surer the fit must be.
    # A mistake goes to one of several classes, though people's seldom spread over all of them.
    mistaken = max(noise, _LEAST_NOISE) / max(labels.kinds - 1, 1) ** 0.5
    is_suspect = (suggested < len(labels.names)) & (mistaken * best > _LEAST_ODDS * own)
    doubt = np.where(is_suspect, best - own, 0)
    worst = [index for index in largest(doubt, count) if doubt[index] >= _LEAST_DOUBT]
    rows, names = labels.rows, labels.names
    return [
        Suspect(int(rows[i]), names[labels.given[i]], names[suggested[i]], float(doubt[i]))
        for i in worst
    ]
