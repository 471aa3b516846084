"""How well the numbers are learned, and when to stop."""

from collections.abc import Sequence

import numpy as np

from pickwise.models.regressor import INTERVAL
from pickwise.models.warping import tamed
from pickwise.tasks import advice
from pickwise.tasks.advice import LEAST_LABELS, MOST_PREDICTED
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.numbers import scores
from pickwise.tasks.numbers.model import current_fit, learned_values
from pickwise.tasks.results import Diagnosis, NumberScores, Residual
from pickwise.tasks.training import Training

_MOST_LISTED = 500


def belief_in(deviations: float) -> float:
    """For a label that is so many of them from its prediction."""
    return 1 / (1 + deviations * deviations)


def diagnose(
    labels: Consensus, declared: Sequence[str], training: Training | None, end: str | None
) -> Diagnosis:
    diagnosis = Diagnosis(unseen_class_chance=0.0)
    advice.check_expectations(diagnosis, labels, labels.first["belief"] >= belief_in(INTERVAL))
    wild = 0
    verdict = False, f"it takes {LEAST_LABELS} labels that are not all alike"
    if training is not None and can_judge(training):
        diagnosis.enough_to_train = True
        diagnosis.number_scores, diagnosis.prediction_change = found, change = _scores(training)
        verdict = advice.verdict_by_variance(change, found.r_squared, len(labels))
        given = learned_values(training)
        wild = int(np.sum(given != tamed(given)))
    advice.conclude(diagnosis, verdict, end)
    if wild:
        diagnosis.advice.append(
            f"Review the labels: {wild:,} lie far from all the others. The model and its scores"
            " take such a label to be nearer than it is."
        )
    return diagnosis


def can_judge(training: Training) -> bool:
    labels = training.without_rejects[1]
    return len(labels) >= LEAST_LABELS and len(labels.names) > 1


def _scores(training: Training) -> tuple[NumberScores, float]:
    """Also the change from the latest fifth of the labels."""
    fit = current_fit(training)
    vectors = training.view.atlas.usual_items(MOST_PREDICTED).compact.vectors()
    now = fit.regressor.predict(vectors, training.check_cancelled)[0]
    then = fit.earlier.predict(vectors, training.check_cancelled)[0]
    truth, (values, deviations) = (
        tamed(learned_values(training))[fit.fitted],
        fit.regressor.restore(*fit.left_out),
    )
    listed = np.column_stack([truth, values, deviations])[:_MOST_LISTED].tolist()
    found = NumberScores(
        scores.mean_absolute_error(truth, values),
        scores.root_mean_squared_error(truth, values),
        scores.r_squared(truth, values),
        len(truth),
        [Residual(*row) for row in listed],
    )
    return found, float(np.square(now - then).mean() / (truth.var() or 1))
