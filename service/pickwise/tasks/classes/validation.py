"""The classifier, and what it says about labelled items when it has not seen their labels."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pickwise.arrays import Bools, Floats, Ints, are_in, blocks
from pickwise.instruments import STAGE_SECONDS
from pickwise.models.calibration import POWERS, Calibration, confidences, typicality
from pickwise.models.classifier import Classifier
from pickwise.models.fitting import Fitting
from pickwise.tasks.advice import LEAST_LABELS
from pickwise.tasks.classes.guiding import Guidance
from pickwise.tasks.training import Training
from pickwise.threads import parallel

FEW_LABELS = 2000  # up to here a fit is quick enough to be made five times
MOST_TRIED = 4096  # labels that a fold is tried on
WHOLE, LATEST, SPOT_CHECK = "whole", "latest", "spot check"  # a fold is kept under its number
_FOLDS = 5
_USUAL_ITEMS = 1024
_BLOCK_NUMBERS = 2**21


@dataclass(frozen=True)
class Trial:
    """A fit without some labels."""

    classifier: Classifier
    left_out: Ints  # positions among the training labels

    @property
    def nbytes(self) -> int:
        return self.classifier.nbytes + self.left_out.nbytes

    def parts(self, positions: Ints) -> list[Ints]:
        """Small enough for their probabilities to be held at once."""
        size = min(_BLOCK_NUMBERS // len(self.classifier.classes), MOST_TRIED)
        return [positions[part] for part in blocks(len(positions), size)]


@dataclass(frozen=True)
class SpotCheck:
    """What fits without them say of some of the labels. Each array has a row for each of those."""

    classes: int
    given: Ints
    predicted: Ints
    confidence: Floats  # a column for each of the calibration's powers
    weights: Floats  # in the calibration; 0 if the fit did not know the label's class
    audited: Bools
    stands_for: Floats  # so many labels

    @property
    def agrees(self) -> Bools:
        return np.asarray(self.given == self.predicted)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.fit(self.confidence, self.agrees, self.weights, self.classes)

    @property
    def nbytes(self) -> int:
        return 2 * self.confidence.nbytes


def fold_count(labels: int) -> int:
    return _FOLDS if labels <= FEW_LABELS else 2


def spot_trial_count(labels: int) -> int:
    """Enough to try FEW_LABELS, or the evidence would shrink as a campaign passes that."""
    return math.ceil(FEW_LABELS / (labels // _FOLDS))


class Fits:
    """The fits of one call, which share their work. Each is kept until the labels change."""

    def __init__(self, training: Training) -> None:
        self.training, self.labels = training, training.labels
        self.guidance = Guidance.of(training)

    @cached_property
    def fitting(self) -> Fitting:
        block, check_cancelled = self.training.block, self.training.check_cancelled
        trust, test_rows = self.guidance.trust, self.training.test_rows
        return Fitting(block, self.labels.given, check_cancelled, trust, test_rows)

    @cached_property
    def classifier(self) -> Classifier:
        def fit(_: Classifier | None) -> Classifier:
            with STAGE_SECONDS.labels("classifier").time():
                return self.fitting.whole

        return self.training.fitted(WHOLE, fit)

    @property
    def calibration(self) -> Calibration:
        if len(self.labels) >= LEAST_LABELS and self.labels.kinds > 1:
            return self.spot_check().calibration
        return Calibration.untested(self.guidance.sureness)

    @property
    def tempered(self) -> Classifier:
        """The classifier for items that have no label.

        The labels have not tested a class that has only vectors, and such items may be of one.
        """
        untested, guidance = Calibration.untested(self.guidance.sureness), self.guidance
        if not guidance.unlabelled:
            return self.classifier
        share = len(guidance.unlabelled) / guidance.width
        factor = math.pow(min(untested.power / self.calibration.power, 1), share)
        return self.classifier.tempered(factor)

    def predictions(self, trial: Trial, positions: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Parts of `positions`, each with the trial's probabilities for those labels' items."""
        for part in trial.parts(positions):
            vectors = self.training.block.compact[part].vectors()
            yield part, trial.classifier.probabilities(vectors, self.training.check_cancelled)

    def without_latest_fifth(self) -> Trial:
        count = len(self.labels)
        return self._without(LATEST, np.arange(count) >= 0.8 * count)

    def every_label(self) -> list[Trial]:
        """Trials that between them leave out each label once. There must be LEAST_LABELS."""
        count = fold_count(len(self.labels))
        return self._trials(self._folds(count), range(count))

    def spot_check(self) -> SpotCheck:
        """Of many labels it leaves out only some. There must be LEAST_LABELS."""
        return self.training.fitted(SPOT_CHECK, lambda _: self._spot_check())

    def _without(self, name: Hashable, unseen: Bools) -> Trial:
        def fit(_: Trial | None) -> Trial:
            self.training.check_cancelled()
            with STAGE_SECONDS.labels("classifier").time():
                return Trial(self.fitting.without(unseen), np.flatnonzero(unseen))

        return self.training.fitted(name, fit)

    def _folds(self, count: int) -> Ints:
        """Each label's fold. Every class is dealt out evenly."""
        folds = np.empty(len(self.labels), int)
        folds[np.argsort(self.labels.given, kind="stable")] = np.arange(len(folds)) % count
        return folds

    def _some_labels(self) -> list[Trial]:
        audited = self.labels.first["audit"]
        most = min(len(audited) // _FOLDS, MOST_TRIED)
        latest_audits = audited & (np.cumsum(audited[::-1])[::-1] <= most)
        fold = np.where(latest_audits, 0, self._folds(len(audited) // most))
        return self._trials(fold, [(SPOT_CHECK, n) for n in range(spot_trial_count(len(audited)))])

    def _trials(self, fold: Ints, names: Sequence[Hashable]) -> list[Trial]:
        """One without each of the first folds, kept under those names."""
        _ = self.fitting  # made once, before the threads share it
        return parallel(lambda n: self._without(names[n], fold == n), range(len(names)))

    def _spot_check(self) -> SpotCheck:
        labels, block = self.labels, self.training.block
        predicted, judged = np.full(len(labels), -1), np.zeros(len(labels), bool)
        confidence, margins = (
            np.zeros((len(labels), len(POWERS)), "f4"),
            np.zeros(len(labels), "f4"),
        )
        for trial in self.every_label() if len(labels) <= FEW_LABELS else self._some_labels():
            known = trial.classifier.classes
            for part, probabilities in self.predictions(trial, trial.left_out):
                predicted[part] = known[probabilities.argmax(axis=1)]
                confidence[part] = confidences(probabilities)
                margins[part] = trial.classifier.linear_margins(block.compact[part].vectors())
                judged[part] = are_in(labels.given[part], trial.classifier.learned)
        tried, audited = predicted >= 0, labels.first["audit"]
        weights, picked = judged.astype("f4"), judged & ~audited
        usual = self.training.view.atlas.usual_items(_USUAL_ITEMS).compact.vectors()
        weights[picked] = typicality(margins[picked], self.classifier.linear_margins(usual))
        stands_for = np.bincount(audited) / np.maximum(np.bincount(audited, tried), 1)
        columns: list[Any] = [labels.given, predicted, confidence, weights, audited]
        columns.append(stands_for[audited.astype(int)])
        return SpotCheck(self.guidance.width, *(column[tried] for column in columns))
