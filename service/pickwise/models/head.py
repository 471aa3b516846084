"""The head that selection uses: logistic regression in torch, every class weighing the same."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from pickwise.arrays import Floats, Ints, blocks, fastest_order, softmax
from pickwise.models.descent import Objective, descend, part_size
from pickwise.models.linear_head import LinearHead
from pickwise.pool.atlas import Block
from pickwise.pool.products import device
from pickwise.terms.context import NO_GUIDES, Guides
from pickwise.terms.items import Beliefs
from pickwise.threads import CancelCheck, never_cancelled, parallel

PENALTY = 0.01
_BLOCK_LOGITS = 2**17  # these stay in the processor's cache


@dataclass(frozen=True)
class Head(LinearHead[Hashable, Ints]):
    @property
    def has_rejects(self) -> bool:
        return len(self.weights) > len(self.classes)

    def rows_of(self, classes: Sequence[Hashable]) -> Ints:
        """Its row for each of those classes and then for the rejects, or -1 where it has none."""
        own = {name: number for number, name in enumerate(self.classes)}
        return np.array(
            [*(own.get(name, -1) for name in classes), len(own) if self.has_rejects else -1]
        )

    def count_changed(self, labels: Ints, classes: Sequence[Hashable]) -> int:
        """How many of those labels differ from its own, position by position."""
        common = min(len(labels), len(self.labels))
        same = np.count_nonzero(self.rows_of(classes)[labels[:common]] == self.labels[:common])
        return max(len(labels), len(self.labels)) - int(same)

    def beliefs(self, block: Block) -> Beliefs:
        count, width = len(block.rows), len(self.weights)
        probabilities = np.empty((count, len(self.classes)), "f4", order=fastest_order(width))
        rejection = np.empty(count, "f4") if self.has_rejects else None
        slopes, intercepts = self._slopes, self.weights[:, -1].copy()

        def predict(part: slice) -> None:
            logits = block.compact[part].project(slopes)
            logits += intercepts
            if rejection is not None:
                rejection[part], logits = softmax(logits)[:, -1], logits[:, :-1]
            softmax(logits, out=probabilities[part])

        parallel(predict, list(blocks(count, max(_BLOCK_LOGITS // width, 128))))
        return Beliefs(probabilities, rejection)


def fit_head(
    vectors: Floats,
    labels: Ints,
    classes: Sequence[Hashable],
    previous: Head | None = None,
    check_cancelled: CancelCheck = never_cancelled,
    guides: Guides = NO_GUIDES,
) -> Head:
    """`labels` are positions in `classes`, and a rejected item has the position after the last.

    The search starts from the `previous` head.
    """
    worth = np.concatenate([guides.weights, np.ones(len(labels), "f4")])
    if len(guides):  # they come first, so that new labels move none of the rows
        vectors, labels = np.vstack([guides.vectors, vectors]), np.append(guides.classes, labels)
    width = int(labels.max()) + 1
    start = np.zeros((width, vectors.shape[1] + 1), "f4")
    if previous is not None:
        rows = previous.rows_of(classes)[:width]
        start[rows >= 0] = previous.weights[rows[rows >= 0]]
    # A class that has only doubtful guides weighs less than the others.
    shares = (worth / (width * np.maximum(np.bincount(labels, worth), 1)[labels])).astype("f4")
    whole = [torch.from_numpy(a).to(device()) for a in (vectors, labels.astype("i8"), shares)]
    count = -(-len(labels) // part_size(width))
    parts = list(zip(*(tensor.tensor_split(count) for tensor in whole), strict=True))
    # With two classes one row would do, and two rows halve its penalty.
    penalty = PENALTY * (2 if width == 2 else 1) / len(labels)
    new = len(labels) if previous is None else previous.count_changed(labels, classes)
    objective = Objective(_cross_entropy, parts, penalty, vectors, shares)
    # Each class has its share of the gradient, so the first step grows with their number.
    weights = descend(objective, start, new, 10 * max(width, 10), check_cancelled)
    return Head(tuple(classes), weights, labels)


def _cross_entropy(
    weights: torch.Tensor, with_gradient: bool, part: Sequence[torch.Tensor]
) -> tuple[float, Floats | float]:
    x, y, share = part
    log_p = torch.addmm(weights[:, -1:], weights[:, :-1], x.T).log_softmax(0)
    loss = -float(log_p.gather(0, y[None])[0] @ share)
    if not with_gradient:
        return loss, 0.0
    errors = log_p.clamp_(min=-40).exp_().mul_(share).scatter_add_(0, y[None], -share[None])
    return loss, torch.cat([errors @ x, errors.sum(1, keepdim=True)], 1).cpu().numpy()
