"""Reads the platform's predictions of tags, and gives them to terms in place of the head's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from pickwise.arrays import Bools
from pickwise.models.platform.outputs import Output, Submission, likeliest_output, listed_output
from pickwise.models.platform.signals import PlatformSignals
from pickwise.models.platform.storage import PREDICTIONS, REGIONS, Source
from pickwise.models.platform.submitted import HEAD_VOTE, Submitted
from pickwise.models.tag_head import TagHead
from pickwise.pool.atlas import Block
from pickwise.terms.items import Beliefs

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

    The head's classes come first. A model has a say only on the classes that it knows.
    """

    submitted: Submitted
    classes: Sequence[str]
    head: TagHead | None

    def beliefs(self, block: Block) -> Beliefs:
        own = np.full((len(block.rows), len(self.classes)), _UNKNOWN, "f4")
        if self.head is not None:
            own[:, : len(self.head.classes)] = self.head.beliefs(block).probabilities
        total, voters = np.zeros((2, *own.shape), "f4")
        for model in self.submitted.sources(PREDICTIONS):
            for theirs, output in self.submitted.sent(model, block.rows):
                total[theirs] += output.chances_of_any(self.classes)
                voters[theirs] += self._known_to[model]
        if (signals := PlatformSignals(self.submitted, self.classes)).has_regions:
            regions, absent = signals.regions(block.rows), np.ones_like(own)
            np.multiply.at(absent, (regions.items, regions.classes), 1 - regions.confidences)
            total += 1 - absent
            voters[regions.sent] += self._known_to[Source(REGIONS)]
        # A bare yes or no has no certainty, and a detector that finds nothing may have missed it.
        is_bare = (voters == 1) & ((total == 0) | (total == 1))
        head_vote = np.where(voters == 0, np.float32(1), np.float32(HEAD_VOTE) * is_bare)
        return Beliefs((total + head_vote * own) / (voters + head_vote))

    @cached_property
    def _known_to(self) -> dict[Source, Bools]:
        known = defaultdict[Source, set[str]](set)
        for (source, _), file in self.submitted.files.items():
            known[source].update(file.classes)
        return {s: np.array([name in known[s] for name in self.classes], bool) for s in known}
