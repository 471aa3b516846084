"""Reads the platform's predictions of tags, and gives them to terms in place of the head's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from pickwise.arrays import Floats, Ints
from pickwise.models.platform.outputs import Output, Submission, likeliest_output, listed_output
from pickwise.models.platform.signals import PlatformSignals
from pickwise.models.platform.storage import PREDICTIONS, classes_in
from pickwise.models.platform.submitted import Submitted
from pickwise.models.tag_head import TagHead
from pickwise.pool.atlas import Block
from pickwise.terms.items import Beliefs

_HEAD_VOTE = 0.5  # beside a lone bare label: enough to grade it, too little to overturn it
_UNKNOWN = 0.05  # the chance of a class where nothing predicts it


def read_output(sent: Submission) -> Output:
    if len(sent.probabilities):
        return likeliest_output(sent.classes, sent.rows, np.minimum(sent.probability_table(1), 1))
    if len(sent.scores):
        table = sent.score_table(1)
        return likeliest_output(sent.classes, sent.rows, expit(table), np.abs(table).min(axis=1))
    names = [name for label in sent.labels for name in label]
    sizes = [len(label) for label in sent.labels]
    return listed_output(sent.classes, sent.rows, sizes, names, np.ones(len(names), "f4"))


@dataclass(frozen=True)
class PlatformPredictor:
    """The mean of the models that sent something for an item; for any other item, the head.

    The head's classes come first. It also speaks for the classes that no model knows.
    """

    submitted: Submitted
    classes: Sequence[str]
    head: TagHead | None

    def beliefs(self, block: Block) -> Beliefs:
        total = np.zeros((len(block.rows), len(self.classes)), "f4")
        voters = np.zeros(len(block.rows), "f4")
        for theirs, probabilities in self._sent(block.rows):
            total[theirs] += probabilities
            voters[theirs] += 1
        own = np.full(total.shape, _UNKNOWN, "f4")
        if self.head is not None:
            own[:, : len(self.head.classes)] = self.head.beliefs(block).probabilities
        is_bare = (voters == 1) & total.any(axis=1) & (total == total.round()).all(axis=1)
        head_vote = np.where(voters == 0, 1, _HEAD_VOTE * is_bare).astype("f4")[:, None]
        mean = (total + head_vote * own) / (voters[:, None] + head_vote)
        return Beliefs(np.where(self._is_known, mean, own))

    def _sent(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        for model in self.submitted.sources(PREDICTIONS):
            for theirs, output in self.submitted.sent(model, rows):
                yield theirs, output.dense(self.classes)
        if (signals := PlatformSignals(self.submitted, self.classes)).has_regions:
            regions, absent = signals.regions(rows), np.ones((len(rows), len(self.classes)), "f4")
            np.multiply.at(absent, (regions.items, regions.classes), 1 - regions.confidences)
            yield np.flatnonzero(regions.sent), 1 - absent[regions.sent]

    @cached_property
    def _is_known(self) -> list[bool]:
        known = classes_in(self.submitted.files)
        return [name in known for name in self.classes]
