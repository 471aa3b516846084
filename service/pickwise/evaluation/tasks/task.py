"""The rest of a simulation holds the labels as an array, `truth`, which only this can read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pickwise import limits
from pickwise.analysis.predicting import predict_vectors
from pickwise.arrays import Array, Floats, Ints, blocks
from pickwise.campaign.campaign import Campaign
from pickwise.evaluation.classifiers import Estimator
from pickwise.tasks.results import Prediction

_OTHER_OUTPUTS = 3  # the most that a head gives for an item beside its classes


@dataclass(frozen=True)
class Score:
    """How one of the task's scores is shown."""

    heading: str  # of its column
    words: str
    title: str  # of its chart
    in_percent: bool = True  # or else in the labels' unit
    bounds: tuple[float, float] = (0, 1)
    over_log_labels: bool = False  # its chart is, and it has an area of its own


@dataclass(frozen=True)
class Breakdown:
    """A score that is also measured for groups of test items."""

    score: str
    group: str
    in_percent: bool = True


class Details(NamedTuple):
    """What a run keeps of its last predictions, as `Run` describes. A task has only some."""

    roc: Sequence[float] = ()
    confusion: Mapping[tuple[int, int], int] = {}
    breakdown: Mapping[str, float] = {}


@dataclass(frozen=True)
class SimulatedTask(ABC):
    name: ClassVar[str]
    scores: ClassVar[dict[str, Score]]  # in the order of the table
    ranked_by: ClassVar[str]
    breakdown: ClassVar[Breakdown | None] = None
    model: ClassVar[str]  # what a judge is called
    fixed_judge: ClassVar[tuple[str, str]]  # its name, and the same in words

    classes: tuple[str, ...]

    # Labels

    @classmethod
    @abstractmethod
    def read(
        cls, labels: Sequence[Any], pooled: int, given: Sequence[Any], columns: Sequence[str]
    ) -> tuple[Self, Array]:
        """The task and the truth, if the labels allow a comparison.

        Any after the first `pooled` are a test set. `given` are the same as the caller wrote them,
        and `columns` are the classes of the caller's matrix.
        """

    @abstractmethod
    def label(self, truth: Any) -> Any:
        """One item's, as a campaign takes it."""

    def taught(self, truth: Array) -> Array:
        """As a selector gets it."""
        return truth

    @property
    @abstractmethod
    def described(self) -> str:
        """Ends "a pool of 100"."""

    # Splits

    @abstractmethod
    def strata(self, truth: Array) -> Ints:
        """The groups of which a test set takes equal shares."""

    @abstractmethod
    def test_fault(self, truth: Array) -> str | None:
        """What is wrong with a test set, if no score could be measured on it."""

    @abstractmethod
    def members(self, truth: Array) -> dict[str, Ints]:
        """The items of each class, for a run that starts with some of each."""

    def mistaken(self, truth: Array, wrong: Ints, rng: np.random.Generator) -> Array:
        """For each of the `wrong` items, the label of a random item whose label differs."""
        _, kinds, counts = np.unique(truth, axis=0, return_inverse=True, return_counts=True)
        # Among the items sorted by label, step from the end of its own run to any other item.
        steps = rng.integers(len(truth) - counts[kinds[wrong]])
        places = (counts.cumsum()[kinds[wrong]] + steps) % len(truth)
        return np.asarray(truth[np.argsort(kinds, kind="stable")[places]])

    # Judges. Their predictions are what the task's scores take.

    @abstractmethod
    def fixed_model(self) -> Estimator: ...

    @abstractmethod
    def fit(self, estimator: Estimator, known: Floats, labels: Array, seed: int = 0) -> Any:
        """A fitted copy. `labels` are as a selector gets them."""

    @abstractmethod
    def estimator_predictions(
        self, estimator: Estimator, known: Floats, truth: Array, test: Floats, seed: int
    ) -> Any: ...

    @abstractmethod
    def service_predictions(self, campaign: Campaign, test: Floats) -> Any: ...

    def scored(self, truth: Array) -> Array:
        """As the task's scores take it."""
        return truth

    @abstractmethod
    def details(self, truth: Array, predicted: Any) -> Details: ...

    def counted(self, truth: Array) -> str:
        """The labels on which a judge failed."""
        return f"{len(truth):,} labels"

    def _answers(self, campaign: Campaign, test: Floats) -> Iterator[tuple[slice, Prediction]]:
        """What `Predict` answers with every class counting the same, as in the scores."""
        for part in blocks(len(test), limits.NUMBERS.most // (len(self.classes) + _OTHER_OUTPUTS)):
            yield part, predict_vectors(campaign, test[part], by_frequency=False)

    def _probabilities(self, campaign: Campaign, test: Floats) -> Floats:
        """0 for a class that no label has named yet."""
        table = np.zeros((len(test), len(self.classes)), "f4")
        for part, found in self._answers(campaign, test):
            table[part, self._columns(found.classes)] = found.probabilities
        return table

    def _columns(self, names: Sequence[str]) -> Ints:
        column = {name: position for position, name in enumerate(self.classes)}
        return np.array([column[name] for name in names], np.int64)
