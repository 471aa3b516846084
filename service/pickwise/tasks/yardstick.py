"""The one score by which a task ranks models that have predicted the same items."""

from collections.abc import Callable
from dataclasses import dataclass

from pickwise.arrays import Array
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.results import Prediction


@dataclass(frozen=True)
class Yardstick:
    """`truth` and `said` give a row for each item, so that any of the items can be scored."""

    name: str
    truth: Callable[[Consensus], Array]  # of labels with no reject among them
    said: Callable[[Prediction], Array]  # by a model that was told of all their classes
    score: Callable[[Array, Array], float]  # higher is better, and 1 is perfect
