"""The head that answers Predict. It is slower than selection's, and learns from the pool too.

Two kernel ridge classifiers, on the vectors and on their smoothed forms, teach a linear one on a
sample of the pool. The three are averaged, and every class is then given the same prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, inv

from pickwise.arrays import Bools, Floats, Ints, blocks, softmax, squared_distances
from pickwise.pool.atlas import SMOOTHING_NEIGHBOURS, Atlas
from pickwise.pool.clustering import nearest_among
from pickwise.threads import Checkpoint, never_cancelled, parallel

MOST_SUPPORT = 2048
_RIDGE = 0.1
_SHARPNESS = 8.0  # turns least-squares scores into logits
_SELF_TRAINING_ROUNDS = 3
_POWERS = (1.0, 1.25, 1.6, 2.0, 2.5, 3.2, 4.0)


def _smoothed(atlas: Atlas, vectors: Floats) -> Floats:
    if atlas.exact:  # as the items themselves were smoothed
        near = nearest_among(vectors, atlas.centres, SMOOTHING_NEIGHBOURS)[1]
        around = sum((atlas.centres[n] + atlas.surroundings[n] for n in near.T), np.float32(0))
        return np.asarray((vectors + around / (2 * near.shape[1])) * atlas.stretch)
    cell = squared_distances(vectors, atlas.centres).argmin(axis=1)
    return np.asarray((vectors + atlas.surroundings[cell]) * atlas.stretch)


def _kernel(a: Floats, b: Floats) -> Floats:
    return np.exp(np.maximum(squared_distances(a, b) / -2, -30))


def _normalised(rows: Floats) -> Floats:
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class _Ridge:
    support: Floats
    coefficients: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return softmax(_SHARPNESS * (_kernel(vectors, self.support) @ self.coefficients))


def _fit_ridge(vectors: Floats, one_hot: Floats, checkpoint: Checkpoint) -> tuple[_Ridge, Floats]:
    """Also returns the labelled items' probabilities, each left out in turn where that is exact."""
    counts, targets = one_hot.sum(axis=0), one_hot - 1 / one_hot.shape[1]
    noise = _RIDGE * (one_hot @ counts) / counts.mean()  # so that every class weighs the same
    if len(vectors) <= MOST_SUPPORT:
        inverse = inv(_kernel(vectors, vectors).astype("f8") + np.diag(noise), check_finite=False)
        coefficients = inverse @ targets
        left_out = targets - coefficients / inverse.diagonal()[:, None]
        return _Ridge(vectors, coefficients.astype("f4")), softmax(_SHARPNESS * left_out)
    # Too many for that: all labels are fitted, by kernels on a sample that favours rare classes.
    keys = np.random.default_rng(0).random(len(vectors)) * np.sqrt(noise)
    support = vectors[np.argsort(keys)[:MOST_SUPPORT]]
    values, axes = np.linalg.eigh(_kernel(support, support))
    kept = values > 1e-5 * values[-1]
    whiten = axes[:, kept] / np.sqrt(values[kept])
    gram, moment = np.eye(kept.sum()), np.zeros((kept.sum(), len(counts)))
    for block in blocks(len(vectors), 8192):
        checkpoint()
        root = 1 / np.sqrt(noise[block])[:, None]
        features = _kernel(vectors[block], support) @ whiten * root
        gram += features.T @ features
        moment += features.T @ (targets[block] * root)
    ridge = _Ridge(support, (whiten @ np.linalg.solve(gram, moment)).astype("f4"))
    return ridge, ridge(vectors[-MOST_SUPPORT:])


@dataclass(frozen=True)
class Classifier:
    atlas: Atlas
    classes: Sequence[str]
    ridges: Sequence[_Ridge] = ()
    slopes: Floats | None = None  # a column for each class, with the intercepts last
    priors: Floats | float = 1.0  # divided out
    power: float = 1.0  # calibrates the probabilities

    @property
    def nbytes(self) -> int:
        return sum(ridge.support.nbytes + ridge.coefficients.nbytes for ridge in self.ridges)

    def probabilities(self, vectors: Floats, checkpoint: Checkpoint = never_cancelled) -> Floats:
        """`vectors` have been through the geometry."""
        if self.slopes is None or not len(vectors):
            return np.ones((len(vectors), len(self.classes)), "f4")
        return np.vstack(
            parallel(
                lambda b: self._block(vectors[b]), list(blocks(len(vectors), 1024)), checkpoint
            )
        )

    def _block(self, vectors: Floats) -> Floats:
        assert self.slopes is not None
        plain, smooth = self.ridges
        kernels = (plain(vectors) + smooth(_smoothed(self.atlas, vectors))) / 2
        linear = softmax(_SHARPNESS * (vectors @ self.slopes[:-1] + self.slopes[-1]))
        return softmax(self.power * np.log((kernels + linear) / self.priors))


def _calibrating_power(logs: Floats, right: Bools) -> float:
    """Judged on the likeliest class alone, so that a class's only label stands for unseen ones."""

    def likelihood(power: float) -> float:
        confidence = np.clip(softmax(power * logs).max(axis=1), 1e-3, 1 - 1e-3)
        return float(np.log(np.where(right, confidence, 1 - confidence)).sum())

    return max(_POWERS, key=likelihood)


def fit_classifier(
    atlas: Atlas,
    rows: Ints,
    vectors: Floats,
    cell: Ints,
    labels: Ints,
    classes: Sequence[str],
    checkpoint: Checkpoint = never_cancelled,
) -> Classifier:
    """Every one of `classes` must have a label."""
    if len(classes) == 1:
        return Classifier(atlas, classes)
    one_hot = (labels[:, None] == np.arange(len(classes))).astype("f4")
    sample = atlas.sample[np.flatnonzero(~np.isin(atlas.sample.rows, rows))]
    unlabelled = sample.compact.vectors()

    def kernel_head(smooth: bool) -> tuple[_Ridge, Floats, Floats]:
        known, pool = vectors, unlabelled
        if smooth:
            known = (known + atlas.surroundings[cell]) * atlas.stretch
            pool = (pool + atlas.surroundings[sample.cell]) * atlas.stretch
        ridge, left_out = _fit_ridge(known, one_hot, checkpoint)
        return ridge, left_out, ridge(pool)

    ridges, left_out, on_pool = zip(*parallel(kernel_head, [False, True]), strict=True)
    taught = kernels = (on_pool[0] + on_pool[1]) / 2
    design = np.vstack([vectors, unlabelled])
    design = np.column_stack([design, np.ones(len(design), "f4")])
    for _ in range(_SELF_TRAINING_ROUNDS):
        checkpoint()
        targets = np.vstack([one_hot, _normalised(taught**3 + 1e-30)])
        weight = targets @ (1 / targets.sum(axis=0))
        root = np.sqrt(weight / weight.mean())[:, None]
        weighted = design * root
        gram = (weighted.T @ weighted).astype("f8")
        gram[np.diag_indices(len(gram))] += 2 + 1e-6 * gram.diagonal()
        slopes = cho_solve(cho_factor(gram), weighted.T @ (targets * root)).astype("f4")
        taught = (kernels + softmax(_SHARPNESS * (design[len(rows) :] @ slopes))) / 2
    priors = np.vstack([one_hot, taught]).mean(axis=0)

    logs = np.log((left_out[0] + left_out[1]) / 2)
    power = _calibrating_power(logs, logs.argmax(axis=1) == labels[-len(logs) :])
    return Classifier(atlas, classes, ridges, slopes, priors, power)
