"""The head that selection uses, and what the terms are told of the tags."""

from collections.abc import Callable
from typing import Any

from scipy.sparse import csr_array

from pickwise.instruments import STAGE_SECONDS
from pickwise.models.platform.storage import classes_in
from pickwise.models.platform.submitted import Submitted
from pickwise.models.tag_head import TagHead, fit_tag_head
from pickwise.tasks.contexts import context_with
from pickwise.tasks.tags.counts import Counts, counts_in, named
from pickwise.tasks.tags.guiding import current_guides
from pickwise.tasks.tags.platform import PlatformPredictor
from pickwise.tasks.tags.scores import pooled_f1
from pickwise.tasks.training import Training
from pickwise.terms import Context
from pickwise.terms.items import Predictor


def current_head(training: Training) -> TagHead | None:
    counts, guides = Counts.learned_from(training), current_guides(training)
    check_cancelled = training.check_cancelled

    def fit(previous: TagHead | None) -> TagHead:
        with STAGE_SECONDS.labels("refit").time():
            vectors, tags = training.without_rejects[0].compact.vectors(), counts.presence
            return fit_tag_head(vectors, tags, counts.classes, previous, check_cancelled, guides)

    return training.fitted("head", fit) if counts.classes else None


def context(
    training: Training, submitted: Callable[[], Submitted], predicts: bool, **options: Any
) -> Context:
    counts, head = Counts.learned_from(training), current_head(training) if predicts else None
    sent = submitted()  # after the refit, so that its files are fresh
    theirs, table = classes_in(sent.files), counts.table
    classes = [*counts.classes, *sorted(theirs - set(counts.classes))]
    predictor: Predictor | None = head
    if predicts and theirs:
        predictor = PlatformPredictor(sent, classes, head)
    widened = csr_array(table, copy=True)
    widened.resize(table.shape[0], len(classes))
    return context_with(training, classes, predictor, sent, {"counts": widened}, **options)


def holdout_f1(training: Training) -> float | None:
    held_out, head = training.held_out_labels, current_head(training)
    if not len(held_out) or head is None:
        return None
    predicted = named(
        head.classes, head.beliefs(training.view.read(held_out.rows)).probabilities > 0.5
    )
    return pooled_f1(list(map(counts_in, held_out.labels())), predicted)
