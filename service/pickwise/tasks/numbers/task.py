"""Joins the modules beside this one into the task."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from pickwise.arrays import Array, Ints
from pickwise.errors import InvalidError
from pickwise.models.platform.outputs import Output, Submission
from pickwise.selection.strategy import Prior, Strategy, TermChoice
from pickwise.store.events.campaign_pb2 import Slot
from pickwise.tasks.blending import settle_by_blending
from pickwise.tasks.class_vectors import ClassVectors
from pickwise.tasks.consensus import Consensus, Settled
from pickwise.tasks.footprint import ridge_bytes
from pickwise.tasks.numbers import diagnosis, platform, review, scores, selecting
from pickwise.tasks.numbers.model import REGRESSOR, NumberModel
from pickwise.tasks.numbers.voting import blend_numbers, tolerance_of
from pickwise.tasks.numbers.yardstick import YARDSTICK
from pickwise.tasks.strategies import IN_EVERY_AUTO, named_strategies
from pickwise.tasks.task import Analysis, Expectation, Task
from pickwise_client.values import USABLE_NUMBER, is_usable

AUTO = Strategy(
    terms=(TermChoice("deviation", Prior(0.5)), *IN_EVERY_AUTO),
    draw="graded-coverage",
    diversity=Prior(0),
)
_HELD = 0.9  # of the labels, by their intervals


class NumberTask(Task):
    """A label is stored as the shortest text that gives the same float64 back."""

    name = "number"
    takes = "a number"
    has_classes = False
    strategies = named_strategies(AUTO, "deviation")
    test_scores = staticmethod(scores.test_scores)
    scores = scores.SCORES
    yardstick = YARDSTICK

    context = staticmethod(selecting.context)
    holdout_score = staticmethod(selecting.holdout_r_squared)
    model = staticmethod(NumberModel.of)
    diagnose = staticmethod(diagnosis.diagnose)
    suspects = staticmethod(review.find_suspects)

    def encode(self, label: Any, item: str) -> str:
        if not isinstance(label, int | float):
            raise self.wrong_kind(label, item)
        if not is_usable(label):
            raise InvalidError(
                f"the campaign's task is 'number', so the label of id {item[:200]!r} must be"
                f" {USABLE_NUMBER}, not {label}"
            )
        return repr(float(label) + 0.0)  # which makes -0 into 0

    def decode(self, text: str) -> float:
        return float(text)

    def classes_of(self, text: str) -> Collection[str]:
        return ()

    def classes_among(self, texts: Collection[str]) -> list[str]:
        return []

    def settle(
        self, item: Ints, votes: Array, names: Sequence[str], annotators: int, asked_for: int
    ) -> Settled:
        numbers, rejects = np.array(names, "f8"), votes["label"] == len(names)
        tolerance = 0.0 if rejects.all() else tolerance_of(numbers[votes["label"][~rejects]])
        blend = partial(blend_numbers, numbers, tolerance, annotators)
        return settle_by_blending(item, votes, rejects, annotators, blend)

    def expectation(self, label: str | None, shown: Slot) -> Expectation | None:
        if not shown.HasField("value"):
            return None
        belief = None
        if label is not None:
            error = float(label) - shown.value
            belief = diagnosis.belief_in(error / max(shown.deviation, math.ulp(error)))
        return Expectation(repr(shown.value), _HELD, belief)

    def revised_belief(self, was: Expectation, old: str | None, new: str | None) -> float:
        """The old label and the belief in it give the deviation back."""
        belief, value = was.belief or 0.0, float(was.predicted)
        if old is None or new is None or not belief or float(old) == value:
            return belief
        ratio = (float(new) - value) / (float(old) - value)
        return diagnosis.belief_in(ratio * math.sqrt(1 / belief - 1))

    def recent_scores(self, given: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
        truth, values = np.array(given, "f8"), np.array(predicted, "f8")
        return {
            "r_squared": scores.r_squared(truth, values),
            "mean_absolute_error": scores.mean_absolute_error(truth, values),
        }

    def read_output(self, sent: Submission) -> Output:
        if len(sent.probabilities) or len(sent.scores) or sent.classes:
            raise InvalidError(
                "the campaign's task is 'number', so predictions are sent as labels, with"
                " deviations if the model has them"
            )
        texts = map(self.encode, sent.labels, sent.ids, strict=True)
        return platform.read_output(sent, np.array(list(texts), "f8"))

    def unseen_chance(self, labels: Consensus, declared: Sequence[str]) -> float:
        return 0.0

    def models_for(self, analysis: Analysis, labels: Consensus) -> list[str | int]:
        names: list[str | int] = [REGRESSOR, *[review.SOUND] * (analysis is Analysis.REVIEW)]
        return names if labels.names else []

    def fit_bytes(
        self, analysis: Analysis, labels: Consensus, vectors: ClassVectors, items: int, dim: int
    ) -> int:
        return ridge_bytes(len(labels), 1, items, dim)


NUMBER = NumberTask()
