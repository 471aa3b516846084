"""An item's truth is the position of its class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from pickwise.arrays import Array, Floats, Ints, groups
from pickwise.campaign.campaign import Campaign
from pickwise.errors import InvalidError
from pickwise.evaluation.classifiers import Estimator, class_scores, fit_copy, logistic_model
from pickwise.evaluation.tasks.task import Details, Score, SimulatedTask
from pickwise.tasks.classes.scores import Predictions, roc


@dataclass(frozen=True)
class Classes(SimulatedTask):
    name = "class"
    scores: ClassVar = {
        "accuracy": Score("accuracy", "accuracy", "Correctly classified"),
        "balanced_accuracy": Score("balanced", "balanced accuracy", "Learning curve"),
        "auc": Score("AUC", "AUC", "AUC against log labels", over_log_labels=True),
    }
    ranked_by = "balanced_accuracy"
    model = "classifier"
    fixed_judge = "logistic", "a fixed logistic regression"

    # The classes again, as whole numbers or booleans if the caller's labels are.
    given: Array = field(compare=False)

    @classmethod
    def read(
        cls, labels: Sequence[Any], pooled: int, given: Sequence[Any], columns: Sequence[str]
    ) -> tuple[Self, Array]:
        known, tested = set(labels[:pooled]), set(labels[pooled:])
        if len(known) < 2:
            raise InvalidError(f"every label is {labels[0][:60]!r}; a comparison needs two classes")
        if tested and not tested & known:
            raise InvalidError(
                f"the test labels, such as {labels[pooled][:60]!r}, share no class with the"
                f" others, such as {labels[0][:60]!r}"
            )
        classes, truth = np.unique(np.array(labels, object), return_inverse=True)
        return cls(tuple(classes), _as_given(classes, given)), truth

    def label(self, truth: Any) -> str:
        return self.classes[int(truth)]

    def taught(self, truth: Array) -> Array:
        return self.given[truth] if self.given.dtype.kind == "i" else truth

    @property
    def described(self) -> str:
        return f"in {len(self.classes):,} classes"

    def strata(self, truth: Array) -> Ints:
        return truth

    def test_fault(self, truth: Array) -> str | None:
        if len(np.unique(truth)) > 1:
            return None
        return f"fewer than two classes: there are {len(self.classes):,} classes"

    def members(self, truth: Array) -> dict[str, Ints]:
        return {self.classes[number]: items for number, items in groups(truth)}

    def mistaken(self, truth: Array, wrong: Ints, rng: np.random.Generator) -> Array:
        """Every other class is as likely."""
        count = len(self.classes)
        return np.asarray((truth[wrong] + rng.integers(1, count, len(wrong))) % count)

    def fixed_model(self) -> Estimator:
        return logistic_model()

    def fit(self, estimator: Estimator, known: Floats, labels: Array, seed: int = 0) -> Any:
        return fit_copy(estimator, known, labels, seed)

    def estimator_predictions(
        self, estimator: Estimator, known: Floats, truth: Array, test: Floats, seed: int
    ) -> Predictions:
        model = self.fit(estimator, known, self.given[truth], seed)
        predicted, scores = np.asarray(model.predict(test)), class_scores(model, test)
        column = {label: position for position, label in enumerate(self.given.tolist())}

        def columns(of: Array) -> Ints:
            return np.array([column[label] for label in of.ravel().tolist()])

        table = np.zeros((len(test), len(self.classes)))
        table[:, columns(np.asarray(model.classes_))] = scores
        return Predictions(columns(predicted), table)

    def service_predictions(self, campaign: Campaign, test: Floats) -> Predictions:
        return Predictions.likeliest(self._probabilities(campaign, test))

    def details(self, truth: Array, predicted: Predictions) -> Details:
        pairs = zip(truth.tolist(), predicted.classes.tolist(), strict=True)
        return Details(roc(truth, predicted).tolist(), Counter(pairs))

    def counted(self, truth: Array) -> str:
        return f"{super().counted(truth)} of {len(set(truth)):,} classes"


def _as_given(classes: Array, labels: Sequence[Any]) -> Array:
    kinds = {np.dtype(kind).kind for kind in {*map(type, labels)}}
    if kinds == {"b"}:
        return np.asarray(classes == "True")
    are_whole = kinds <= set("iuf") and all(name.lstrip("-").isdigit() for name in classes)
    return classes.astype(int if are_whole else str)
