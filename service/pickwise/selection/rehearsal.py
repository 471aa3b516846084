"""Displays that are drawn and thrown away before the first, for a policy to learn from.

With no model, a reward is only the variance that a pick removes. So a harmful term shows before any
label is spent on it.
"""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from pickwise.pool.rowset import RowSet
from pickwise.pool.view import PoolView
from pickwise.selection.shortlist import Shortlist
from pickwise.selection.term_set import TermSet
from pickwise.terms import Feedback, Learned, Need, Policy
from pickwise.threads import CancelCheck

_SIZE = 20
_LIGHT = 0.5  # terms no heavier than this do too little harm to be worth rehearsing
_SENT = {Need.REGIONS, Need.SCORES, Need.PREDICTIONS}


def rehearse(
    view: PoolView,
    term_set: TermSet,
    policy: Policy,
    start: Learned,
    weights_under: Callable[[Learned], Mapping[str, float]],
    open_rows: RowSet,
    pinned: Collection[str],
    rng: np.random.Generator,
    check_cancelled: CancelCheck,
) -> Learned:
    def run() -> Learned:
        learned = start
        weighted = term_set.weighted(weights_under(learned))
        # What a model or the class vectors know of the labels cannot be judged without any.
        spared = {*pinned} | {
            scorer.term.name
            for scorer, weight in weighted
            if weight <= _LIGHT or _SENT & set(scorer.term.needs)
        }
        if all(scorer.term.name in spared for scorer, _ in weighted):
            return learned
        for _ in range(policy.rehearsals):
            weights = weights_under(learned)
            shortlist = Shortlist(view, term_set, weights, open_rows, 1, rng, check_cancelled)
            picks = shortlist.draw(_SIZE, jitter=policy.jitter, pinned=spared)
            if term_set.draw_failed:
                return start
            feedback = [Feedback(pick.signs, pick.variance_removed) for pick in picks]
            learned = policy.after_labels(learned, feedback)
        return learned

    return term_set.despite_failures(run)
