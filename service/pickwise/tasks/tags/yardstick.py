"""It needs no threshold, which the chance of a tag with few labels would seldom pass."""

from pickwise.tasks.tags.counts import Counts
from pickwise.tasks.tags.scores import mean_average_precision
from pickwise.tasks.yardstick import Yardstick

YARDSTICK = Yardstick(
    "mean_average_precision",
    lambda labels: Counts.of(labels.names).table.astype(bool).toarray()[labels.given],
    lambda prediction: prediction.probabilities,
    lambda truth, chances: mean_average_precision(truth, chances) if truth.any() else 0.0,
)
