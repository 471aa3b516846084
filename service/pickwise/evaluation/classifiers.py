"""Fits the scikit-learn estimators that can judge a run."""

import warnings
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from pickwise.arrays import Array, Floats


class Estimator(Protocol):
    """A scikit-learn classifier or regressor. The first may have `predict_proba`."""

    def fit(self, vectors: Any, labels: Any, /) -> Any: ...

    def predict(self, vectors: Any, /) -> Any: ...


def logistic_model() -> Estimator:
    model: Estimator = LogisticRegression(alpha=0.01, class_weight="balanced", max_iter=200)
    return model


def fit_copy(
    estimator: Estimator, vectors: Floats, labels: Array, seed: int = 0, constant: Any = None
) -> Any:
    """A fitted clone, in which every `random_state` that the caller left open is `seed`.

    Many estimators refuse labels that are all alike, so `constant` then takes their place.
    """
    differ = len(np.unique(labels)) > 1
    model = clone(estimator, safe=False) if differ else constant or DummyClassifier()
    for name, value in getattr(model, "get_params", dict)().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            model.set_params(**{name: seed % 2**32})
    with warnings.catch_warnings():
        # Early on most classes have one label, and scikit-learn would say so at every fit.
        warnings.simplefilter("ignore", UserWarning)
        model.fit(vectors, labels)
    return model


def class_scores(model: Any, test: Floats) -> Array:
    """A column for each of the model's classes, which is higher where that class is likelier."""
    if not hasattr(model, "classes_"):
        raise TypeError("it has no `classes_` after `fit`, so it is not a classifier")
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(test))
    if hasattr(model, "decision_function") and not _scores_pairs(model):
        margins = np.asarray(model.decision_function(test))
        return margins if margins.ndim == 2 else np.column_stack([-margins, margins])
    return np.asarray(np.reshape(model.predict(test), (-1, 1)) == model.classes_)


def _scores_pairs(model: Any) -> bool:
    """Whether it is an SVM that was told to give a column for each pair of classes."""
    return any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in getattr(model, "get_params", dict)().items()
    )
