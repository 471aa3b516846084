"""What `diagnose` and `review_labels` answer. The fields are explained in the proto files.

A message reads an unset number as 0, which here would pass for a finding, so it becomes None.
"""

from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import Message

from pickwise_client.v1 import diagnosis_pb2, labels_pb2
from pickwise_client.values import label_value


def _fields(message: Message) -> dict[str, Any]:
    found = {}
    for one in message.DESCRIPTOR.fields:
        value = getattr(message, one.name)
        is_unset = one.has_presence and not message.HasField(one.name)
        found[one.name] = None if is_unset else list(value) if one.is_repeated else value
    return found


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
    residuals: list[Residual] = field(repr=False)

    @classmethod
    def of(cls, message: diagnosis_pb2.NumberScores) -> NumberScores:
        residuals = [Residual(**_fields(residual)) for residual in message.residuals]
        fields: dict[str, Any] = _fields(message) | {"residuals": residuals}
        return cls(**fields)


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
    scores: dict[str, TestScore]  # by name

    @classmethod
    def of(cls, message: diagnosis_pb2.TestSet) -> TestSet:
        scores = {score.name: TestScore(**_fields(score)) for score in message.scores}
        return cls(message.items, message.labelled, message.waiting, scores)


@dataclass(frozen=True)
class Diagnosis:
    agreement: float | None
    expected_agreement: float | None
    labels_as_expected: bool
    enough_to_train: bool
    missing_classes: list[str]
    scarce_classes: list[str]
    dominant_classes: list[str]
    unseen_class_chance: float
    confused: list[ConfusedPair]
    training_errors: list[str]
    training_error_rate: float
    accuracy: Accuracy | None
    cluster_agreement: float | None
    prediction_change: float | None
    should_stop: bool
    advice: list[str]
    class_scores: list[ClassScore]
    has_class_list: bool
    tag_scores: TagScores | None = None
    number_scores: NumberScores | None = None
    test_set: TestSet | None = None

    @classmethod
    def of(cls, message: diagnosis_pb2.Diagnosis) -> Diagnosis:
        fields = _fields(message)
        fields["confused"] = [ConfusedPair(**_fields(pair)) for pair in message.confused]
        fields["class_scores"] = [ClassScore(**_fields(score)) for score in message.class_scores]
        if message.HasField("accuracy"):
            fields["accuracy"] = Accuracy(**_fields(message.accuracy))
        if message.HasField("tag_scores"):
            fields["tag_scores"] = TagScores(**_fields(message.tag_scores))
        if message.HasField("number_scores"):
            fields["number_scores"] = NumberScores.of(message.number_scores)
        if message.HasField("test_set"):
            fields["test_set"] = TestSet.of(message.test_set)
        return cls(**fields)


@dataclass(frozen=True)
class Annotator:
    name: str
    labels: int
    shared: int
    reliability: float | None


@dataclass(frozen=True)
class Suspect:
    id: str
    label: Any  # as `submit_labels` takes it
    suggested: Any
    doubt: float

    @classmethod
    def of(cls, message: labels_pb2.Suspect) -> Suspect:
        label = message.label or label_value(message.value)
        suggested = message.suggested or label_value(message.suggested_value)
        return cls(message.id, label, suggested, message.doubt)


@dataclass(frozen=True)
class Review:
    annotators: list[Annotator]
    suspects: list[Suspect]  # the most doubtful first

    @classmethod
    def of(cls, message: labels_pb2.ReviewLabelsResponse) -> Review:
        return cls(
            [Annotator(**_fields(annotator)) for annotator in message.annotators],
            [Suspect.of(suspect) for suspect in message.suspects],
        )
