"""An item's truth is a row with a count for each class, which for a tag is 0 or 1."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy.stats import rankdata

from pickwise import limits
from pickwise.arrays import Array, Bools, Floats, Ints
from pickwise.campaign.campaign import Campaign
from pickwise.errors import InvalidError
from pickwise.evaluation.classifiers import Estimator, logistic_model
from pickwise.evaluation.taggers import Tagger
from pickwise.evaluation.tasks.task import Breakdown, Details, Score, SimulatedTask
from pickwise.tasks.tags.scores import average_precisions


class Tags(SimulatedTask):
    name = "tags"
    scores: ClassVar = {
        "mean_average_precision": Score("mAP", "mean average precision", "Learning curve"),
        "macro_f1": Score("macro F1", "macro F1", "F1, with every class counting the same"),
        "micro_f1": Score("micro F1", "micro F1", "F1 over all classes together"),
    }
    ranked_by = "mean_average_precision"
    breakdown = Breakdown("average precision", "tag")
    model = "classifier"
    fixed_judge = "logistic", "a fixed logistic regression for each class"

    @classmethod
    def read(
        cls, labels: Sequence[Any], pooled: int, given: Sequence[Any], columns: Sequence[str]
    ) -> tuple[Self, Array]:
        named = {name for label in labels for name in label}
        task = cls((*columns, *sorted(named.difference(columns))))
        limits.CLASSES.check("the number of classes", len(task.classes))
        counts = [Counter[str](label) for label in labels]
        rows = np.repeat(np.arange(len(counts)), [*map(len, counts)])
        truth = np.zeros((len(counts), len(task.classes)), "i4")
        names = [name for label in counts for name in label]
        truth[rows, task._columns(names)] = [count for label in counts for count in label.values()]
        present = truth > 0
        if (present[:pooled] == present[0]).all():
            raise InvalidError(
                f"every label names {sorted(labels[0])!r:.100}; a comparison needs some that differ"
            )
        if pooled < len(truth) and not (present[:pooled].any(0) & present[pooled:].any(0)).any():
            raise InvalidError("the test labels share no class with the others")
        return task, truth

    def label(self, truth: Any) -> Any:
        return [self.classes[column] for column in np.flatnonzero(truth)]

    @property
    def described(self) -> str:
        return f"with {len(self.classes):,} tags"

    def strata(self, truth: Array) -> Ints:
        """An item's rarest class, so that rare ones reach both sides. -1 if it has none."""
        present = truth > 0
        by_rarity = np.argsort(present.sum(axis=0), kind="stable")
        return np.where(present.any(axis=1), present[:, by_rarity].argmax(axis=1), -1)

    def test_fault(self, truth: Array) -> str | None:
        return None if truth.any() else f"no class: there are {len(self.classes):,} classes"

    def members(self, truth: Array) -> dict[str, Ints]:
        columns = zip(self.classes, truth.T > 0, strict=True)
        return {name: np.flatnonzero(has) for name, has in columns if has.any()}

    def fixed_model(self) -> Estimator:
        return logistic_model()

    def fit(self, estimator: Estimator, known: Floats, labels: Array, seed: int = 0) -> Tagger:
        return Tagger(estimator, known, np.asarray(labels) > 0, seed)

    def estimator_predictions(
        self, estimator: Estimator, known: Floats, truth: Array, test: Floats, seed: int
    ) -> Floats:
        """Chances in the order of the model's scores, and above a half where it says yes."""
        tagger = self.fit(estimator, known, truth, seed)
        ranks = rankdata(tagger.scores(test), axis=0) / (len(test) + 1)
        return np.asarray((tagger.predict(test) + ranks) / 2)

    def service_predictions(self, campaign: Campaign, test: Floats) -> Floats:
        return self._probabilities(campaign, test)

    def scored(self, truth: Array) -> Bools:
        return truth > 0

    def details(self, truth: Array, predicted: Floats) -> Details:
        precisions = average_precisions(truth, predicted).tolist()
        tested = np.flatnonzero(truth.any(axis=0))
        return Details(breakdown={self.classes[column]: precisions[column] for column in tested})


class Regions(Tags):
    """Scored by which classes are present, since that is all that a head predicts."""

    name = "regions"
    breakdown = Breakdown("average precision", "class")

    def label(self, truth: Any) -> dict[str, int]:
        return {self.classes[column]: int(truth[column]) for column in np.flatnonzero(truth)}

    @property
    def described(self) -> str:
        return f"with regions of {len(self.classes):,} classes"
