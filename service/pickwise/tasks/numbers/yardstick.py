"""The share of the labels' variance that a model explains."""

import numpy as np

from pickwise.tasks.numbers.model import values_of
from pickwise.tasks.numbers.scores import r_squared
from pickwise.tasks.yardstick import Yardstick

YARDSTICK = Yardstick(
    "r_squared", values_of, lambda prediction: np.array(prediction.labels), r_squared
)
