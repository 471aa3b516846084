"""Reads the platform's predictions of classes, and gives them to terms in place of the head's."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pickwise.arrays import Floats, softmax
from pickwise.models.head import Head
from pickwise.models.platform.outputs import (
    SUM_TOLERANCE,
    Output,
    Submission,
    likeliest_output,
    listed_output,
    require,
)
from pickwise.models.platform.storage import PREDICTIONS
from pickwise.models.platform.submitted import HEAD_VOTE, Submitted
from pickwise.pool.atlas import Block
from pickwise.terms.items import Beliefs


def read_output(sent: Submission) -> Output:
    count = len(sent.ids)
    if len(sent.probabilities):
        table = sent.probability_table(2)
        sums = table.sum(axis=1)
        require(sent.ids, np.abs(sums - 1) < SUM_TOLERANCE, "numbers that sum to 1")
        return likeliest_output(sent.classes, sent.rows, table / sums[:, None])
    if len(sent.scores):
        if len(sent.scores) == count and len(sent.classes) == 2:
            sent = replace(sent, scores=np.column_stack([-sent.scores, sent.scores]).ravel())
        table = sent.score_table(2)
        return likeliest_output(sent.classes, sent.rows, softmax(table), np.abs(table).min(axis=1))
    return listed_output(sent.classes, sent.rows, np.ones(count), sent.labels, np.ones(count, "f4"))


class PlatformPredictor:
    """The mean of the models that sent something for an item; for any other item, the head."""

    def __init__(self, submitted: Submitted, classes: Sequence[str], head: Head | None) -> None:
        """The head's `classes` come first."""
        self.submitted, self.classes, self.head = submitted, classes, head

    def beliefs(self, block: Block) -> Beliefs:
        count, models = len(block.rows), self.submitted.sources(PREDICTIONS)
        total, is_bare = np.zeros((count, len(self.classes)), "f4"), np.zeros(count, bool)
        votes, distance = np.full((len(models), count), -1), np.full(count, np.nan, "f4")
        for voter, model in enumerate(models):
            for theirs, output in self.submitted.sent(model, block.rows):
                probabilities = self._dense(output)
                total[theirs] += probabilities
                votes[voter, theirs] = probabilities.argmax(axis=1)
                is_bare[theirs] = np.diff(output.table.indptr) == 1  # a label with no certainty
                nearest = distance[theirs]
                distance[theirs] = np.fmin(nearest, output.hyperplane_distance, out=nearest)
        voters, rejection = (votes >= 0).sum(axis=0, dtype="f4"), None
        head_vote = np.where(voters == 0, 1, HEAD_VOTE * (is_bare & (voters == 1))).astype("f4")
        if self.head is not None and (head_vote.any() or self.head.has_rejects):
            own = self.head.beliefs(block)
            rejection, known = own.rejection, own.probabilities.shape[1]
            if known > 1:
                total[:, :known] += head_vote[:, None] * own.probabilities
                voters += head_vote
        if not voters.all():
            total[voters == 0] = self._typical
        total /= np.maximum(voters, 1)[:, None]
        return Beliefs(np.asfortranarray(total), rejection, votes.T, distance)

    def _dense(self, output: Output) -> Floats:
        """The share of classes that were not kept, or came during the call, is spread evenly."""
        probabilities = output.dense(self.classes)
        rest = 1 - probabilities.sum(axis=1, keepdims=True)
        probabilities += np.maximum(rest, 0) / len(self.classes)
        return probabilities

    @cached_property
    def _typical(self) -> Floats:
        """For an item that nothing predicts: a little more doubt than the models usually have.

        Even odds would make it the most doubtful of all, and fill every display with such items.
        """
        output = next(self.submitted.outputs(PREDICTIONS), None)
        if output is None:
            return np.full(len(self.classes), 1 / len(self.classes), "f4")
        sample = self._dense(output[np.arange(0, len(output.rows), len(output.rows) // 256 + 1)])
        rank = sample.mean(axis=0).argsort().argsort()
        return np.asarray(0.9 * np.sort(sample).mean(axis=0)[rank] + 0.1 / len(self.classes))
