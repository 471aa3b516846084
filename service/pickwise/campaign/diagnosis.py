"""The questions of the compound analysis, section 4.2, and when to stop."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from pickwise.arrays import Ints
from pickwise.campaign import validation
from pickwise.campaign.accuracy import Accuracy, Z, estimate_accuracy
from pickwise.campaign.advice import ENOUGH_PER_CLASS, advise
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.consensus import Consensus
from pickwise.campaign.situation import Situation
from pickwise.selection.classifier import probabilities_under
from pickwise.threads import Checkpoint, never_cancelled, parallel

_RECENT = 200  # labels compared with their predictions
_MOST_REFITTED = 10_000  # labels that the head is tried on
_MOST_LISTED = 100
_MOST_COMPARED = 2048  # items on which two classifiers are compared


@dataclass(frozen=True)
class ConfusedPair:
    first: str
    second: str
    count: int
    share: float


@dataclass
class Diagnosis:
    """The fields are those of the API's message, which explains them."""

    agreement: float | None = None
    expected_agreement: float | None = None
    labels_as_expected: bool = True
    enough_to_train: bool = False
    missing_classes: list[str] = field(default_factory=list)
    scarce_classes: list[str] = field(default_factory=list)
    dominant_classes: list[str] = field(default_factory=list)
    unseen_class_chance: float = 1.0
    confused: list[ConfusedPair] = field(default_factory=list)
    training_errors: list[str] = field(default_factory=list)
    training_error_rate: float = 0.0
    accuracy: Accuracy | None = None
    cluster_agreement: float | None = None
    prediction_change: float | None = None
    should_stop: bool = False
    advice: list[str] = field(default_factory=list)


def diagnose(campaign: Campaign, checkpoint: Checkpoint = never_cancelled) -> Diagnosis:
    diagnosis, situation = Diagnosis(), Situation.of(campaign, checkpoint)
    labels = situation.consensus if situation else campaign.consensus()
    counts, declared = labels.class_counts, campaign.state.settings.classes
    _check_classes(diagnosis, counts, declared)
    diagnosis.unseen_class_chance = labels.unseen_class_chance(declared)
    _check_expectations(diagnosis, labels)
    if situation is not None and len(situation.training.labels.real_names) > 1:
        _ = situation.classifier  # fitted once, before the checks share it
        if diagnosis.enough_to_train:  # or else only one check fits anything
            validation.prepare(situation)
        checks = _check_change, _check_unseen, _check_training
        parallel(lambda check: check(diagnosis, situation), checks)
    diagnosis.should_stop, diagnosis.advice = advise(diagnosis, campaign, list(counts.values()))
    return diagnosis


def _check_classes(diagnosis: Diagnosis, counts: dict[str, int], declared: tuple[str, ...]) -> None:
    total = sum(counts.values())
    diagnosis.missing_classes = [name for name in declared if name not in counts]
    diagnosis.enough_to_train = sum(count >= ENOUGH_PER_CLASS for count in counts.values()) > 1
    if total:
        least = max(ENOUGH_PER_CLASS, total / len(counts) / 5)
        diagnosis.scarce_classes = [name for name, count in counts.items() if count < least]
        diagnosis.dominant_classes = [
            name for name, count in counts.items() if count > 2 * (total - count)
        ]


def _check_expectations(diagnosis: Diagnosis, labels: Consensus) -> None:
    recent = np.flatnonzero(~np.isnan(labels.first["confidence"]))[-_RECENT:]
    if not len(recent):
        return
    promised = labels.first["confidence"][recent].astype("f8")
    diagnosis.agreement = float(np.mean(labels.predicted[recent] == labels.classes[recent]))
    diagnosis.expected_agreement = float(promised.mean())
    # A tenth is allowed beside chance, since a head is never exactly calibrated.
    noise = math.sqrt((promised * (1 - promised)).sum()) / len(recent)
    diagnosis.labels_as_expected = (
        diagnosis.agreement >= diagnosis.expected_agreement - Z * noise - 0.1
    )


def _check_training(diagnosis: Diagnosis, situation: Situation) -> None:
    training, checkpoint = situation.training, situation.checkpoint
    classifier = situation.classifier
    latest, labels = training.block[-_MOST_REFITTED:], training.labels.classes[-_MOST_REFITTED:]
    fitted = classifier.probabilities(latest.compact.vectors(), checkpoint).argmax(axis=1)
    wrong = latest.rows[fitted != labels]
    diagnosis.training_errors = situation.pool.ids(wrong[-_MOST_LISTED:])
    diagnosis.training_error_rate = len(wrong) / len(labels)
    diagnosis.cluster_agreement = situation.cluster_agreement()


def _check_change(diagnosis: Diagnosis, situation: Situation) -> None:
    if not diagnosis.enough_to_train:
        return
    sample, earlier = situation.view.atlas.sample, validation.without_latest_fifth(situation)
    vectors = sample[:: math.ceil(len(sample.rows) / _MOST_COMPARED)].compact.vectors()
    # By frequency, since a rare class's false alarms otherwise come and go for ever.
    both = [replace(one, priors=1.0) for one in (earlier.classifier, situation.classifier)]
    then, now = (p.argmax(axis=1) for p in probabilities_under(both, vectors, situation.checkpoint))
    diagnosis.prediction_change = _change(earlier.known[then], now)


def _change(then: Ints, now: Ints) -> float:
    """One less Cohen's kappa. A plain share would miss any change to a rare class."""
    count = max(then.max(), now.max()) + 1
    alike = np.bincount(then, minlength=count) @ np.bincount(now, minlength=count) / len(now) ** 2
    return float(min(np.mean(then != now) / max(1 - alike, 1e-9), 1))


def _check_unseen(diagnosis: Diagnosis, situation: Situation) -> None:
    if len(situation.training.labels) < validation.LEAST_LABELS:
        return
    labels, predicted = situation.training.labels, validation.spot_check(situation).predicted
    audited = labels.first["audit"]
    tried, size = predicted >= 0, situation.pool.state.size
    diagnosis.accuracy = estimate_accuracy(predicted == labels.classes, tried, audited, size)
    diagnosis.confused = _confused(labels, predicted[tried], labels.classes[tried])


def _confused(labels: Consensus, predicted: Ints, actual: Ints) -> list[ConfusedPair]:
    mixed = np.sort(np.column_stack([predicted, actual])[predicted != actual])
    mixed = mixed[mixed[:, 1] < len(labels.real_names)]
    counts = np.bincount(actual, minlength=len(labels.names))
    return [
        ConfusedPair(labels.names[a], labels.names[b], count, count / int(counts[a] + counts[b]))
        for (a, b), count in Counter(map(tuple, mixed.tolist())).most_common(10)
        if count > 1
    ]
