"""What a task answers with. The fields are those of the API's messages, which explain them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pickwise.arrays import Bools, Floats


@dataclass(frozen=True)
class Prediction:
    labels: list[Any]  # as the task decodes them
    confidences: Floats
    classes: Sequence[str]
    probabilities: Floats
    rejected: Bools
    deviations: Floats | None = None


@dataclass(frozen=True)
class Suspect:
    row: int
    label: str
    suggested: str
    doubt: float


@dataclass(frozen=True)
class Accuracy:
    estimate: float
    low: float
    high: float
    sample_size: int
    biased: bool
    audit_labels: int
    unlabelled: float | None


@dataclass(frozen=True)
class ClassScore:
    name: str
    labels: int
    precision: float | None
    recall: float
    f1: float
    average_precision: float | None = None


@dataclass(frozen=True)
class TagScores:
    macro_f1: float
    mean_average_precision: float
    micro_f1: float
    sample_size: int


@dataclass(frozen=True)
class Residual:
    label: float
    predicted: float
    deviation: float


@dataclass(frozen=True)
class NumberScores:
    mean_absolute_error: float
    root_mean_squared_error: float
    r_squared: float
    sample_size: int
    residuals: list[Residual]


@dataclass(frozen=True)
class ConfusedPair:
    first: str
    second: str
    count: int
    share: float
    labels: int


@dataclass(frozen=True)
class TestScore:
    name: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class TestSet:
    items: int
    labelled: int
    waiting: int
    scores: list[TestScore]


@dataclass
class Diagnosis:
    agreement: float | None = None
    expected_agreement: float | None = None
    labels_as_expected: bool = True
    enough_to_train: bool = False
    missing_classes: list[str] = field(default_factory=list)
    scarce_classes: list[str] = field(default_factory=list)
    dominant_classes: list[str] = field(default_factory=list)
    unseen_class_chance: float = 1.0
    confused: list[ConfusedPair] = field(default_factory=list)
    training_errors: list[Any] = field(default_factory=list)  # a task gives rows, which become ids
    training_error_rate: float = 0.0
    accuracy: Accuracy | None = None
    cluster_agreement: float | None = None
    prediction_change: float | None = None
    should_stop: bool = False
    advice: list[str] = field(default_factory=list)
    class_scores: list[ClassScore] = field(default_factory=list)
    has_class_list: bool = False
    tag_scores: TagScores | None = None
    number_scores: NumberScores | None = None
    test_set: TestSet | None = None
