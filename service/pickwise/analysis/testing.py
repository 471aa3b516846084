"""How the model does on the test set."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pickwise import limits
from pickwise.analysis.predicting import can_predict, current_model, predict_rows
from pickwise.arrays import Ints, are_in, blocks
from pickwise.campaign.view import CampaignView
from pickwise.tasks.results import TestSet


def score_test_set(view: CampaignView) -> TestSet | None:
    """None if no item is set aside."""
    training, campaign = view.training, view.campaign
    if not len(rows := training.test_rows):
        return None
    with campaign.journal.lock:
        unavailable = list(campaign.state.answers.unavailable)
    answered = training.test_labels
    waiting = view.items.present.without(unavailable).has(rows) & ~are_in(rows, answered.rows)
    labels, task, scores = answered.only(~answered.rejected), campaign.task, []
    if len(labels) and can_predict(view):
        given = list(map(task.decode, labels.labels()))
        scores = task.test_scores(given, list(_predicted(view, labels.rows)))
    return TestSet(len(rows), len(labels), int(np.count_nonzero(waiting)), scores)


def _predicted(view: CampaignView, rows: Ints) -> Iterator[Any]:
    """In parts, since each item has a number for every class."""
    model = current_model(view)
    for part in blocks(len(rows), limits.NUMBERS.most // 8 // model.width):
        yield from predict_rows(view, model, rows[part]).labels


def advice_on(test_set: TestSet | None) -> list[str]:
    if test_set is None or not test_set.waiting:
        return []
    return [
        f"Label the rest of the test set ({test_set.waiting:,} of {test_set.items:,} items)."
        " Until then its scores may rest on harder items than most."
    ]
