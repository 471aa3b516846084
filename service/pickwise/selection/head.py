"""The head that selection uses: logistic regression in torch, every class weighing the same."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from pickwise.arrays import Floats, Ints, softmax
from pickwise.pool.atlas import Block
from pickwise.pool.compact import device
from pickwise.terms.items import Beliefs
from pickwise.threads import Checkpoint, never_cancelled

REJECT = ""  # the name of the class of outliers, which no label can have
PENALTY = 0.01
_TOLERANCE = 3e-4  # of the gradient's norm, for each label
_MOST_STEPS = 200
_HISTORY = 6


@dataclass(frozen=True)
class Head:
    classes: Sequence[str]  # REJECT, if present, is last
    weights: Floats  # a row for each class, with the intercept last

    def beliefs(self, block: Block) -> Beliefs:
        logits = block.compact.project(self.weights[:, :-1])
        logits += self.weights[:, -1]
        if self.classes[-1] != REJECT:
            return Beliefs(softmax(logits))
        return Beliefs(softmax(logits[:, :-1]), softmax(logits)[:, -1])


def fit_head(
    vectors: Floats,
    labels: Ints,
    classes: Sequence[str],
    previous: Head | None = None,
    checkpoint: Checkpoint = never_cancelled,
) -> Head:
    """`labels` are positions in `classes`. The search starts from the `previous` head."""
    start = np.zeros((len(classes), vectors.shape[1] + 1), "f4")
    if previous is not None:
        before = dict(zip(previous.classes, previous.weights, strict=True))
        for index, name in enumerate(classes):
            start[index] = before.get(name, 0)
    where, counts = device(), np.bincount(labels, minlength=len(classes))
    x = torch.from_numpy(vectors).to(where)
    y = torch.tensor(labels[None], dtype=torch.int64, device=where)
    share = torch.tensor(1 / (len(classes) * counts[labels]), dtype=torch.float32, device=where)
    # With two classes one row would do, and two rows halve its penalty.
    penalty = PENALTY * (2 if len(classes) == 2 else 1) / len(labels)

    def loss_and_gradient(weights: torch.Tensor) -> tuple[float, torch.Tensor]:
        checkpoint()
        slopes = weights[:, :-1]
        log_p = torch.addmm(weights[:, -1:], slopes, x.T).log_softmax(0)
        loss = penalty / 2 * slopes.square().sum() - log_p.gather(0, y)[0] @ share
        errors = log_p.clamp_(min=-40).exp_().mul_(share).scatter_add_(0, y, -share[None])
        gradient = torch.addmm(slopes, errors, x, beta=penalty)
        return float(loss), torch.cat([gradient, errors.sum(1, keepdim=True)], 1)

    with torch.inference_mode():
        fitted = _minimise(loss_and_gradient, torch.from_numpy(start).to(where))
    return Head(tuple(classes), fitted.cpu().numpy())


def _minimise(
    evaluate: Callable[[torch.Tensor], tuple[float, torch.Tensor]], start: torch.Tensor
) -> torch.Tensor:
    """L-BFGS. torch's own takes over a second to import, and costs more than the loss itself."""
    point, (loss, gradient) = start.flatten(), evaluate(start)
    gradient = gradient.flatten()
    history: deque[tuple[torch.Tensor, torch.Tensor, float]] = deque(maxlen=_HISTORY)
    scale = 10.0
    for _ in range(_MOST_STEPS):
        if float(gradient.norm()) < _TOLERANCE:
            break
        direction, amounts = -gradient, []
        for step, change, inverse in reversed(history):
            amounts.append(inverse * float(step @ direction))
            direction.sub_(change, alpha=amounts[-1])
        direction *= scale
        for step, change, inverse in history:
            direction.add_(step, alpha=amounts.pop() - inverse * float(change @ direction))
        slope = float(gradient @ direction)
        for _ in range(12):
            new_loss, new_gradient = evaluate((point + direction).view_as(start))
            if new_loss <= loss + 1e-4 * slope:
                break
            direction, slope = direction / 4, slope / 4
        else:
            break  # float32 can see no further descent
        change = new_gradient.flatten() - gradient
        if (curvature := float(direction @ change)) > 1e-12:
            history.append((direction, change, 1 / curvature))
            scale = curvature / float(change @ change)
        point, loss, gradient = point + direction, new_loss, new_gradient.flatten()
    return point.view_as(start)
