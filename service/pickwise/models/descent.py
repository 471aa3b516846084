"""Refits a linear head from its last weights, with work that follows the number of new labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from pickwise.arrays import Floats
from pickwise.models.flattening import flattening
from pickwise.models.lbfgs import minimise
from pickwise.pool.products import device
from pickwise.threads import CancelCheck, in_turns

_TOLERANCE = 5e-4  # of the gradient's norm, for each label
_FEWEST_STEPS_FROM_AFAR, _MOST_STEPS = 3, 200
# A refit's work follows the number of new and changed labels, within bounds.
_PRODUCTS_PER_LABEL, _FEWEST_PRODUCTS, _MOST_PRODUCTS = 2e7, 2e9, 4e10
_STEP_LABELS = 256  # a step's own arithmetic costs as much as so many labels
_FITTED_LOGITS = 2**19
_STEEP_AXES = 16

type Part = Sequence[torch.Tensor]


@dataclass(frozen=True)
class Objective:
    loss: Callable[[torch.Tensor, bool, Part], tuple[float, Floats | float]]  # and its gradient
    parts: Sequence[Part]
    penalty: float  # on the slopes
    vectors: Floats
    shares: Floats  # of the loss, for each vector


def part_size(width: int) -> int:
    return int(np.clip(_FITTED_LOGITS // width, 640, 4096))


def descend(
    objective: Objective, start: Floats, new: int, first_step: float, check_cancelled: CancelCheck
) -> Floats:
    """`start` has a row for each class with its intercept last, and had not seen `new` labels."""

    def evaluate(weights: Floats, with_gradient: bool) -> tuple[float, Floats]:
        on_part = partial(objective.loss, torch.from_numpy(weights).to(device()), with_gradient)
        gradient = objective.penalty * weights
        gradient[:, -1] = 0
        loss = float(np.vdot(gradient, weights)) / 2
        for its_loss, its_gradient in in_turns(on_part, objective.parts, check_cancelled):
            loss += its_loss
            gradient += its_gradient
        return loss, gradient

    count = len(objective.vectors)
    products = np.clip(_PRODUCTS_PER_LABEL * new, _FEWEST_PRODUCTS, _MOST_PRODUCTS)
    affordable = products / start.size / (count + _STEP_LABELS) - 1
    fewest = _FEWEST_STEPS_FROM_AFAR if new > count / 10 else 1
    steps = int(np.clip(affordable, fewest, _MOST_STEPS))
    flatten = _flattening(objective.vectors, objective.shares, 20 * objective.penalty)
    return minimise(evaluate, flatten, start, _TOLERANCE, steps, first_step)


def _flattening(vectors: Floats, shares: Floats, least: float) -> Callable[[Floats], Floats]:
    """Damps steps along the few axes on which the loss is steepest, which saves most of them."""
    stride = -(-len(vectors) // 512)
    design = np.column_stack([vectors[::stride], np.ones(len(shares[::stride]), "f4")])
    design *= np.sqrt(stride * shares[::stride, None])
    mixes = np.random.default_rng(0).standard_normal((len(design), _STEEP_AXES), "f4")
    return flattening(lambda axes: design.T @ (design @ axes), design.T @ mixes, least)
