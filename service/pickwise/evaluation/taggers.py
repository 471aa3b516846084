"""Makes a judge of tags from a scikit-learn classifier."""

from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from pickwise.arrays import Array, Bools, Floats
from pickwise.evaluation.classifiers import Estimator, class_scores, fit_copy


class Tagger:
    """One copy of a multilabel classifier, or a copy of any other for each tag.

    Most classifiers refuse a tag that all or none of the labels have, so it is predicted as it was.
    """

    def __init__(self, estimator: Estimator, vectors: Floats, present: Bools, seed: int) -> None:
        self._usual = present.all(axis=0)
        varied = np.flatnonzero(present.any(axis=0) & ~self._usual)
        marks, (takes_many, takes_one) = present.astype(int), _takes(estimator)
        together = takes_many and len(varied) > (1 if takes_one else 0)
        self._models = [
            (columns, fit_copy(estimator, vectors, marks[:, columns], seed))
            for columns in ([varied] if together else varied)
        ]

    def predict(self, vectors: Floats) -> Bools:
        said = np.tile(self._usual, (len(vectors), 1))
        for columns, model in self._models:
            said[:, columns] = model.predict(vectors)
        return said

    def scores(self, vectors: Floats) -> Floats:
        """A column for each tag: probabilities if the classifier has them, or else its margins."""
        table = np.tile(self._usual.astype("f8"), (len(vectors), 1))
        for columns, model in self._models:
            is_one = np.ndim(columns) == 0
            table[:, columns] = (
                class_scores(model, vectors)[:, 1] if is_one else _tag_scores(model, vectors)
            )
        return table

    predict_proba = scores  # for a selector, whose logistic regressions have probabilities


def _takes(estimator: Any) -> tuple[bool, bool]:
    """Whether it learns several tags at once, and whether it learns a single one."""
    if isinstance(estimator, Pipeline):  # like a search, it does not pass these on
        return _takes(estimator[-1])
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return _takes(estimator.estimator)
    if not hasattr(estimator, "__sklearn_tags__"):
        return False, True
    tags = get_tags(estimator)
    if tags.classifier_tags is None:
        return False, True
    targets = tags.target_tags
    return tags.classifier_tags.multi_label or targets.multi_output, targets.single_output


def _tag_scores(model: Any, vectors: Floats) -> Array:
    """The scores of a multilabel classifier. Some give a list with a table for each tag."""
    method = next(m for m in ("predict_proba", "decision_function", "predict") if hasattr(model, m))
    scores = getattr(model, method)(vectors)
    return np.column_stack([s[:, 1] for s in scores] if isinstance(scores, list) else [scores])
