"""Fits that share their sums, against the equations solved afresh in float64."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import Ridge

from pickwise.models import ridge, self_training
from pickwise.threads import never_cancelled

CLASSES = np.arange(3)


def problem(count, dim):
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((count, dim), "f4") / dim**0.5
    labels = np.digitize(np.sin(3 * vectors[:, 0]) + vectors[:, 1], [0, 1 / dim**0.5])
    return vectors, labels, rng.random(count) < 0.8


def kernel(a, b):
    return np.exp(-cdist(a, b, "sqeuclidean") / 2)


def noise(labels):
    return 0.1 * np.bincount(labels)[labels] / np.bincount(labels).mean()


def test_an_exact_fit_without_some_labels_is_kernel_ridge_on_the_rest():
    vectors, labels, kept = problem(200, 5)
    x, y = vectors[kept], labels[kept]
    solved = np.linalg.solve(kernel(x, x) + np.diag(noise(y)), np.eye(3)[y] - 1 / 3)
    fitted = ridge.ExactRidge(vectors, labels).fit(kept.astype("f4"), CLASSES).ridge
    expected = softmax(ridge.SHARPNESS * kernel(vectors, x) @ solved, axis=1)
    assert fitted.probabilities(ridge.kernel(vectors, vectors)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("dim", [2, 8, 100])
def test_float32_sums_less_the_omitted_labels_solve_the_nystrom_equations(monkeypatch, dim):
    monkeypatch.setattr(ridge, "MOST_SUPPORT", 600)
    vectors, labels, kept = problem(5000, dim)
    support, weights = vectors[:600], kept / noise(labels)
    features = kernel(vectors, support)
    gram = features.T * weights @ features + kernel(support, support) + 1e-6 * np.eye(600)
    solved = np.linalg.solve(gram, features.T * weights @ (np.eye(3)[labels] - 1 / 3))
    shared = ridge.NystromRidge(vectors, labels, np.ones(5000, "f4"), never_cancelled)
    fitted = shared.fit(kept.astype("f4"), CLASSES).ridge
    found = fitted.probabilities(ridge.kernel(vectors, support))
    assert np.abs(found - softmax(ridge.SHARPNESS * features @ solved, axis=1)).mean() < 0.003


@pytest.mark.parametrize("count", [500, 5000])
def test_the_linear_part_without_some_labels_is_ridge_on_the_rest(count):
    vectors, labels, kept = problem(count, 6)
    training = self_training.SelfTraining(vectors, labels, never_cancelled)
    nothing = vectors[:0], np.empty((0, 3), "f4")
    training.fit(np.ones(count, "f4"), CLASSES, *nothing)
    slopes, _ = training.fit(kept.astype("f4"), CLASSES, *nothing)
    counts = np.bincount(labels if count > ridge.MOST_SUPPORT else labels[kept])
    design, y = np.column_stack([vectors, np.ones(count)])[kept], labels[kept]
    expected = Ridge(2, fit_intercept=False).fit(design, np.eye(3)[y], counts.mean() / counts[y])
    assert slopes == pytest.approx(expected.coef_.T, abs=1e-4)
