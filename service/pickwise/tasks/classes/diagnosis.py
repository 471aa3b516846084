"""The questions of the compound analysis, section 4.2, and when to stop."""

from collections.abc import Sequence

import numpy as np

from pickwise.arrays import Floats, Ints, are_in
from pickwise.models.classifier import Scaling, probabilities_under
from pickwise.tasks import advice
from pickwise.tasks.advice import ENOUGH_PER_CLASS, LEAST_LABELS, MOST_PREDICTED
from pickwise.tasks.classes.accuracy import Unlabelled, estimate_accuracy
from pickwise.tasks.classes.by_class import confused_pairs, score_classes
from pickwise.tasks.classes.selecting import cluster_agreement
from pickwise.tasks.classes.stopping import Stability, verdict
from pickwise.tasks.classes.validation import Fits, SpotCheck
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.results import Diagnosis
from pickwise.tasks.training import Training
from pickwise.threads import together

_MOST_REFITTED = 10_000  # labels that the classifier is tried on
_MOST_LISTED = 100


def unseen_class_chance(labels: Consensus, declared: Sequence[str]) -> float:
    """That the next label is of a new class, by Good and Turing's estimate."""
    counts = list(labels.counts.values())
    if declared and len(counts) == len(set(declared)):
        return 0.0
    return counts.count(1) / sum(counts) if len(counts) > 1 else 1.0


def diagnose(
    labels: Consensus, declared: Sequence[str], training: Training | None, end: str | None
) -> Diagnosis:
    diagnosis = Diagnosis(unseen_class_chance=unseen_class_chance(labels, declared))
    counts, stability = labels.counts, None
    advice.check_classes(diagnosis, counts, declared, fewest=2)
    advice.check_expectations(diagnosis, labels, labels.predicted == labels.given)
    if training is not None and len(training.labels.names) > 1:
        stability = _check_head(diagnosis, Fits(training))
    found = verdict(stability, [*counts.values()], bool(diagnosis.missing_classes))
    return advice.conclude(diagnosis, found, end)


def _check_head(diagnosis: Diagnosis, fits: Fits) -> Stability | None:
    labels = fits.labels
    _ = fits.classifier, fits.fitting  # made once, before the checks share them
    if len(labels) < LEAST_LABELS:
        _check_training(diagnosis, fits)
        return None
    (rows, then, now), check, _ = together(
        lambda: _classify_sample(fits),
        fits.spot_check,
        lambda: _check_training(diagnosis, fits),
    )
    alive = fits.training.view.alive
    is_open = alive[rows] & ~are_in(rows, labels.rows)
    share = 1 - np.count_nonzero(alive[labels.rows]) / max(len(fits.training.view.present), 1)
    plain, scaling = now[is_open], Scaling(check.calibration.power)
    rest = Unlabelled(plain, scaling.apply(plain), float(share * is_open.any()))
    if np.count_nonzero(check.weights) >= ENOUGH_PER_CLASS:  # a class's only label shows nothing
        unknown = _unlearned_chance(fits, check, diagnosis.unseen_class_chance)
        diagnosis.accuracy = estimate_accuracy(check, rest, unknown)
    diagnosis.class_scores = score_classes(labels, check, rest)
    diagnosis.confused = confused_pairs(labels, check)
    if not diagnosis.enough_to_train:
        return None
    stability = Stability.of(then, now.argmax(axis=1), is_open, rest)
    diagnosis.prediction_change = stability.change
    return stability


def _unlearned_chance(fits: Fits, check: SpotCheck, unseen: float) -> float:
    """That an item is of a class that neither labels nor class vectors have taught.

    `unseen` rests on the classes with one label, so those that are learned without it are let off.
    A class with no label whose vectors are doubted has the share that Laplace's rule gives it.
    """
    labels, classes = fits.labels, fits.guidance.width
    is_lone = (np.bincount(labels.given)[check.given] == 1) & (check.given < len(labels.names))
    if is_lone.any():
        unseen *= float(np.mean(check.weights[is_lone] == 0))
    doubted = classes - len(fits.classifier.learned)
    return min(unseen + doubted / (len(labels) + classes), 1)


def _check_training(diagnosis: Diagnosis, fits: Fits) -> None:
    training, check_cancelled = fits.training, fits.training.check_cancelled
    classifier = fits.classifier
    latest, labels = training.block[-_MOST_REFITTED:], training.labels.given[-_MOST_REFITTED:]
    fitted = classifier.probabilities(latest.compact.vectors(), check_cancelled).argmax(axis=1)
    wrong = latest.rows[fitted != labels]
    settled = training.labels.rows[training.labels.final]  # which need no check
    diagnosis.training_errors = wrong[~are_in(wrong, settled)][-_MOST_LISTED:].tolist()
    diagnosis.training_error_rate = len(wrong) / len(labels)
    diagnosis.cluster_agreement = cluster_agreement(training)


def _classify_sample(fits: Fits) -> tuple[Ints, Ints, Floats]:
    """Some rows, their classes before the latest fifth of the labels, and their probabilities."""
    sample = fits.training.view.atlas.usual_items(MOST_PREDICTED)
    earlier = fits.without_latest_fifth()
    both = earlier.classifier, fits.tempered
    then, now = probabilities_under(both, sample.compact.vectors(), fits.training.check_cancelled)
    return sample.rows, earlier.classifier.classes[then.argmax(axis=1)], now
