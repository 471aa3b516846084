"""The parts of a diagnosis that the tasks share."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pickwise.arrays import Bools
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.results import Diagnosis

LEAST_LABELS = 10  # for fits without some of them
ENOUGH_PER_CLASS = 5
MOST_PREDICTED = 2049  # items of the pool: just over half of a large one's sample
# With fewer labels, a fifth of them can change nothing by chance.
LEAST_TO_STOP, LEAST_TO_STOP_PER_CLASS = 250, 10
WELL_SEARCHED = 1 / 3  # with this share of the pool labelled, a class may simply have few items
_STABLE_CHANGE, _LEAST_EXPLAINED = 0.01, 0.05  # of the labels' variance
_RECENT = 200  # labels compared with their predictions
_MOST_NAMED = 10
_Z = 1.96  # for 95%


def check_classes(
    diagnosis: Diagnosis, counts: Mapping[str, int], declared: Sequence[str], fewest: int
) -> None:
    """It takes the `fewest` classes to train."""
    total = sum(counts.values())
    diagnosis.has_class_list = bool(declared)
    diagnosis.missing_classes = [name for name in declared if name not in counts]
    diagnosis.enough_to_train = sum(n >= ENOUGH_PER_CLASS for n in counts.values()) >= fewest
    if total:
        least = max(ENOUGH_PER_CLASS, total / len(counts) / 5)
        diagnosis.scarce_classes = [name for name, count in counts.items() if count < least]
        diagnosis.dominant_classes = [
            name for name, count in counts.items() if count > 2 * (total - count)
        ]


def check_expectations(diagnosis: Diagnosis, labels: Consensus, as_predicted: Bools) -> None:
    recent = np.flatnonzero(~np.isnan(labels.first["confidence"]))[-_RECENT:]
    if not len(recent):
        return
    promised = labels.first["confidence"][recent].astype("f8")
    diagnosis.agreement = float(np.mean(as_predicted[recent]))
    diagnosis.expected_agreement = float(promised.mean())
    # A tenth is allowed beside chance, since a model is never exactly calibrated.
    noise = math.sqrt((promised * (1 - promised)).sum()) / len(recent)
    diagnosis.labels_as_expected = len(recent) < LEAST_LABELS or (
        diagnosis.agreement >= diagnosis.expected_agreement - _Z * noise - 0.1
    )


def verdict_by_variance(change: float, explained: float, labels: int) -> tuple[bool, str]:
    """In least squares, the mean squared `change` is also the expected gain in `explained`."""
    if explained < _LEAST_EXPLAINED:
        return False, "the model explains almost none of the labels; other vectors might do better"
    finding = (
        f"the latest fifth of the labels changed the predictions by {change:.1%}"
        " of the labels' variance"
    )
    if change < _STABLE_CHANGE and labels < LEAST_TO_STOP:
        return False, f"{finding}, but it takes {LEAST_TO_STOP} labels to rely on that"
    return change < _STABLE_CHANGE, finding


def conclude(diagnosis: Diagnosis, verdict: tuple[bool, str], end: str | None) -> Diagnosis:
    """`verdict` says whether to stop, and why. An `end` to the labels overrules it."""
    diagnosis.should_stop, reason = (True, end) if end else verdict
    diagnosis.advice = [f"{'Stop' if diagnosis.should_stop else 'Go on'}: {reason}."]
    diagnosis.advice += _further_advice(diagnosis)
    return diagnosis


def _further_advice(diagnosis: Diagnosis) -> Iterator[str]:
    if diagnosis.missing_classes:
        yield f"These classes have no label yet: {_named(diagnosis.missing_classes)}."
    if diagnosis.scarce_classes and diagnosis.enough_to_train and not diagnosis.should_stop:
        yield f"Ask for more of these with wanted_class: {_named(diagnosis.scarce_classes)}."
    if not diagnosis.labels_as_expected:
        yield (
            "Recent labels contradict confident predictions: the model has much to learn,"
            " or the labels need a review."
        )


def _named(classes: list[str]) -> str:
    """For people to read, so without Python's escapes."""
    names = ", ".join(f"\u201c{name[:60]}\u201d" for name in classes[:_MOST_NAMED])
    return names + (f" and {more:,} more" if (more := len(classes[_MOST_NAMED:])) else "")
