"""The head that selection uses, and what the terms are told of the classes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pickwise.arrays import Ints
from pickwise.instruments import STAGE_SECONDS
from pickwise.models.head import Head, fit_head
from pickwise.models.platform.signals import PlatformSignals
from pickwise.models.platform.storage import PREDICTIONS, classes_in
from pickwise.models.platform.submitted import Submitted
from pickwise.tasks.classes.guiding import Guidance
from pickwise.tasks.classes.platform import PlatformPredictor
from pickwise.tasks.training import Training
from pickwise.terms import Context, Labelled
from pickwise.terms.items import Predictor

_ENOUGH_PAIRS = 50


def current_head(training: Training) -> Head | None:
    guidance, check_cancelled = Guidance.of(training), training.check_cancelled

    def fit(previous: Head | None) -> Head:
        with STAGE_SECONDS.labels("refit").time():
            vectors, labels = (
                training.block.compact.vectors(),
                guidance.positions[training.labels.given],
            )
            return fit_head(
                vectors, labels, guidance.names, previous, check_cancelled, guidance.guides
            )

    return training.fitted("head", fit) if guidance.width > 1 else None


def context(
    training: Training, submitted: Callable[[], Submitted], predicts: bool, **options: Any
) -> Context:
    guidance = Guidance.of(training)
    head = current_head(training) if predicts else None
    sent = submitted()  # after the refit, so that its files are fresh
    classes = [*guidance.names, *sorted(classes_in(sent.files) - set(guidance.names))]
    predictor: Predictor | None = head
    if predicts and sent.sources(PREDICTIONS):
        predictor = PlatformPredictor(sent, classes, head)
    has_rejects = guidance.width > len(guidance.names) > 0
    block, labels = training.without_rejects
    surprise = 1 - labels.first["belief"]
    labelled = Labelled(labels.rows, labels.given.copy(), labels.predicted.copy(), surprise)
    options |= {"has_rejects": has_rejects, "signals": PlatformSignals(sent, classes)}
    return Context(
        training.view, classes, labelled, block, predictor, guides=guidance.guides, **options
    )


def holdout_accuracy(training: Training) -> float | None:
    held_out = training.outside_test.only(training.outside_test.first["holdout"])
    if not len(held_out):
        return None
    predicted, head = np.zeros(len(held_out), int), current_head(training)
    if head is not None:
        predicted = head.beliefs(training.view.read(held_out.rows)).probabilities.argmax(axis=1)
    names = np.array([*Guidance.of(training).names, None], object)
    return float(np.mean(names[predicted] == held_out.labels()))


def cluster_agreement(training: Training) -> float | None:
    """How much more often two labels agree within a cluster than anywhere (Cohen's kappa)."""
    cluster, labels = (
        training.view.atlas.clusters().of_cell[training.block.cell],
        training.labels.given,
    )

    def pairs(keys: Ints) -> int:
        counts = np.unique(keys, return_counts=True)[1]
        return int(counts @ (counts - 1)) // 2

    within, everywhere = pairs(cluster), len(labels) * (len(labels) - 1) // 2
    if within < _ENOUGH_PAIRS or (chance := pairs(labels) / everywhere) == 1:
        return None
    agreeing = pairs(cluster.astype(np.int64) * (labels.max() + 1) + labels) / within
    return float(np.clip((agreeing - chance) / (1 - chance), 0, 1))
