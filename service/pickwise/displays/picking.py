"""Meets a demand with picks: audit and test items at random, and the others by the strategy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import NO_ROWS, Ints, are_in
from pickwise.campaign.view import CampaignView
from pickwise.displays.budget import due
from pickwise.displays.demand import Demand
from pickwise.displays.older import older_items
from pickwise.displays.planning import DisplayPlan
from pickwise.pool.atlas import Block
from pickwise.pool.attributes import COST
from pickwise.pool.rowset import RowSet
from pickwise.selection.shortlist import Pick, Shortlist

_AVOIDED = 1024  # the latest leases and rejections; of older ones, only near copies are avoided
_TEST_SHARE = 0.5  # of the slots, for as long as test items lack their labels
_SOUGHT = 2048  # the size of the display whose shortlist is searched when near copies abound


@dataclass(frozen=True)
class Picks:
    drawn: Sequence[Pick]
    audits: Sequence[Pick] = ()
    unfinished: Sequence[Sequence[Pick]] = ((),)  # for each request
    has_spares: bool = False  # in case other calls take some of the picks first


class Picker:
    """It keeps its shortlist, so a second call draws again without scoring the pool again."""

    def __init__(self, view: CampaignView, plan: DisplayPlan, rng: np.random.Generator) -> None:
        self._view, self._plan, self._rng = view, plan, rng
        self._kept: Shortlist | None = None

    def pick(self, demand: Demand, with_spares: bool) -> Picks:
        return self._plan.term_set.despite_failures(lambda: self._pick(demand, with_spares))

    def _pick(self, demand: Demand, with_spares: bool) -> Picks:
        count = demand.count + (demand.count // 2 + 8 if with_spares and demand.count else 0)
        test_rows = self._view.training.test_rows
        tests = self._rng.permutation(test_rows[demand.open.has(test_rows)])[:count]
        test_slots = [] if demand.requests[0].is_query else _test_slots(demand, count)[: len(tests)]
        others, wanted = demand.open.without(test_rows), count - len(test_slots)
        audits = self._audits(demand, others, count)
        drawable = others.without(demand.copies, audits)
        if self._kept is None or not _can_supply(self._kept, drawable, wanted):
            self._kept = self._shortlist(drawable, wanted)
        drawn, explain = (
            self._draw(self._kept, demand, drawable, wanted, audits),
            self._kept.explain,
        )
        if len(drawn) < wanted:
            copies = demand.copies[~are_in(demand.copies, test_rows)]
            drawn += explain(self._rng.permutation(copies)[: wanted - len(drawn)].tolist())
        # Test items also fill the slots for which nothing else is left.
        tested = explain(tests[: count - len(drawn)].tolist())
        for slot, pick in zip(test_slots, tested, strict=False):
            drawn.insert(slot, pick)
        drawn += tested[len(test_slots) :]
        unfinished = [explain(rows.tolist()) for rows in demand.unfinished]
        return Picks(drawn, explain(audits.tolist()), unfinished, with_spares)

    def _audits(self, demand: Demand, rows: RowSet, count: int) -> Ints:
        """Only from a whole pool, since a sample of a part says nothing about the rest."""
        request, share = demand.requests[0], self._view.campaign.state.settings.audit_share
        if request.is_query or request.is_filtered:
            return NO_ROWS
        return rows.sample(due(share, demand.slots, count), self._rng)

    def _shortlist(self, rows: RowSet, size: int) -> Shortlist:
        view, plan = self._view, self._plan
        return Shortlist(
            view.items, plan.term_set, plan.weights, rows, size, self._rng, view.check_cancelled
        )

    def _draw(
        self, shortlist: Shortlist, demand: Demand, drawable: RowSet, count: int, audits: Ints
    ) -> list[Pick]:
        """New items from the shortlist, then new items from the rest, and then near copies."""
        view, campaign, plan, drawn = self._view, self._view.campaign, self._plan, list[Pick]()
        avoided = view.training.outside_test.rejected_rows, demand.leased
        older_rows = np.concatenate([rows[:-_AVOIDED] for rows in avoided])
        older = older_items(campaign.entry.uid, view.items, older_rows)

        def draw_from(source: Shortlist, new_beside: Block | None) -> None:
            picked = np.array([pick.row for pick in drawn], np.int64)
            costs, cost_left = None, demand.cost_left
            if cost_left < math.inf and COST in view.items.attributes.names:
                costs = campaign.costs(view.pool, source.rows)
                cost_left -= float(campaign.costs(view.pool, picked).sum())
            picks = source.draw(
                count - len(drawn),
                np.concatenate([*(rows[-_AVOIDED:] for rows in avoided), audits, picked]),
                drawable.without(picked).has(source.rows),
                plan.jitter,
                costs,
                cost_left,
                plan.pinned,
                new_beside,
            )
            drawn.extend(picks)

        draw_from(shortlist, older)
        if len(drawn) < count and shortlist.met_copies:
            if len(rest := drawable.without(shortlist.rows)):
                draw_from(self._shortlist(rest, max(count - len(drawn), _SOUGHT)), older)
            draw_from(shortlist, None)
        return drawn


def _test_slots(demand: Demand, count: int) -> list[int]:
    """Evenly spaced, since the picks may be cut short or shared among several displays."""
    return [slot for slot in range(count) if due(_TEST_SHARE, demand.slots + slot + 1, 1)]


def _can_supply(shortlist: Shortlist, drawable: RowSet, count: int) -> bool:
    left = np.count_nonzero(drawable.has(shortlist.rows))
    return not shortlist.is_stale and bool(left >= min(count, len(drawable)))
