"""The questions of the compound analysis, section 4.2, and when to stop."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from pickwise.arrays import Bools
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.consensus import Consensus
from pickwise.campaign.learning import current_classifier, fit_on
from pickwise.campaign.situation import Situation
from pickwise.campaign.validation import Validation, cross_validate
from pickwise.errors import listed
from pickwise.threads import Checkpoint, never_cancelled

ENOUGH_PER_CLASS = 5
LEAST_AUDITS = 10
STABLE_CHANGE = 0.01
_RECENT = 200
_Z = 1.96


@dataclass(frozen=True)
class Accuracy:
    estimate: float
    low: float
    high: float
    sample_size: int
    biased: bool

    @classmethod
    def of(cls, right: Bools, biased: bool) -> "Accuracy":
        """With Wilson's interval."""
        count, share = len(right), float(right.mean())
        centre, scale = share + _Z**2 / (2 * count), 1 + _Z**2 / count
        reach = _Z * math.sqrt(share * (1 - share) / count + (_Z / (2 * count)) ** 2)
        return cls(share, (centre - reach) / scale, (centre + reach) / scale, count, biased)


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
    consensus = situation.consensus if situation else campaign.consensus()
    _check_classes(diagnosis, consensus, campaign.state.settings.classes)
    _check_expectations(diagnosis, consensus)
    if situation is not None and len(situation.training.labels.names) > 1:
        _check_classifier(diagnosis, situation)
        if validation := cross_validate(situation):
            _check_validation(diagnosis, situation.training.labels, validation)
    _advise(diagnosis, campaign)
    return diagnosis


def _check_classes(diagnosis: Diagnosis, labels: Consensus, declared: tuple[str, ...]) -> None:
    counts = dict(zip(labels.real_names, np.bincount(labels.classes).tolist(), strict=False))
    total = sum(counts.values())
    diagnosis.missing_classes = [name for name in declared if name not in counts]
    diagnosis.enough_to_train = sum(count >= ENOUGH_PER_CLASS for count in counts.values()) > 1
    if total:
        least = max(ENOUGH_PER_CLASS, total / len(counts) / 5)
        diagnosis.scarce_classes = [name for name, count in counts.items() if count < least]
        diagnosis.dominant_classes = [
            name for name, count in counts.items() if count > 2 * (total - count)
        ]
        diagnosis.unseen_class_chance = list(counts.values()).count(1) / total
    if declared and not diagnosis.missing_classes:
        diagnosis.unseen_class_chance = 0.0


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
        diagnosis.agreement >= diagnosis.expected_agreement - _Z * noise - 0.1
    )


def _check_classifier(diagnosis: Diagnosis, situation: Situation) -> None:
    training, labels = situation.training, situation.training.labels
    classifier = current_classifier(situation.campaign, training, situation.checkpoint)
    fitted = classifier.probabilities(
        training.block.compact.vectors(), situation.checkpoint
    ).argmax(axis=1)
    wrong = labels.rows[fitted != labels.classes]
    diagnosis.training_errors = situation.pool.ids(wrong[:100])
    diagnosis.training_error_rate = len(wrong) / len(labels)
    diagnosis.cluster_agreement = situation.cluster_agreement()
    if diagnosis.enough_to_train:
        early = np.arange(len(labels)) < 0.8 * len(labels)
        earlier = fit_on(
            labels.only(early), training.block[np.flatnonzero(early)], situation.checkpoint
        )
        sample = situation.view.atlas.sample.compact.vectors()
        now, then = (
            np.array(c.classes, object)[c.probabilities(sample).argmax(axis=1)]
            for c in (classifier, earlier)
        )
        diagnosis.prediction_change = float(np.mean(now != then))


def _check_validation(diagnosis: Diagnosis, labels: Consensus, validation: Validation) -> None:
    right, audited = validation.predicted == labels.classes, labels.first["audit"]
    biased = bool(audited.sum() < LEAST_AUDITS)
    diagnosis.accuracy = Accuracy.of(right if biased else right[audited], biased)
    mixed = np.sort(np.column_stack([validation.predicted, labels.classes])[~right])
    counts = np.bincount(labels.classes)
    diagnosis.confused = [
        ConfusedPair(labels.names[a], labels.names[b], count, count / int(counts[a] + counts[b]))
        for (a, b), count in Counter(map(tuple, mixed.tolist())).most_common(10)
        if count > 1 and b < len(labels.real_names)
    ]


def _advise(diagnosis: Diagnosis, campaign: Campaign) -> None:
    summary, advice, change = campaign.summary(), diagnosis.advice, diagnosis.prediction_change
    settings, pool = summary.settings, campaign.pool().state
    with campaign.journal.lock:
        votes = campaign.state.answers.votes.values[: len(pool.alive.values)]
        finished = np.count_nonzero(
            (votes >= settings.labels_per_item) & pool.alive.values[: len(votes)]
        )
    lacking = diagnosis.missing_classes or diagnosis.scarce_classes
    if 0 < settings.budget <= summary.labels or 0 < settings.cost_budget <= summary.spent:
        advice.append("Stop: the budget is used up.")
    elif 0 < pool.size == finished:
        advice.append("Stop: every item is labelled.")
    elif change is not None and change < STABLE_CHANGE and not lacking:
        advice.append(
            f"Stop: the latest fifth of the labels changed {change:.1%} of the predictions."
        )
    diagnosis.should_stop = bool(advice)
    if not diagnosis.should_stop:
        if change is None:
            advice.append(f"Go on: two classes need {ENOUGH_PER_CLASS} labels each.")
        elif change >= STABLE_CHANGE:
            advice.append(
                f"Go on: the latest fifth of the labels changed {change:.1%} of the predictions."
            )
        else:
            advice.append("Go on: the predictions are stable, but some classes have few labels.")
    if diagnosis.missing_classes:
        advice.append(f"These classes have no label yet: {listed(diagnosis.missing_classes, 10)}.")
    if diagnosis.scarce_classes and change is not None:
        advice.append(
            f"Ask for more of these with wanted_class: {listed(diagnosis.scarce_classes, 10)}."
        )
    if not diagnosis.labels_as_expected:
        advice.append("Recent labels differ from the predictions more than expected: review them.")
    if diagnosis.accuracy and diagnosis.accuracy.biased:
        advice.append(
            "The accuracy is measured on items picked for being hard, so it is biased, and usually"
            f" low. An unbiased one needs {LEAST_AUDITS} labels from a campaign's audit_share."
        )
