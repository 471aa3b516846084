"""The head that answers Predict. It is slower than selection's, and learns from the pool too.

Two kernel ridge classifiers, on the vectors and on their smoothed forms, teach a linear one on a
sample of the pool. The three are averaged, and every class is then given the same prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pickwise.arrays import Bools, Floats, Ints, blocks, softmax, squared_distances
from pickwise.pool.atlas import SMOOTHING_NEIGHBOURS, Atlas, Block
from pickwise.pool.clustering import nearest_among
from pickwise.pool.stored import Stored
from pickwise.selection.ridge import (
    MOST_SUPPORT,
    SHARPNESS,
    chosen_for_fitting,
    fit_ridge,
    ridge_probabilities,
)
from pickwise.threads import Checkpoint, in_turns, never_cancelled, parallel

_SELF_TRAINING_ROUNDS = 3
_POWERS = (1.0, 1.25, 1.6, 2.0, 2.5, 3.2, 4.0)
_SELF_BALANCING_LABELS = 2500  # from about here on, class weights alone do most of the balancing


def _smoothed(atlas: Atlas, vectors: Floats) -> Floats:
    if atlas.exact:  # as the items themselves were smoothed
        near = nearest_among(vectors, atlas.centres, SMOOTHING_NEIGHBOURS)[1]
        around = sum((atlas.centres[n] + atlas.surroundings[n] for n in near.T), np.float32(0))
        return np.asarray((vectors + around / (2 * near.shape[1])) * atlas.stretch)
    cell = squared_distances(vectors, atlas.centres).argmin(axis=1)
    return np.asarray((vectors + atlas.surroundings[cell]) * atlas.stretch)


def _both_forms(block: Block) -> tuple[Floats, Floats]:
    return block.compact.vectors(), block.smoothed()


def _linear(vectors: Floats, slopes: Floats) -> Floats:
    return softmax(SHARPNESS * (vectors @ slopes[:-1] + slopes[-1]))


@dataclass(frozen=True)
class Classifier:
    classes: Sequence[str]
    support: Stored
    coefficients: Sequence[Floats] = ()  # of the plain and of the smoothed ridge
    slopes: Floats | None = None  # a column for each class, with the intercepts last
    priors: Floats | float = 1.0  # divided out
    power: float = 1.0  # calibrates the probabilities

    @property
    def atlas(self) -> Atlas:
        return self.support.block.atlas

    @property
    def nbytes(self) -> int:
        return self.support.block.compact.codes.nbytes + sum(c.nbytes for c in self.coefficients)

    def probabilities(self, vectors: Floats, checkpoint: Checkpoint = never_cancelled) -> Floats:
        """`vectors` have been through the geometry."""
        if (slopes := self.slopes) is None or not len(vectors):
            return np.ones((len(vectors), len(self.classes)), "f4")
        supports = _both_forms(self.support.block)

        def classify(part: slice) -> Floats:
            forms = vectors[part], _smoothed(self.atlas, vectors[part])
            plain, smooth = map(ridge_probabilities, forms, supports, self.coefficients)
            mean = (plain + smooth) / 2 + _linear(vectors[part], slopes)
            return softmax(self.power * np.log(mean / self.priors))

        return np.vstack(parallel(classify, list(blocks(len(vectors), 512)), checkpoint))


def fit_classifier(
    block: Block, labels: Ints, classes: Sequence[str], checkpoint: Checkpoint = never_cancelled
) -> Classifier:
    """Every one of `classes` must have a label."""
    if len(classes) == 1:
        return Classifier(classes, Stored(block[np.arange(0)]))
    sample, chosen = block.atlas.sample, chosen_for_fitting(labels)
    sample = sample[np.flatnonzero(~np.isin(sample.rows, block.rows))]

    def kernel_head(forms: tuple[Floats, Floats]) -> tuple[Floats, Floats, Floats]:
        known, pool = forms
        fitted, left_out = fit_ridge(known, labels[chosen], checkpoint)
        return fitted, left_out, ridge_probabilities(pool, known[:MOST_SUPPORT], fitted)

    forms = list(zip(_both_forms(block[chosen]), _both_forms(sample), strict=True))
    coefficients, left_out, on_pool = zip(*parallel(kernel_head, forms), strict=True)
    slopes, shares = _self_train(
        block.compact.vectors(), labels, forms[0][1], np.mean(on_pool, axis=0), checkpoint
    )
    priors = shares ** (1 / 3 + 2 / 3 / (1 + (len(labels) / _SELF_BALANCING_LABELS) ** 2))
    logs = np.log(sum(left_out) / 2)
    power = _calibrating_power(logs, logs.argmax(axis=1) == labels[chosen][-len(logs) :])
    support = Stored(block[chosen[:MOST_SUPPORT]])
    return Classifier(classes, support, coefficients, slopes, priors.astype("f4"), power)


def _self_train(
    labelled: Floats, labels: Ints, unlabelled: Floats, kernels: Floats, checkpoint: Checkpoint
) -> tuple[Floats, Floats]:
    """Slopes fitted to the labels and to ever better guesses, and each class's share."""
    taught = kernels
    for _ in range(_SELF_TRAINING_ROUNDS if len(labels) < 10 * len(unlabelled) else 1):
        guesses = taught**3 + 1e-30
        guesses /= guesses.sum(axis=1, keepdims=True)
        slopes = _fit_linear(labelled, labels, unlabelled, guesses, checkpoint)
        taught = (kernels + _linear(unlabelled, slopes)) / 2
    return slopes, (np.bincount(labels) + taught.sum(axis=0)) / (len(labels) + len(taught))


def _fit_linear(
    labelled: Floats, labels: Ints, unlabelled: Floats, guesses: Floats, checkpoint: Checkpoint
) -> Floats:
    """Ridge regression, with every class weighing the same."""
    totals, width = np.bincount(labels) + guesses.sum(axis=0), labelled.shape[1] + 1
    weights = (totals.mean() / totals).astype("f4")

    def moments(job: tuple[bool, slice]) -> tuple[Floats, Floats]:
        is_known, part = job
        vectors = (labelled if is_known else unlabelled)[part]
        targets = labels[part, None] == np.arange(len(totals)) if is_known else guesses[part]
        root = np.sqrt(targets @ weights)[:, None]
        design = np.hstack([vectors * root, root])
        return design.T @ design, design.T @ (targets * root)

    jobs = [(False, part) for part in blocks(len(guesses), 2048)]
    jobs += [(True, part) for part in blocks(len(labels), 4096)]
    gram, moment = np.zeros((width, width)), np.zeros((width, len(totals)))
    for its_gram, its_moment in in_turns(moments, jobs, checkpoint):
        gram += its_gram
        moment += its_moment
    gram[np.diag_indices(width)] += 2 + 1e-6 * gram.diagonal()
    return np.asarray(cho_solve(cho_factor(gram.T, overwrite_a=True), moment), "f4")


def _calibrating_power(logs: Floats, right: Bools) -> float:
    """Judged on the likeliest class alone, so that a class's only label stands for unseen ones."""

    def likelihood(power: float) -> float:
        confidence = np.clip(softmax(power * logs).max(axis=1), 1e-3, 1 - 1e-3)
        return float(np.log(np.where(right, confidence, 1 - confidence)).sum())

    return max(_POWERS, key=likelihood)
