"""The head that selection uses, and what the terms are told of the numbers."""

from collections.abc import Callable
from typing import Any

from pickwise.instruments import STAGE_SECONDS
from pickwise.models.platform.storage import PREDICTIONS
from pickwise.models.platform.submitted import Submitted
from pickwise.models.regressor import Regressor, fit_quickly
from pickwise.tasks.contexts import context_with
from pickwise.tasks.numbers.model import learned_values, values_of
from pickwise.tasks.numbers.platform import NumberPredictor
from pickwise.tasks.numbers.scores import r_squared
from pickwise.tasks.training import Training
from pickwise.terms import Context


def _head(training: Training) -> Regressor | None:
    if len(training.labels.names) < 2:
        return None
    block, values = training.without_rejects[0], learned_values(training)

    def fit(_: Regressor | None) -> Regressor:
        with STAGE_SECONDS.labels("refit").time():
            return fit_quickly(block, values)

    return training.fitted("head", fit)


def context(
    training: Training, submitted: Callable[[], Submitted], predicts: bool, **options: Any
) -> Context:
    head = _head(training) if predicts else None
    sent, predictor = submitted(), None  # after the refit, so that its files are fresh
    if head is not None or (predicts and sent.sources(PREDICTIONS)):
        predictor = NumberPredictor(sent, head)
    targets = {"values": learned_values(training).view()}
    return context_with(training, (), predictor, sent, targets, **options)


def holdout_r_squared(training: Training) -> float | None:
    held_out, head = training.held_out_labels, _head(training)
    if not len(held_out) or head is None:
        return None
    predicted = head.predict(training.view.read(held_out.rows).compact.vectors())[0]
    return max(r_squared(values_of(held_out), predicted), 0)
