"""The model that answers Predict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pickwise.arrays import Array, Floats
from pickwise.instruments import STAGE_SECONDS
from pickwise.models.regressor import Regressor, RegressorFit, fit_regressor
from pickwise.pool.geometry import Geometry
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.rejects import RejectBorder
from pickwise.tasks.results import Prediction
from pickwise.tasks.training import Training
from pickwise.threads import CancelCheck, never_cancelled

REGRESSOR = "regressor"


def values_of(labels: Consensus) -> Floats:
    """There must be no reject among them."""
    return np.asarray(np.array(labels.names, "f8")[labels.given])


def learned_values(training: Training) -> Floats:
    return training.fitted("values", lambda _: values_of(training.without_rejects[1]))


def current_fit(training: Training) -> RegressorFit:
    """There must be a label."""
    block, values = training.without_rejects[0], learned_values(training)

    def fit(_: RegressorFit | None) -> RegressorFit:
        with STAGE_SECONDS.labels("classifier").time():
            return fit_regressor(block, values, training.check_cancelled)

    return training.fitted(REGRESSOR, fit)


@dataclass(frozen=True)
class NumberModel:
    regressor: Regressor
    deviation: float  # of the labels
    border: RejectBorder
    geometry: Geometry
    width = 3  # the value, its deviation, and whether the item would be rejected

    @classmethod
    def of(cls, training: Training, declared: Sequence[str], by_frequency: bool) -> NumberModel:
        regressor, deviation = current_fit(training).regressor, learned_values(training).std()
        border, geometry = RejectBorder.of(training), training.view.atlas.geometry
        return cls(regressor, float(deviation), border, geometry)

    @property
    def metadata(self) -> Mapping[str, Any]:
        return {"classes": ()}

    def outputs(self, raw: Floats, check_cancelled: CancelCheck = never_cancelled) -> Floats:
        vectors = self.geometry.apply(raw)
        predicted = self.regressor.predict(vectors, check_cancelled)
        return np.column_stack([*predicted, self.border.rejects(vectors)])

    def results(self, outputs: Floats) -> dict[str, Array]:
        return {"values": outputs[:, 0], "deviations": outputs[:, 1], "rejected": outputs[:, 2] > 0}

    def prediction(self, outputs: Floats) -> Prediction:
        values, deviations, rejected = self.results(outputs).values()
        shares = deviations / np.maximum(deviations, self.deviation)
        confidences = 1 - shares**2
        return Prediction(values.tolist(), confidences, (), outputs[:, :0], rejected, deviations)
