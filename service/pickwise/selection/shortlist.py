"""One selection: terms, then membership over the pool, then a shortlist, then the draw."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import NO_ROWS, Bools, Floats, Ints
from pickwise.instruments import STAGE_SECONDS
from pickwise.pool.atlas import Block
from pickwise.pool.rowset import RowSet
from pickwise.pool.view import MOST_FLOATS, PoolView
from pickwise.selection.copies import NearCopies
from pickwise.selection.forecasts import Forecast, bounded_parts, forecasts
from pickwise.selection.poolwide import solve
from pickwise.selection.slots import DisplaySlots, ScoredCandidates
from pickwise.selection.term_set import TermSet
from pickwise.terms import Candidates, Context, Draw, Items, Scope, Slots
from pickwise.terms.declarations import DIVERSITY
from pickwise.threads import CancelCheck

_CANDIDATES_PER_SLOT, _CANDIDATES_PER_CLASS = 4, 25
_MOST_FOR_CLASSES = 2500
_FEW_LABELS = 2048  # with more, a longer shortlist for many classes gains nothing
_EARLY_LABELS = 256
_LEAST_RANKED = 8  # variance_removed is relative to a median, so a tiny display draws a few more
_LARGEST_RATIO = 1e30  # it is stored as a float32


@dataclass(frozen=True)
class Pick:
    row: int
    contributions: Sequence[float]
    forecast: Forecast
    signs: Mapping[str, float]  # empty unless the policy can learn from this item
    variance_removed: float = 0.0


class Shortlist:
    """The candidates for a display. It can be drawn from again if some are taken meanwhile."""

    def __init__(
        self,
        view: PoolView,
        term_set: TermSet,
        weights: Mapping[str, float],
        open_rows: RowSet,
        size: int,
        rng: np.random.Generator,
        check_cancelled: CancelCheck,
    ) -> None:
        strategy, context = term_set.strategy, term_set.context
        self._term_set, self._weights, self._rng = term_set, weights, rng
        self._draw, self._check_cancelled = term_set.toolkit.draw(strategy), check_cancelled
        self._view, self.met_copies = view, False
        # Before any label, the display's size is the only hint at the number of classes.
        classes = (len(context.classes) or size) if len(context.labelled) <= _FEW_LABELS else 0
        early = self._draw.early_shortlist * (len(context.labelled) <= _EARLY_LABELS)
        length = shortlist_length(size, classes, max(self._draw.shortlist, early))
        with STAGE_SECONDS.labels("score").time():
            weighted = term_set.weighted(weights)
            self.versions = {scorer.term.name: scorer.term.version for scorer, _ in weighted}
            wide = np.array(
                [scorer.term.scope is not Scope.SHORTLIST for scorer, _ in weighted], bool
            )
            membership = solve(
                view,
                open_rows,
                context,
                [pair for pair, is_wide in zip(weighted, wide, strict=True) if is_wide],
                alpha=weights[DIVERSITY],
                gamma=strategy.gamma,
                sampled=self._draw.sampled,
                count=length if size else 0,
                seed=int(rng.integers(2**63)),
                check_cancelled=check_cancelled,
            )
        self.rows, self._is_pool_wide = membership.rows, bool(wide.all())
        if not len(self.rows):
            return
        with STAGE_SECONDS.labels("shortlist").time():
            # Scored again, by the costly terms too, and from float32 unless they are very many.
            items = context.items(view.read_bounded(self.rows, membership.cells))
            contributions = self._contributions(items)
            drawn_under = membership.of(-contributions[wide].sum(axis=0), items.cluster)
            log_membership = membership.of(-contributions.sum(axis=0), items.cluster)
            if not self._is_pool_wide:  # the shortlist keeps its share of the mass
                log_membership += np.logaddexp.reduce(drawn_under) - np.logaddexp.reduce(
                    log_membership
                )
            are_few = len(items) * len(context.classes) <= 2 * MOST_FLOATS
            teaches = context.predicts and context.exclusive and are_few
            candidates = Candidates(
                items,
                log_membership,
                noise=membership.keys - drawn_under,
                stands_for=(1 / membership.chances(drawn_under)).astype("f4"),
                probabilities=items.probabilities if teaches else None,
            )
            self._scored = ScoredCandidates(candidates, weighted, contributions)

    @property
    def is_stale(self) -> bool:
        """Whether one of its terms has failed since."""
        return bool(self.versions.keys() & self._term_set.failed.keys())

    def draw(
        self,
        count: int,
        leased: Ints = NO_ROWS,
        allowed: Bools | None = None,
        jitter: float = 0.0,
        costs: Floats | None = None,
        cost_left: float = np.inf,
        pinned: Collection[str] = (),
        new_beside: Block | None = None,
    ) -> list[Pick]:
        """Up to `count` picks; `allowed` and `costs` have a value for each of `rows`.

        With `new_beside`, no pick is a near copy of one of those items, of a labelled or leased
        one, or of another pick. `met_copies` then tells whether any candidate was.
        """
        self.met_copies = False
        if not count or not len(self.rows):
            return []
        context, items = self._term_set.context, self._scored.candidates.items
        if self._term_set.draw_failed:
            jitter = 0.0  # the policy must not learn from the stand-in's picks
        with STAGE_SECONDS.labels("draw").time():
            pending, copies = context.items(self._view.read_bounded(leased)), None
            if new_beside is not None and self._draw.defers_copies:
                others = context.labelled_items, pending, context.items(new_beside)
                copies = NearCopies(self._view.atlas, items, others)
            slots = DisplaySlots(
                self._scored,
                pending,
                np.ones(len(self.rows), bool) if allowed is None else allowed,
                max(count, _LEAST_RANKED) if jitter else count,
                self._rng,
                self._check_cancelled,
                jitter=jitter,
                pinned=pinned,
                costs=costs,
                cost_left=cost_left,
                copies=copies,
            )
            self._fill(slots)
            taken = slots.new_picks()
        self.met_copies = copies is not None and bool(copies.found.any())
        typical = float(np.median([one.variance_removed for one in taken] or [0])) or 1.0
        beliefs = forecasts(items[np.array([one.candidate for one in taken[:count]], int)], context)
        return [
            Pick(
                int(self.rows[one.candidate]),
                one.contributions.tolist(),
                forecast,
                {
                    name: sign
                    for name, sign in zip(self.versions, one.signs.tolist(), strict=True)
                    if jitter and sign
                },
                min(one.variance_removed / typical, _LARGEST_RATIO),
            )
            for one, forecast in zip(taken[:count], beliefs, strict=True)
        ]

    def _fill(self, slots: Slots) -> None:
        term_set, context = self._term_set, self._term_set.context
        if term_set.draw_failed:
            slots.fill_by(_in_shortlist_order, context)
            return
        pairing = sum(scorer.pairs for scorer, _ in self._scored.weighted)
        guard = term_set.toolkit.draw_guard(term_set.strategy, pairing)
        with closing(slots):
            guard.run(lambda: slots.fill_by(guard.plugin.fill, context))

    def explain(self, rows: Sequence[int]) -> list[Pick]:
        """For items that join a display without being drawn."""
        if not rows:
            return []
        items = self._term_set.context.items(self._view.read_bounded(np.array(rows)))
        contributions = self._contributions(items).T.tolist()
        beliefs = forecasts(items, self._term_set.context)
        return [
            Pick(*fields, signs={}) for fields in zip(rows, contributions, beliefs, strict=True)
        ]

    def _contributions(self, items: Items) -> Floats:
        """Many items are scored in parts, unless a term has asked to see them all together."""
        parts = bounded_parts(items, self._term_set.context) if self._is_pool_wide else [items]
        return np.hstack([self._term_set.contributions(self._weights, part) for part in parts])


def _in_shortlist_order(slots: Slots, candidates: Candidates, context: Context) -> None:
    """Stands in for a draw that has failed or is not installed."""
    while (pick := slots.best(candidates.noise)) is not None:
        slots.take(pick)


def shortlist_length(size: int, classes: int, least: int = Draw.shortlist) -> int:
    for_classes = min(_CANDIDATES_PER_CLASS * classes, _MOST_FOR_CLASSES)
    return max(least, _CANDIDATES_PER_SLOT * size, for_classes)
