"""The classifier that answers Predict, with the names of its classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pickwise.arrays import Array, Floats, Ints
from pickwise.models.classifier import Classifier
from pickwise.tasks.classes.guiding import Guidance
from pickwise.tasks.results import Prediction
from pickwise.threads import CancelCheck, never_cancelled


@dataclass(frozen=True)
class ClassModel:
    classes: Sequence[str]
    classifier: Classifier  # with one more column if some items were rejected
    columns: Ints  # the classifier's for each of `classes`, and then for the rejects

    @classmethod
    def of(cls, guidance: Guidance, classifier: Classifier) -> ClassModel:
        names = guidance.names
        order = [
            *sorted(range(len(names)), key=names.__getitem__),
            *range(len(names), guidance.width),
        ]
        return cls(sorted(names), classifier, np.argsort(guidance.positions)[order])

    @property
    def width(self) -> int:
        return len(self.classifier.classes)

    @property
    def metadata(self) -> Mapping[str, Any]:
        return {"classes": self.classes}

    def outputs(self, raw: Floats, check_cancelled: CancelCheck = never_cancelled) -> Floats:
        vectors = self.classifier.atlas.geometry.apply(raw)
        return self.classifier.probabilities(vectors, check_cancelled).take(self.columns, axis=1)

    def results(self, outputs: Floats) -> dict[str, Array]:
        chances, rejected = outputs[:, : len(self.classes)], np.zeros_like(outputs[:, 0], bool)
        if self.width > len(self.classes):
            rejected = outputs[:, -1] > chances.max(axis=1)
            chances = chances / chances.sum(axis=1, keepdims=True)
        return {"probabilities": chances, "rejected": rejected}

    def prediction(self, outputs: Floats) -> Prediction:
        chances, rejected = self.results(outputs).values()
        labels = [self.classes[best] for best in chances.argmax(axis=1).tolist()]
        return Prediction(labels, chances.max(axis=1), self.classes, chances, rejected)
