"""The head that selection uses for tags: a logistic regression for each, fitted together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.special import expit, logit

from pickwise.arrays import Floats, blocks
from pickwise.models.descent import Objective, Part, descend, part_size
from pickwise.models.linear_head import LinearHead
from pickwise.models.tag_guides import TagGuides
from pickwise.pool.atlas import Block
from pickwise.pool.products import device
from pickwise.terms.items import Beliefs
from pickwise.threads import CancelCheck, never_cancelled

_PENALTY = 0.05
_FIRST_STEP = 30.0
_INTERCEPT_PENALTY = 0.3  # of a tag with vectors, whose chances would else sink to 0 with no label


@dataclass(frozen=True)
class TagHead(LinearHead[str, csr_array]):
    def count_changed(self, tags: csr_array, classes: Sequence[str]) -> int:
        """How many of those labels differ from its own, position by position."""
        common = min(tags.shape[0], self.labels.shape[0])
        _, then, now = np.intersect1d(self.classes, classes, return_indices=True)
        ours, theirs = self.labels[:common], tags[:common]
        shared = (ours[:, then] * theirs[:, now]).sum(axis=1)
        same = np.count_nonzero(2 * shared == ours.sum(axis=1) + theirs.sum(axis=1))
        return int(max(tags.shape[0], self.labels.shape[0]) - same)

    def beliefs(self, block: Block) -> Beliefs:
        logits = block.compact.project(self._slopes)
        logits += self.weights[:, -1]
        return Beliefs(expit(logits, out=logits))


def fit_tag_head(
    vectors: Floats,
    tags: csr_array,
    classes: Sequence[str],
    previous: TagHead | None = None,
    check_cancelled: CancelCheck = never_cancelled,
    guides: TagGuides | None = None,
) -> TagHead:
    """`tags` has a 1 for each class that a vector has. The search starts from `previous`.

    The penalty draws the weights toward those that the `guides` suggest, or else toward 0.
    """
    count = len(vectors)
    prior, pull = np.zeros((len(classes), vectors.shape[1] + 1), "f4"), np.zeros(len(classes), "f4")
    prior[:, -1] = logit((tags.sum(axis=0) + 0.5) / (count + 1))
    if guides is not None:
        prior[guides.has_vectors] = guides.logistic_prior()[guides.has_vectors]
        pull[guides.has_vectors] = _INTERCEPT_PENALTY
    if not count:
        return TagHead(tuple(classes), prior, tags)
    start, centre = np.zeros_like(prior), torch.from_numpy(prior).to(device())
    if previous is not None:
        _, now, then = np.intersect1d(classes, previous.classes, return_indices=True)
        start[now] = previous.weights[then] - prior[now]

    def part(rows: slice) -> Part:
        arrays = vectors[rows], *(index.astype("i8") for index in tags[rows].nonzero())
        return [torch.from_numpy(array).to(device()) for array in arrays]

    def loss(change: torch.Tensor, with_gradient: bool, part: Part) -> tuple[float, Floats | float]:
        (x, item, tag), weights, moved = part, centre + change, change[:, -1].cpu().numpy()
        logits = torch.addmm(weights[:, -1:], weights[:, :-1], x.T)
        drawn = pull * moved * (len(x) / count)  # each part bears its share of the penalty
        total = float(torch.nn.functional.softplus(logits).sum() - logits[tag, item].sum())
        total = (total + float(drawn @ moved) / 2) / count
        if not with_gradient:
            return total, 0.0
        errors = logits.clamp_(min=-40).sigmoid_()
        errors[tag, item] -= 1
        gradient = torch.cat([errors @ x, errors.sum(1, keepdim=True)], 1).cpu().numpy()
        gradient[:, -1] += drawn
        return total, gradient / count

    parts = list(map(part, blocks(count, part_size(len(classes)))))
    objective = Objective(loss, parts, _PENALTY / count, vectors, np.full(count, 1 / count, "f4"))
    new = count if previous is None else previous.count_changed(tags, classes)
    weights = prior + descend(objective, start, new, _FIRST_STEP, check_cancelled)
    return TagHead(tuple(classes), weights, tags)
