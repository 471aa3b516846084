"""Tells outliers from the rest, for the tasks whose own heads learn from the labels alone."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pickwise.arrays import Bools, Floats
from pickwise.models.head import Head, fit_head
from pickwise.pool.atlas import Block
from pickwise.tasks.training import Training
from pickwise.terms.items import Beliefs, Predictor


def reject_head(training: Training) -> Head | None:
    labels = training.labels
    if not labels.kinds > len(labels.names) > 0:
        return None

    def fit(previous: Head | None) -> Head:
        guides = training.guides  # those of every class stand for items that would be kept
        kept = replace(guides, classes=np.zeros_like(guides.classes))
        vectors, rejected = training.block.compact.vectors(), labels.rejected.astype(int)
        return fit_head(vectors, rejected, ["kept"], previous, training.check_cancelled, kept)

    return training.fitted("rejects", fit)


@dataclass(frozen=True)
class WithRejection:
    predictor: Predictor
    head: Head

    def beliefs(self, block: Block) -> Beliefs:
        return replace(self.predictor.beliefs(block), rejection=self.head.beliefs(block).rejection)


@dataclass(frozen=True)
class RejectBorder:
    """For Predict, which allows for how seldom items are rejected."""

    weights: Floats | None  # the intercept is last

    @classmethod
    def of(cls, training: Training) -> RejectBorder:
        if (head := reject_head(training)) is None:
            return cls(None)
        weights, share = head.weights[1] - head.weights[0], training.labels.rejected.mean()
        weights[-1] += math.log(share / (1 - share))
        return cls(weights)

    def rejects(self, vectors: Floats) -> Bools:
        if self.weights is None:
            return np.zeros_like(vectors[:, 0], bool)
        rejected: Bools = vectors @ self.weights[:-1] + self.weights[-1] > 0
        return rejected
