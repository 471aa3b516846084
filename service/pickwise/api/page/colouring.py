"""Sorts a campaign's labels into the groups that each have a colour on the map."""

from dataclasses import dataclass

import numpy as np

from pickwise.api.page.label_text import rounded
from pickwise.arrays import Ints
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.task import Task

RANGES = 5
EMPTY_GROUP, REJECTED_GROUP = -1, -2


@dataclass(frozen=True)
class Grouping:
    names: list[str]  # classes, or ranges of numbers from the lowest up
    groups: Ints  # for each item: a position in `names`, or one of the two groups above


def group_labels(task: Task, labels: Consensus) -> Grouping:
    names, by_label = (_by_rarest_class if task.has_classes else _by_range)(task, labels)
    return Grouping(names, np.array([*by_label, REJECTED_GROUP])[labels.given])


def _by_rarest_class(task: Task, labels: Consensus) -> tuple[list[str], list[int]]:
    """A common class would otherwise hide the rare ones that come with it."""
    counts = task.class_counts(labels)
    names = list(counts)
    position = {name: index for index, name in enumerate(names)}
    rarest = (min(task.classes_of(t), key=counts.__getitem__, default=None) for t in labels.names)
    return names, [EMPTY_GROUP if name is None else position[name] for name in rarest]


def _by_range(task: Task, labels: Consensus) -> tuple[list[str], list[int]]:
    """The ranges hold about equal shares of the labels, so that no outlier takes up the colours."""
    values = np.array([task.decode(text) for text in labels.names])
    starts = np.sort(values)
    if len(values) > RANGES:
        given, shares = values[labels.given[~labels.rejected]], np.arange(RANGES) / RANGES
        starts = np.unique(np.quantile(given, shares, method="lower"))
        # A value that fills several shares, such as 0, keeps a range to itself.
        common = starts[[np.mean(given == start) > 1 / RANGES for start in starts]]
        following = [values[values > value].min() for value in common if value < values.max()]
        starts = np.union1d(starts, following[: RANGES - len(starts)])
    ranges = starts.searchsorted(values, "right") - 1
    ends = [(start, values[ranges == index].max()) for index, start in enumerate(starts)]
    edges = np.unique(ends)
    digits = next(
        (n for n in range(3, 15) if len({rounded(e, n) for e in edges}) == len(edges)), 15
    )
    names = [" to ".join(dict.fromkeys(rounded(end, digits) for end in pair)) for pair in ends]
    return names, ranges.tolist()
