"""How well numbers are predicted."""

from collections.abc import Sequence

import numpy as np

from pickwise.arrays import Floats
from pickwise.tasks.intervals import factor_of_doubt
from pickwise.tasks.results import TestScore

_LEAST_TESTED = 5


def r_squared(truth: Floats, values: Floats) -> float:
    """Of labels that are all alike, it is 1 if they are met and otherwise 0."""
    error, variance = float(np.square(truth - values).mean()), float(truth.var())
    return 1 - error / variance if variance else float(not error)


def mean_absolute_error(truth: Floats, values: Floats) -> float:
    return float(np.abs(truth - values).mean())


def root_mean_squared_error(truth: Floats, values: Floats) -> float:
    return float(np.sqrt(np.square(truth - values).mean()))


def test_scores(given: Sequence[float], predicted: Sequence[float]) -> list[TestScore]:
    if len(given) < _LEAST_TESTED:
        return []
    truth, values = np.array(given), np.array(predicted)
    errors = np.abs(truth - values)
    squares, spread = _relative(errors**2), _relative(np.square(truth - truth.mean()))
    explained, doubt = r_squared(truth, values), factor_of_doubt(squares - spread)
    bounds = 1 - (1 - explained) * doubt, 1 - (1 - explained) / doubt

    def error_score(name: str, pulls: Floats) -> TestScore:
        error, doubt = SCORES[name](truth, values), factor_of_doubt(pulls)
        return TestScore(name, error, error / doubt, error * doubt)

    return [
        TestScore("r_squared", explained, *bounds),
        error_score("mean_absolute_error", _relative(errors)),
        error_score("root_mean_squared_error", squares / 2),
    ]


def _relative(sizes: Floats) -> Floats:
    return sizes / (float(sizes.mean()) or 1)


SCORES = {
    "r_squared": r_squared,
    "mean_absolute_error": mean_absolute_error,
    "root_mean_squared_error": root_mean_squared_error,
}
