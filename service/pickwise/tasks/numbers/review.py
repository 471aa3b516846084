"""Finds the numbers that a fit without them contradicts.

They are judged on the warped scale, where a skewed target's usual highs are no surprise.
"""

import numpy as np
from scipy.special import ndtri

from pickwise.arrays import Floats, Ints, blocks, largest
from pickwise.models.regressor import RegressorFit, fit_regressor
from pickwise.tasks.numbers.diagnosis import belief_in, can_judge
from pickwise.tasks.numbers.model import current_fit, learned_values
from pickwise.tasks.results import Suspect
from pickwise.tasks.training import Training

SOUND = "sound"  # the name of the fit without the suspects
_SUSPECT = 3.0  # deviations
_LEVELS = np.array([0.68, 0.88])  # a deviation is read from these, which wrong labels hardly move
_AT_ONCE = 16_384


def _judged(training: Training, fit: RegressorFit, among: Ints) -> tuple[Floats, Floats]:
    """Each label's error in deviations, and its prediction, by a fit to the labels `among`."""
    block, regressor = training.without_rejects[0], fit.regressor
    warped, fitted = np.empty((2, len(block.rows))), among[fit.fitted]
    warped[:, fitted], others = fit.left_out, np.delete(np.arange(len(block.rows)), fitted)
    for part in blocks(len(others), _AT_ONCE):
        vectors = block.compact[others[part]].vectors()
        warped[:, others[part]] = regressor.warped(vectors, training.check_cancelled)
    errors = np.abs(regressor.warp.apply(learned_values(training)) - warped[0]) / warped[1]
    errors /= max(*np.quantile(errors, _LEVELS) / ndtri((1 + _LEVELS) / 2), 1e-3)
    return errors, regressor.restore(warped[0], np.zeros(len(errors)))[0]


def find_suspects(training: Training, count: int) -> list[Suspect]:
    if not can_judge(training):
        return []
    (block, labels), values = training.without_rejects, learned_values(training)
    is_suspect = _judged(training, current_fit(training), np.arange(len(values)))[0] > _SUSPECT
    if not is_suspect.any():
        return []
    # A wrong label casts doubt on its neighbours too, which a fit without any of them clears.
    sound = np.flatnonzero(~is_suspect)
    second = training.fitted(
        SOUND, lambda _: fit_regressor(block[sound], values[sound], training.check_cancelled)
    )
    errors, predicted = _judged(training, second, sound)
    errors *= is_suspect
    worst = largest(errors, min(count, int(np.sum(errors > _SUSPECT))))
    columns = block.rows[worst], labels.labels(worst), predicted[worst], errors[worst] / _SUSPECT
    return [
        Suspect(row, text, repr(value), 1 - belief_in(error))
        for row, text, value, error in zip(*(column.tolist() for column in columns), strict=True)
    ]
