"""An item's truth is its number."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pickwise.arrays import Array, Floats, Ints, groups
from pickwise.campaign.campaign import Campaign
from pickwise.errors import InvalidError
from pickwise.evaluation.classifiers import Estimator, fit_copy
from pickwise.evaluation.tasks.task import Breakdown, Details, Score, SimulatedTask
from pickwise.tasks.numbers.scores import mean_absolute_error

_FIFTHS = "lowest", "second", "middle", "fourth", "highest"
_ITEMS_PER_STRATUM = 20


class Numbers(SimulatedTask):
    name = "number"
    scores: ClassVar = {
        "r_squared": Score("R squared", "R squared", "Learning curve", bounds=(-np.inf, 1)),
        "mean_absolute_error": Score(
            "MAE", "mean absolute error", "Mean absolute error", False, (0, np.inf)
        ),
        "root_mean_squared_error": Score(
            "RMSE", "root mean squared error", "Root mean squared error", False, (0, np.inf)
        ),
    }
    ranked_by = "r_squared"
    breakdown = Breakdown("mean absolute error", "size of label", in_percent=False)
    model = "regressor"
    fixed_judge = "ridge", "a fixed kernel ridge regression"

    @classmethod
    def read(
        cls, labels: Sequence[Any], pooled: int, given: Sequence[Any], columns: Sequence[str]
    ) -> tuple[Self, Array]:
        truth = np.array(labels, "f8")
        if not np.ptp(truth[:pooled]):
            raise InvalidError(f"every label is {truth[0]:g}; a comparison needs some that differ")
        return cls(()), truth

    def label(self, truth: Any) -> float:
        return float(truth)

    @property
    def described(self) -> str:
        return "with numbers as labels"

    def strata(self, truth: Array) -> Ints:
        """Tenths by rank, so that a long tail is tested under every seed."""
        return _by_rank(truth, min(max(len(truth) // _ITEMS_PER_STRATUM, 1), 10))

    def test_fault(self, truth: Array) -> str | None:
        return None if len(np.unique(truth)) > 1 else "no two different numbers: there are too few"

    def members(self, truth: Array) -> dict[str, Ints]:
        raise InvalidError("numbers have no classes to start with: start with some at random")

    def fixed_model(self) -> Estimator:
        """Exact up to 500 labels. The penalty is chosen by the leave-one-out error."""
        model: Estimator = make_pipeline(
            FunctionTransformer(np.asarray, kw_args={"dtype": "f8"}),  # the kernel is near singular
            Nystroem(gamma=0.25, n_components=500),
            RidgeCV(np.logspace(-3, 1, 9)),
        )
        return model

    def fit(self, estimator: Estimator, known: Floats, labels: Array, seed: int = 0) -> Any:
        return fit_copy(estimator, known, labels, seed, DummyRegressor())

    def estimator_predictions(
        self, estimator: Estimator, known: Floats, truth: Array, test: Floats, seed: int
    ) -> Floats:
        model = self.fit(estimator, known, truth, seed)
        if hasattr(model, "classes_") or hasattr(model, "labels_"):
            raise TypeError("it has `classes_` or `labels_` after `fit`, so it is not a regressor")
        values = np.asarray(model.predict(test), "f8").reshape(len(test))
        if not np.isfinite(values).all():
            raise ValueError("it predicted NaN or infinity")
        return values

    def service_predictions(self, campaign: Campaign, test: Floats) -> Floats:
        return np.concatenate([found.labels for _, found in self._answers(campaign, test)])

    def details(self, truth: Array, predicted: Floats) -> Details:
        """By fifths of the test items, which every run has even where their bounds differ."""
        errors = {
            f"{_FIFTHS[rank]} fifth": mean_absolute_error(truth[items], predicted[items])
            for rank, items in groups(_by_rank(truth, len(_FIFTHS)))
        }
        return Details(breakdown=errors)


def _by_rank(truth: Floats, parts: int) -> Ints:
    """Which of so many equal parts each item is in."""
    return np.asarray(truth.argsort(kind="stable").argsort() * parts // len(truth))
