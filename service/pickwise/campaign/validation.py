"""What the classifier says about labelled items when it has not seen their labels."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Bools, Floats, Ints, blocks, largest
from pickwise.campaign.situation import Situation
from pickwise.instruments import STAGE_SECONDS
from pickwise.pool.cache import CACHE, Key
from pickwise.selection.classifier import Classifier
from pickwise.selection.self_training import linear_probabilities
from pickwise.threads import parallel

LEAST_LABELS = 10
FEW_LABELS = 2000  # up to here a fit is quick enough to be made five times
MOST_TRIED = 4096  # labels that a spot check, or each fold of a review, is tried on
_FOLDS = 5
_BLOCK_NUMBERS = 2**21


@dataclass(frozen=True)
class Trial:
    """A fit without some labels. Classes are numbered as in training."""

    stamp: object
    classifier: Classifier
    known: Ints  # the class of each of the classifier's columns
    counts: Ints  # of their labels in the fit
    left_out: Ints  # positions among the training labels

    @property
    def nbytes(self) -> int:
        return self.classifier.nbytes + self.left_out.nbytes

    def doubt(self, probabilities: Floats, given: Ints) -> tuple[Ints, Floats]:
        """The likeliest class, allowing for how often each is given, and its lead over `given`."""
        weighted = probabilities * self.counts
        weighted /= weighted.sum(axis=1, keepdims=True)
        own = weighted.sum(axis=1, where=given[:, None] == self.known)
        return self.known[weighted.argmax(axis=1)], weighted.max(axis=1) - own

    def parts(self, positions: Ints) -> list[Ints]:
        """Small enough for their probabilities to be held at once."""
        size = min(_BLOCK_NUMBERS // len(self.known), MOST_TRIED)
        return [positions[part] for part in blocks(len(positions), size)]


class Validation:
    """A value for each training label: -1 and 0 for one that was not tried."""

    def __init__(self, situation: Situation) -> None:
        self._situation, count = situation, len(situation.training.labels)
        self.predicted, self.suggested = np.full((2, count), -1)
        self.doubt = np.zeros(count)

    def add(self, trial: Trial, positions: Ints) -> None:
        training, checkpoint = self._situation.training, self._situation.checkpoint
        for part in trial.parts(positions):
            vectors, given = training.block.compact[part].vectors(), training.labels.classes[part]
            probabilities = trial.classifier.probabilities(vectors, checkpoint)
            self.predicted[part] = trial.known[probabilities.argmax(axis=1)]
            self.suggested[part], self.doubt[part] = trial.doubt(probabilities, given)


def _key(situation: Situation, name: Hashable) -> Key:
    return situation.campaign.entry.uid, "validation", name


def _without(situation: Situation, name: Hashable, unseen: Bools) -> Trial:
    """The trial is kept under `name` until the labels change."""
    training = situation.training

    def renew(old: Trial | None) -> Trial:
        if old is not None and old.stamp is training.stamp:
            return old
        situation.checkpoint()
        with STAGE_SECONDS.labels("classifier").time():
            classifier = situation.fitting.without(unseen)
        known, counts = np.unique(training.labels.classes[~unseen], return_counts=True)
        return Trial(training.stamp, classifier, known, counts, np.flatnonzero(unseen))

    return CACHE.update(_key(situation, name), renew)


def prepare(situation: Situation) -> None:
    """Call it before making trials on several threads."""
    latest: Trial | None = CACHE.peek(_key(situation, "latest"))
    if latest is None or latest.stamp is not situation.training.stamp:
        situation.fitting.prepare()


def without_latest_fifth(situation: Situation) -> Trial:
    count = len(situation.training.labels)
    return _without(situation, "latest", np.arange(count) >= 0.8 * count)


def _folds(situation: Situation, count: int) -> Ints:
    """Each label's fold. Every class is dealt out evenly."""
    classes = situation.training.labels.classes
    folds = np.empty(len(classes), int)
    folds[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % count
    return folds


def _in_turn(situation: Situation, name: str, fold: Ints) -> list[Trial]:
    """A trial without each fold. A label of fold -1 is never left out."""
    return [_without(situation, (name, n), fold == n) for n in range(fold.max() + 1)]


def _every_label(situation: Situation) -> list[Trial]:
    count = _FOLDS if len(situation.training.labels) <= FEW_LABELS else 2
    return _in_turn(situation, "labels", _folds(situation, count))


def _most_doubtful(situation: Situation, trial: Trial, positions: Ints, count: int) -> Ints:
    """By the classifier's linear part, which is the cheap one."""
    slopes, training = trial.classifier.slopes, situation.training
    if slopes is None or len(positions) <= count:
        return positions

    def doubt(part: Ints) -> Floats:
        probabilities = linear_probabilities(training.block.compact[part].vectors(), slopes)
        own = training.labels.classes[part, None] == trial.known
        return np.asarray(1 - probabilities.sum(axis=1, where=own) / probabilities.max(axis=1))

    doubts = parallel(doubt, trial.parts(positions), situation.checkpoint)
    return positions[largest(np.concatenate(doubts), count)]


def cross_validate(situation: Situation, among: Bools, wanted: int) -> Validation:
    """For finding the `wanted` most doubtful `among` the labels. There must be LEAST_LABELS."""
    validation = Validation(situation)
    for trial in _every_label(situation):
        positions, count = trial.left_out[among[trial.left_out]], max(MOST_TRIED, 2 * wanted)
        validation.add(trial, _most_doubtful(situation, trial, positions, count))
    return validation


def spot_check(situation: Situation) -> Validation:
    """For measuring accuracy. Of many labels it leaves out only some, in a single fit."""
    audited, validation = situation.training.labels.first["audit"], Validation(situation)
    if len(audited) <= FEW_LABELS:
        # Fits that lack a fifth of the labels understate accuracy, so audit items get their own.
        count = min(round(10 * audited.mean()) or 1, _FOLDS)
        fold = np.where(audited, (np.cumsum(audited) - 1) % count, -1)
        trials = [*_every_label(situation), *_in_turn(situation, "audits", fold)]
    else:
        most = min(len(audited) // 10, MOST_TRIED)
        latest_audits = audited & (np.cumsum(audited[::-1])[::-1] <= most)
        unseen = latest_audits | (_folds(situation, len(audited) // most) == 0)
        trials = [_without(situation, "spot check", unseen)]
    for trial in trials:
        validation.add(trial, trial.left_out)
    return validation
