"""Kernel ridge classification, with every class weighing the same."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, lapack

from pickwise.arrays import Floats, Ints, blocks, softmax, squared_distances
from pickwise.threads import Checkpoint

MOST_SUPPORT = 2048
MOST_FITTED = 16_384
SHARPNESS = 8.0  # turns least-squares scores into logits
_RIDGE = 0.1


def _kernel(a: Floats, b: Floats) -> Floats:
    exponents = squared_distances(a, b)
    exponents *= -0.5
    return np.exp(np.maximum(exponents, -30, out=exponents), out=exponents)


def _inverse_root(kernel: Floats, noise: Floats | float) -> Floats:
    """W, such that W W' is the inverse of the kernel with `noise` on its diagonal."""
    matrix = kernel.astype("f8")
    matrix[np.diag_indices(len(matrix))] += noise
    try:
        root: Floats = lapack.dtrtri(cholesky(matrix, check_finite=False), overwrite_c=True)[0]
    except np.linalg.LinAlgError:  # rounding among far outliers
        return _inverse_root(kernel, 10 * noise)
    return root


def chosen_for_fitting(labels: Ints) -> Ints:
    """A sample that favours rare classes. Its first MOST_SUPPORT are the support."""
    keys = np.random.default_rng(0).random(len(labels)) * np.sqrt(np.bincount(labels)[labels])
    keys[np.unique(labels, return_index=True)[1]] = 0
    return np.argsort(keys)[:MOST_FITTED] if len(labels) > MOST_SUPPORT else np.arange(len(labels))


def ridge_probabilities(vectors: Floats, support: Floats, coefficients: Floats) -> Floats:
    return softmax(SHARPNESS * (_kernel(vectors, support) @ coefficients))


def fit_ridge(vectors: Floats, labels: Ints, checkpoint: Checkpoint) -> tuple[Floats, Floats]:
    """The support's coefficients, and the last MOST_SUPPORT items' probabilities.

    Where all the items are support, each one's are as if its label had been left out.
    """
    counts, support = np.bincount(labels), vectors[:MOST_SUPPORT]
    noise, share = _RIDGE * counts[labels] / counts.mean(), 1 / len(counts)

    def targets(part: slice) -> Floats:
        return np.asarray((labels[part, None] == np.arange(len(counts))) - share, "f4")

    if len(vectors) == len(support):
        root, wanted = _inverse_root(_kernel(vectors, vectors), noise), targets(slice(None))
        coefficients = root @ (root.T @ wanted)
        left_out = wanted - coefficients / np.square(root).sum(axis=1, keepdims=True)
        return coefficients.astype("f4"), softmax(SHARPNESS * left_out)
    whiten = _inverse_root(_kernel(support, support), 1e-3).astype("f4")
    gram, moment = np.eye(len(support)), np.zeros((len(support), len(counts)))
    for part in blocks(len(vectors), 4096):
        checkpoint()
        weight = (noise[part, None] ** -0.5).astype("f4")
        features = _kernel(vectors[part], support) @ whiten * weight
        gram += features.T @ features
        moment += features.T @ (targets(part) * weight)
    gram[np.diag_indices(len(gram))] += 1e-6 * gram.diagonal().max()
    coefficients = (whiten @ cho_solve(cho_factor(gram), moment)).astype("f4")
    return coefficients, ridge_probabilities(vectors[-MOST_SUPPORT:], support, coefficients)
