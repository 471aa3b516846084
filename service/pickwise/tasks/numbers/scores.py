"""How well numbers are predicted."""

import numpy as np

from pickwise.arrays import Floats


def r_squared(truth: Floats, values: Floats) -> float:
    """Of labels that are all alike, it is 1 if they are met and otherwise 0."""
    error, variance = float(np.square(truth - values).mean()), float(truth.var())
    return 1 - error / variance if variance else float(not error)


def mean_absolute_error(truth: Floats, values: Floats) -> float:
    return float(np.abs(truth - values).mean())


def root_mean_squared_error(truth: Floats, values: Floats) -> float:
    return float(np.sqrt(np.square(truth - values).mean()))


SCORES = {
    "r_squared": r_squared,
    "mean_absolute_error": mean_absolute_error,
    "root_mean_squared_error": root_mean_squared_error,
}
