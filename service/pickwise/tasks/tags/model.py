"""The model that answers Predict, with the names of its classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pickwise.arrays import Array, Floats, filled
from pickwise.instruments import STAGE_SECONDS
from pickwise.models.tagger import Tagger, TaggerFit, fit_tagger
from pickwise.pool.geometry import Geometry
from pickwise.tasks.rejects import RejectBorder
from pickwise.tasks.results import Prediction
from pickwise.tasks.tags.counts import Counts, named
from pickwise.tasks.tags.guiding import current_guides
from pickwise.tasks.training import Training
from pickwise.threads import CancelCheck, never_cancelled

TAGGER = "tagger"
_THRESHOLD = 0.5


def current_fit(training: Training) -> TaggerFit | None:
    """None until a label names a class, or a class has a vector."""
    counts, guides = Counts.learned_from(training), current_guides(training)

    def fit(_: TaggerFit | None) -> TaggerFit:
        with STAGE_SECONDS.labels("classifier").time():
            block, test_rows = training.without_rejects[0], training.test_rows
            return fit_tagger(block, counts.presence, guides, test_rows, training.check_cancelled)

    return training.fitted(TAGGER, fit) if counts.classes else None


@dataclass(frozen=True)
class TagModel:
    classes: Sequence[str]
    learned: list[bool]  # for each class: whether the tagger has it
    tagger: Tagger | None
    unseen: float  # the chance of any other
    border: RejectBorder
    geometry: Geometry

    @classmethod
    def of(cls, training: Training, declared: Sequence[str], by_frequency: bool) -> TagModel:
        counts, fit = Counts.learned_from(training), current_fit(training)
        classes, known = sorted({*counts.classes, *declared}), set(counts.classes)
        return cls(
            classes,
            [name in known for name in classes],
            None if fit is None else fit.tagger,
            0.5 / (max(counts.table.shape[0], 1) + 1),
            RejectBorder.of(training),
            training.view.atlas.geometry,
        )

    @property
    def width(self) -> int:
        return len(self.classes) + 1  # the last says whether the item would be rejected

    @property
    def metadata(self) -> Mapping[str, Any]:
        return {"classes": self.classes, "threshold": _THRESHOLD}

    def outputs(self, raw: Floats, check_cancelled: CancelCheck = never_cancelled) -> Floats:
        vectors, found = self.geometry.apply(raw), filled(raw, self.width, self.unseen)
        if self.tagger is not None:
            found[:, [*self.learned, False]] = self.tagger.probabilities(vectors, check_cancelled)
        found[:, -1] = self.border.rejects(vectors)
        return found

    def results(self, outputs: Floats) -> dict[str, Array]:
        return {"probabilities": outputs[:, :-1], "rejected": outputs[:, -1] > 0}

    def prediction(self, outputs: Floats) -> Prediction:
        chances, rejected = self.results(outputs).values()
        confidences = np.maximum(chances, 1 - chances).prod(axis=1)
        labels = named(self.classes, chances > _THRESHOLD)
        return Prediction(labels, confidences, self.classes, chances, rejected)
