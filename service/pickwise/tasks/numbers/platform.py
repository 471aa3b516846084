"""Reads the platform's predicted numbers, and gives them to terms in place of the head's."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Floats
from pickwise.models.platform.outputs import Output, Submission, numbers_output, require
from pickwise.models.platform.storage import PREDICTIONS
from pickwise.models.platform.submitted import Submitted
from pickwise.models.regressor import Regressor
from pickwise.pool.atlas import Block
from pickwise.terms.items import Beliefs
from pickwise_client.values import is_usable

_COLUMNS = "value", "deviation"


def read_output(sent: Submission, values: Floats) -> Output:
    deviations = np.full(len(values), np.nan)
    if len(sent.deviations):
        deviations = sent.deviations
        is_sound = (deviations >= 0) & is_usable(deviations)
        require(sent.ids, is_sound, "a deviation that is finite and not negative")
    return numbers_output(sent.rows, value=values, deviation=deviations)


@dataclass(frozen=True)
class NumberPredictor:
    """The mean of the models that sent something for an item; for any other item, the head.

    Their disagreement adds to their own deviations. Where they give none, the head's stands in.
    """

    submitted: Submitted
    head: Regressor | None

    def beliefs(self, block: Block) -> Beliefs:
        count, models = len(block.rows), self.submitted.sources(PREDICTIONS)
        sent = np.full((2, len(models), count), np.nan)
        for voter, model in enumerate(models):
            for theirs, output in self.submitted.sent(model, block.rows):
                sent[:, voter, theirs] = output.dense(_COLUMNS).T
        values, variances = _mean(sent[0]), _mean(np.square(sent[1]))
        disagreement = np.nan_to_num(_mean(np.square(sent[0] - values)))
        if len(unsure := np.flatnonzero(np.isnan(variances))):
            own, deviations = self._own(block[unsure])
            values[unsure] = np.where(np.isnan(values[unsure]), own, values[unsure])
            variances[unsure] = np.square(deviations)
        deviations = np.sqrt(variances + disagreement)
        return Beliefs(np.empty((count, 0), "f4"), values=values, deviations=deviations)

    def _own(self, block: Block) -> tuple[Floats, Floats]:
        """With no head, what is usual among the models' outputs."""
        if self.head is not None:
            return self.head.predict(block.compact.vectors())
        output = next(self.submitted.outputs(PREDICTIONS), None)
        usual = np.zeros(2) if output is None else np.nan_to_num(_mean(output.dense(_COLUMNS)))
        return usual[:1], usual[1:]


def _mean(table: Floats) -> Floats:
    """Of each column's numbers, and NaN where it has none."""
    counts = np.isfinite(table).sum(axis=0)
    return np.where(counts, np.nansum(table, axis=0) / np.maximum(counts, 1), np.nan)
