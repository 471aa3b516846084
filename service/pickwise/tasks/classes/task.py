"""Joins the modules beside this one into the task."""

from collections.abc import Collection, Sequence
from typing import Any

from pickwise.arrays import Array, Ints
from pickwise.errors import InvalidError
from pickwise.models.platform.outputs import Output, Submission
from pickwise.store.events.campaign_pb2 import Slot
from pickwise.tasks.classes import diagnosis, footprint, platform, review, selecting
from pickwise.tasks.classes.guiding import Guidance
from pickwise.tasks.classes.model import ClassModel
from pickwise.tasks.classes.scores import SCORES
from pickwise.tasks.classes.strategies import STRATEGIES
from pickwise.tasks.classes.validation import Fits
from pickwise.tasks.classes.yardstick import YARDSTICK
from pickwise.tasks.consensus import Settled
from pickwise.tasks.intervals import f1_scores, share_score
from pickwise.tasks.results import TestScore
from pickwise.tasks.task import Expectation, Task
from pickwise.tasks.training import Training
from pickwise.tasks.voting import Ballot
from pickwise.terms.context import Guides


class ClassTask(Task):
    """A label is the name of a class, and is stored as it is."""

    name = "class"
    takes = "one class, as a string"
    label_is_text = True
    strategies = STRATEGIES
    scores = SCORES
    yardstick = YARDSTICK

    context = staticmethod(selecting.context)
    cluster_agreement = staticmethod(selecting.cluster_agreement)
    holdout_score = staticmethod(selecting.holdout_accuracy)
    unseen_chance = staticmethod(diagnosis.unseen_class_chance)
    diagnose = staticmethod(diagnosis.diagnose)
    suspects = staticmethod(review.find_suspects)
    models_for = staticmethod(footprint.models_for)
    fit_bytes = staticmethod(footprint.fit_bytes)

    def encode(self, label: Any, item: str) -> str:
        if label in ("", None):
            raise InvalidError(f"the label of id {item[:200]!r} must not be empty")
        if not isinstance(label, str):
            raise self.wrong_kind(label, item)
        return str(label)

    def decode(self, text: str) -> str:
        return text

    def classes_of(self, text: str) -> Collection[str]:
        return (text,)

    def settle(
        self, item: Ints, votes: Array, names: Sequence[str], annotators: int, asked_for: int
    ) -> Settled:
        return Ballot(item, votes, annotators, asked_for).outcome()

    def expectation(self, label: str | None, shown: Slot) -> Expectation | None:
        if not (chances := shown.probabilities):
            return None
        confidence, likeliest = max([(chances[name], name) for name in chances])
        return Expectation(likeliest, confidence, None if label is None else chances.get(label))

    def recent_scores(self, given: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
        return {"accuracy_ratio": sum(map(str.__eq__, given, predicted, strict=True)) / len(given)}

    def test_scores(self, given: Sequence[str], predicted: Sequence[str]) -> list[TestScore]:
        right = sum(map(str.__eq__, given, predicted, strict=True))
        macro, _ = f1_scores([[name] for name in given], [[name] for name in predicted])
        return [share_score("accuracy", right, len(given)), macro]

    def read_output(self, sent: Submission) -> Output:
        for label, item in zip(sent.labels, sent.ids, strict=False):
            if not isinstance(label, str):
                raise self.wrong_kind(label, item)
        return platform.read_output(sent.without_deviations(self.name))

    def guides(self, training: Training) -> Guides:
        return Guidance.of(training).guides

    def model(self, training: Training, declared: Sequence[str], by_frequency: bool) -> ClassModel:
        fits = Fits(training)
        if by_frequency:
            return ClassModel.of(fits.guidance, fits.tempered.calibrated(fits.calibration.power))
        return ClassModel.of(fits.guidance, fits.tempered.balanced())


CLASS = ClassTask()
