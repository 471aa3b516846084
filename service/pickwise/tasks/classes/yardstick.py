"""Every class counts the same, so that a rare one tells two models apart too."""

import numpy as np

from pickwise.arrays import Array
from pickwise.tasks.yardstick import Yardstick


def _mean_recall(truth: Array, said: Array) -> float:
    _, classes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    return float(np.mean(np.bincount(classes, truth == said) / sizes))


YARDSTICK = Yardstick(
    "balanced_accuracy",
    lambda labels: labels.labels(),
    lambda prediction: np.array(prediction.labels, object),
    _mean_recall,
)
