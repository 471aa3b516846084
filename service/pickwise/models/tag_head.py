"""The head that selection uses for tags: a logistic regression for each, fitted together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.special import expit, logit

from pickwise.arrays import Floats, blocks
from pickwise.models.descent import Objective, Part, descend, part_size
from pickwise.pool.atlas import Block
from pickwise.pool.compact import Directions
from pickwise.pool.products import device
from pickwise.terms.items import Beliefs
from pickwise.threads import CancelCheck

_PENALTY = 0.05
_FIRST_STEP = 30.0


@dataclass(frozen=True)
class TagHead:
    classes: Sequence[str]
    weights: Floats  # a row for each class; the intercept is last
    labels: int  # that it was fitted to

    @property
    def nbytes(self) -> int:
        return self.weights.nbytes

    @cached_property
    def _slopes(self) -> Directions:
        return Directions(self.weights[:, :-1])

    def __getstate__(self) -> dict[str, object]:
        return {"classes": self.classes, "weights": self.weights, "labels": self.labels}

    def beliefs(self, block: Block) -> Beliefs:
        logits = block.compact.project(self._slopes)
        logits += self.weights[:, -1]
        return Beliefs(expit(logits, out=logits))


def fit_tag_head(
    vectors: Floats,
    tags: csr_array,
    classes: Sequence[str],
    previous: TagHead | None,
    check_cancelled: CancelCheck,
) -> TagHead:
    """`tags` has a 1 for each class that a vector has. The search starts from `previous`."""
    count = len(vectors)
    start = np.zeros((len(classes), vectors.shape[1] + 1), "f4")
    start[:, -1] = logit((tags.sum(axis=0) + 0.5) / (count + 1))
    if previous is not None:
        _, now, then = np.intersect1d(classes, previous.classes, return_indices=True)
        start[now] = previous.weights[then]

    def part(rows: slice) -> Part:
        arrays = vectors[rows], *(index.astype("i8") for index in tags[rows].nonzero())
        return [torch.from_numpy(array).to(device()) for array in arrays]

    def loss(
        weights: torch.Tensor, with_gradient: bool, part: Part
    ) -> tuple[float, Floats | float]:
        x, item, tag = part
        logits = torch.addmm(weights[:, -1:], weights[:, :-1], x.T)
        total = float(torch.nn.functional.softplus(logits).sum() - logits[tag, item].sum()) / count
        if not with_gradient:
            return total, 0.0
        errors = logits.clamp_(min=-40).sigmoid_()
        errors[tag, item] -= 1
        return total, torch.cat([errors @ x, errors.sum(1, keepdim=True)], 1).cpu().numpy() / count

    parts = list(map(part, blocks(count, part_size(len(classes)))))
    objective = Objective(loss, parts, _PENALTY / count, vectors, np.full(count, 1 / count, "f4"))
    new = count if previous is None else max(abs(count - previous.labels), 1)
    return TagHead(classes, descend(objective, start, new, _FIRST_STEP, check_cancelled), count)
