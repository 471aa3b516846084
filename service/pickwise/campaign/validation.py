"""What the classifier says about labelled items when it has not seen their labels."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Bools, Floats, Ints, blocks
from pickwise.campaign.learning import fit_on
from pickwise.campaign.situation import Situation
from pickwise.pool.cache import CACHE
from pickwise.selection.classifier import Classifier

LEAST_LABELS = 10
FEW_LABELS = 2000  # up to here a fit is quick enough to be made five times
_FOLDS = 5
_BLOCK = 8192


@dataclass(frozen=True)
class Trial:
    """One fit, and a value for each label left out of it. Classes are numbered as in training."""

    stamp: object
    classifier: Classifier
    known: Ints  # the class of each of the classifier's columns
    left_out: Ints  # positions among the training labels
    predicted: Ints
    suggested: Ints  # the likeliest class, allowing for how often each is given
    doubt: Floats  # its probability less the label's

    @property
    def nbytes(self) -> int:
        return self.classifier.nbytes + 4 * self.left_out.nbytes


@dataclass(frozen=True)
class Validation:
    """A value for each training label: -1 and 0 for one that no trial left out."""

    predicted: Ints
    suggested: Ints
    doubt: Floats

    @classmethod
    def of(cls, situation: Situation, *trials: Trial) -> "Validation":
        """Where several left out the same label, the last counts."""
        count = len(situation.training.labels)
        predicted, suggested, doubt = np.full(count, -1), np.full(count, -1), np.zeros(count)
        for trial in trials:
            predicted[trial.left_out], suggested[trial.left_out] = trial.predicted, trial.suggested
            doubt[trial.left_out] = trial.doubt
        return cls(predicted, suggested, doubt)


def _without(situation: Situation, name: Hashable, unseen: Bools) -> Trial:
    """The trial is kept under `name` until the labels change."""
    training, checkpoint = situation.training, situation.checkpoint
    labels, block = training.labels, training.block

    def renew(old: Trial | None) -> Trial:
        if old is not None and old.stamp is training.stamp:
            return old
        checkpoint()
        classifier = fit_on(labels.only(~unseen), block[np.flatnonzero(~unseen)], checkpoint)
        known, counts = np.unique(labels.classes[~unseen], return_counts=True)
        left_out = np.flatnonzero(unseen)
        (predicted, suggested), doubt = np.empty((2, len(left_out)), int), np.empty(len(left_out))
        for part in blocks(len(left_out), _BLOCK):
            vectors = block.compact[left_out[part]].vectors()
            probabilities = classifier.probabilities(vectors, checkpoint)
            predicted[part] = known[probabilities.argmax(axis=1)]
            probabilities *= counts
            probabilities /= probabilities.sum(axis=1, keepdims=True)
            own = probabilities.sum(axis=1, where=labels.classes[left_out[part], None] == known)
            suggested[part] = known[probabilities.argmax(axis=1)]
            doubt[part] = probabilities.max(axis=1) - own
        return Trial(training.stamp, classifier, known, left_out, predicted, suggested, doubt)

    return CACHE.update((situation.campaign.entry.uid, "validation", name), renew)


def without_latest_fifth(situation: Situation) -> Trial:
    count = len(situation.training.labels)
    return _without(situation, "latest", np.arange(count) >= 0.8 * count)


def _folds(situation: Situation, count: int) -> Ints:
    """Each label's fold. Every class is dealt out evenly."""
    classes = situation.training.labels.classes
    return np.argsort(np.argsort(classes, kind="stable")) % count


def _in_turn(situation: Situation, name: str, fold: Ints) -> list[Trial]:
    """A trial without each fold. A label of fold -1 is never left out."""
    return [_without(situation, (name, n), fold == n) for n in range(fold.max() + 1)]


def _every_label(situation: Situation) -> list[Trial]:
    count = _FOLDS if len(situation.training.labels) <= FEW_LABELS else 2
    return _in_turn(situation, "labels", _folds(situation, count))


def cross_validate(situation: Situation) -> Validation:
    """Leaves out every label in turn. There must be LEAST_LABELS."""
    return Validation.of(situation, *_every_label(situation))


def spot_check(situation: Situation) -> Validation:
    """For measuring accuracy. Of many labels it leaves out only some, in a single fit."""
    audited = situation.training.labels.first["audit"]
    if len(audited) <= FEW_LABELS:
        # Fits that lack a fifth of the labels understate accuracy, so audit items get their own.
        count = min(round(10 * audited.mean()) or 1, _FOLDS)
        fold = np.where(audited, (np.cumsum(audited) - 1) % count, -1)
        trials = *_every_label(situation), *_in_turn(situation, "audits", fold)
        return Validation.of(situation, *trials)
    latest_audits = audited & (np.cumsum(audited[::-1])[::-1] <= len(audited) // 10)
    unseen = latest_audits | (_folds(situation, 10) == 0)
    return Validation.of(situation, _without(situation, "spot check", unseen))
