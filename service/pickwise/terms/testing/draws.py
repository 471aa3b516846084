"""The contract of a draw."""

import copy
from collections.abc import Iterator
from functools import partial

import numpy as np

from pickwise.arrays import softmax
from pickwise.terms import Candidates, Draw, Slots
from pickwise.terms.declarations import declared_draw
from pickwise.terms.guard import Guard
from pickwise.terms.scoring import TERM_SECONDS
from pickwise.terms.testing.cases import Case, cases
from pickwise.terms.testing.verdict import declaring, judge

_SIZE, _PENDING = 8, 5
_BUSY = ", under leases and a cost limit, and with no `candidates.probabilities`"


class _ChangingSlots(Slots):
    """Each pick closes some candidates, as under a cost limit."""

    has_near_copies = False

    def _after_take(self, pick: int) -> None:
        self._barred[self.rng.random(len(self._barred)) < 0.2] = -np.inf
        if self.has_near_copies and self.filled == _SIZE:
            self._count += 3


def _filled(
    draw: Draw, case: Case, seconds: float, busy: bool, predicts: bool = True
) -> dict[int, float]:
    """With `busy`, others hold leases, candidates close, and the probabilities are too many."""
    context, rng = case.context(predicts=predicts), np.random.default_rng(0)
    rows = rng.permutation(np.setdiff1d(case.view.present.rows(), context.labelled.rows))
    leased, rows = np.split(rows, [min(_PENDING, len(rows) // 2) if busy else 0])
    if not len(rows):
        return {}
    items, pending = context.read(rows), context.read(leased)
    candidates = Candidates(
        items,
        np.log(softmax(rng.standard_normal((1, len(rows))))[0]),
        rng.gumbel(size=len(rows)) * draw.sampled,
        np.ones(len(rows), "f4"),
        items.probabilities if context.predicts and context.exclusive and not busy else None,
    )
    slots = Slots(candidates, pending, np.ones(len(rows), bool), _SIZE, rng)
    if busy:
        slots = _ChangingSlots(candidates, pending, rng.random(len(rows)) < 0.7, _SIZE, rng)
        slots.has_near_copies = draw.defers_copies
    return Guard(draw, seconds).run(lambda: slots.fill_by(copy.copy(draw).fill, context))


def _breaches(draw: Draw, case: Case, seconds: float, busy: bool) -> Iterator[str]:
    filled = partial(_filled, draw, case, seconds, busy)
    picks = filled()
    if list(picks) != list(filled()):
        yield "its picks differ from one call to the next: draw from slots.rng, and keep no state"
    elif not draw.uses_predictions and picks != filled(predicts=False):
        yield "its picks depend on the predictions: declare uses_predictions"
    if draw.gives_variance_removed and picks and not any(picks.values()):
        yield "it declares gives_variance_removed, but gives none to `take`"


def check_draw(draw: type[Draw], *, seconds: float = TERM_SECONDS) -> None:
    """Raises ContractError unless the draw fills displays on easy and hard pools, at each stage."""
    with declaring(draw):
        made = declared_draw(draw)
    trials = (
        (case.name + remark, _breaches(made, case, seconds, busy))
        for case in cases(made.tasks)
        for busy, remark in ((False, ""), (True, _BUSY))
    )
    judge(f"draw {made.name!r}", trials)
