"""A task owns all that depends on the kind of label. Code outside `tasks` never asks which it is.

The service holds a label as the text that its task encodes it in.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

from pickwise.arrays import Array, Floats, Ints
from pickwise.errors import InvalidError
from pickwise.models.platform.outputs import Output, Submission
from pickwise.models.platform.submitted import Submitted
from pickwise.selection.strategy import Strategy
from pickwise.store.events.campaign_pb2 import Slot
from pickwise.tasks.class_vectors import ClassVectors
from pickwise.tasks.consensus import Consensus, Settled
from pickwise.tasks.results import Diagnosis, Prediction, Suspect, TestScore
from pickwise.tasks.training import Training
from pickwise.tasks.yardstick import Yardstick
from pickwise.terms import Context
from pickwise.terms.context import NO_GUIDES, Guides
from pickwise.threads import CancelCheck


class Analysis(Enum):
    PREDICTION = auto()
    DIAGNOSIS = auto()
    REVIEW = auto()


@dataclass(frozen=True)
class Expectation:
    """What the head expected of an item at its display, beside the label that it then got."""

    predicted: str
    confidence: float  # in the predicted label
    belief: float | None  # in the given label, if that was among those that it thought likely


class Model(Protocol):
    """What answers Predict. It can travel to a Dask worker."""

    @property
    def width(self) -> int:
        """How many numbers it gives for an item."""

    @property
    def metadata(self) -> Mapping[str, Any]:
        """What it takes to read labels from `results`."""

    def outputs(self, raw: Floats, check_cancelled: CancelCheck = ...) -> Floats:
        """This and `results` must keep to what `models/export` can follow."""

    def results(self, outputs: Floats) -> dict[str, Array]:
        """By the names that they have in an exported file. The main one is first."""

    def prediction(self, outputs: Floats) -> Prediction: ...


class Task(ABC):
    name: str
    takes: str  # what a label is, in words
    has_classes = True
    label_is_text = False  # one string, and not a list, a number or counts
    takes_regions = False  # from the platform's model
    strategies: Mapping[str, Strategy]  # by name, `auto` with its prior weights among them
    scores: Mapping[str, Callable[[Any, Any], float]]  # in a simulation: of truth and predictions
    yardstick: Yardstick  # in a comparison of embeddings

    # Labels

    @abstractmethod
    def encode(self, label: Any, item: str) -> str:
        """Refuses a label that is not of this task's kind, naming the item."""

    def wrong_kind(self, label: Any, item: str) -> InvalidError:
        return InvalidError(
            f"the campaign's task is {self.name!r}, so the label of id {item[:200]!r} must be"
            f" {self.takes}, not {'empty' if label is None else f'{label!r:.100}'}"
        )

    @abstractmethod
    def decode(self, text: str) -> Any: ...

    @abstractmethod
    def classes_of(self, text: str) -> Collection[str]:
        """Those that a label names."""

    def renamed(self, text: str, names: Mapping[str, str]) -> str:
        """The label once some classes have new names, which they may share."""
        return names.get(text, text)

    def merged_chance(self, chances: Sequence[float]) -> float:
        """That an item has any of some classes."""
        return sum(chances)

    def classes_among(self, texts: Collection[str]) -> list[str]:
        """In the order in which the labels first name them."""
        return list({name: None for text in texts for name in self.classes_of(text)})

    def class_counts(self, labels: Consensus) -> dict[str, int]:
        """How many of the labels name each class, in the order of the classes' names."""
        counts = Counter[str]()
        for text, count in labels.counts.items():
            counts.update(dict.fromkeys(self.classes_of(text), count))
        return dict(sorted(counts.items()))

    @abstractmethod
    def settle(
        self, item: Ints, votes: Array, names: Sequence[str], annotators: int, asked_for: int
    ) -> Settled:
        """`item` numbers each vote's item from 0, and each item should have `asked_for` votes.

        A vote's label is a position in `names`, and a reject has the position after the last.
        """

    @abstractmethod
    def expectation(self, label: str | None, shown: Slot) -> Expectation | None:
        """From what a display recorded of the head's output. A reject has no label."""

    def revised_belief(self, was: Expectation, old: str | None, new: str | None) -> float:
        """In a label that corrects the `old` one. Only the prediction is still known."""
        return was.confidence if new == was.predicted else min(was.confidence, 1 - was.confidence)

    @abstractmethod
    def recent_scores(self, given: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
        """How well some labels were predicted at their displays, by the name of each metric."""

    # Selection

    @abstractmethod
    def read_output(self, sent: Submission) -> Output:
        """Checks the predictions of one of the platform's models."""

    @abstractmethod
    def context(
        self,
        training: Training,
        submitted: Callable[[], Submitted],
        predicts: bool,
        **options: Any,
    ) -> Context:
        """What the terms may know. Only if they use predictions is the head fitted."""

    def guides(self, training: Training) -> Guides:
        """The class vectors, each weighed by how far the labels bear it out."""
        return NO_GUIDES

    def cluster_agreement(self, training: Training) -> float | None:
        """From 0 to 1: how well the pool's clusters follow the labels, if that can be known."""
        return None

    @abstractmethod
    def holdout_score(self, training: Training) -> float | None:
        """From 0 to 1: how well the head does on the labels that it does not learn from."""

    # Analysis

    @abstractmethod
    def model(self, training: Training, declared: Sequence[str], by_frequency: bool) -> Model: ...

    @abstractmethod
    def unseen_chance(self, labels: Consensus, declared: Sequence[str]) -> float:
        """That an item is of a class that no label has named, which no prediction allows for."""

    @abstractmethod
    def diagnose(
        self, labels: Consensus, declared: Sequence[str], training: Training | None, end: str | None
    ) -> Diagnosis:
        """`end` is why no more labels can be asked for, if that is so."""

    @abstractmethod
    def test_scores(self, given: Sequence[Any], predicted: Sequence[Any]) -> list[TestScore]:
        """Of one or more decoded labels. The main score is first."""

    @abstractmethod
    def suspects(self, training: Training, count: int) -> list[Suspect]: ...

    @abstractmethod
    def models_for(self, analysis: Analysis, labels: Consensus) -> list[str | int]:
        """The names under which `Training.fitted` keeps what the analysis fits."""

    @abstractmethod
    def fit_bytes(
        self, analysis: Analysis, labels: Consensus, vectors: ClassVectors, items: int, dim: int
    ) -> int:
        """The memory that fitting those takes, in a pool of that size."""
