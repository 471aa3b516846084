"""What the classifier says about each labelled item when it has not seen that item's label."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Floats, Ints
from pickwise.campaign.learning import fit_on
from pickwise.campaign.situation import Situation
from pickwise.pool.cache import CACHE

FOLDS = 5
LEAST_LABELS = 10


@dataclass(frozen=True)
class Validation:
    """A value for each training label."""

    stamp: object
    predicted: Ints
    doubt: Floats  # the predicted class's probability less the label's

    @property
    def nbytes(self) -> int:
        return self.predicted.nbytes + self.doubt.nbytes


def cross_validate(situation: Situation) -> Validation | None:
    training, labels = situation.training, situation.training.labels
    if len(labels) < LEAST_LABELS:
        return None

    def renew(old: Validation | None) -> Validation:
        if old is not None and old.stamp is training.stamp:
            return old
        fold = np.empty(len(labels), int)
        fold[np.argsort(labels.classes, kind="stable")] = np.arange(len(labels)) % FOLDS
        predicted, doubt = np.empty(len(labels), int), np.empty(len(labels))
        for left_out in range(FOLDS):
            seen, unseen = fold != left_out, np.flatnonzero(fold == left_out)
            classifier = fit_on(
                labels.only(seen), training.block[np.flatnonzero(seen)], situation.checkpoint
            )
            probabilities = np.zeros((len(unseen), len(labels.names)), "f4")
            vectors = training.block.compact[unseen].vectors()
            probabilities[:, np.unique(labels.classes[seen])] = classifier.probabilities(vectors)
            predicted[unseen] = probabilities.argmax(axis=1)
            own = probabilities[np.arange(len(unseen)), labels.classes[unseen]]
            doubt[unseen] = probabilities.max(axis=1) - own
        return Validation(training.stamp, predicted, doubt)

    return CACHE.update((situation.campaign.entry.uid, "validation"), renew)
