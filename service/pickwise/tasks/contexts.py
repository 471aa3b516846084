"""The context of a selection in a task whose items are not of exactly one class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pickwise.models.platform.signals import PlatformSignals
from pickwise.models.platform.submitted import Submitted
from pickwise.tasks.rejects import WithRejection, reject_head
from pickwise.tasks.training import Training
from pickwise.terms import Context, Labelled
from pickwise.terms.items import Predictor


def context_with(
    training: Training,
    classes: Sequence[str],
    predictor: Predictor | None,
    sent: Submitted,
    targets: Mapping[str, Any],
    **options: Any,
) -> Context:
    """`targets` are the task's own fields of Labelled."""
    block, labels = training.without_rejects
    rejects = None if predictor is None else reject_head(training)
    if predictor is not None and rejects is not None:
        predictor = WithRejection(predictor, rejects)
    no_class = np.full(len(labels), -1)
    return Context(
        training.view,
        classes,
        Labelled(labels.rows, no_class, no_class, 1 - labels.first["belief"], **targets),
        block,
        predictor,
        has_rejects=rejects is not None,
        exclusive=False,
        signals=PlatformSignals(sent, classes),
        guides=training.guides,
        **options,
    )
