"""The pass over the pool: the items with the largest keys under the membership.

It scores the items in waves, the luckiest noise first, and stops once no item that is left could
get on the shortlist even at the lowest cost that the terms allow. Where that would take long, it
stops sooner, which evens out the chances of the likeliest items.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pickwise.arrays import NO_ROWS, Floats, Ints, largest
from pickwise.pool.epochs import SAMPLE
from pickwise.pool.executor import Held
from pickwise.pool.rowset import RowSet
from pickwise.pool.view import PoolView
from pickwise.selection import solver
from pickwise.selection.waves import Costs, Wave, Weighted, rows_per_call, wave_costs
from pickwise.terms import Context
from pickwise.threads import CancelCheck

_LEAST_TO_SKIP = 16  # items for each place on the shortlist; a smaller pool is scored whole
_LAST_HORIZON = 0.7  # half the items lie before it, and gathering more costs what it saves
_SPARE = 1.3  # on the horizon that should do, so that a further wave is seldom needed
_SAMPLE_RESOLVES = 200  # items for each place; the pool's sample may miss what is rarer
_ALWAYS_HONOURED = 50  # times the mean membership
_MOST_EVENED = 8  # a rare class lifts the ceiling by far more, and so is still sought everywhere
_TIE_BREAK = 1e-12


@dataclass(frozen=True)
class Membership:
    """The solver's answer, and the items with the largest keys, best first."""

    offsets: Floats
    gamma: float
    rows: Ints
    cells: Ints
    keys: Floats  # log membership plus noise
    horizon: float = math.inf  # items with a later time were not scored

    def of(self, cost: Floats, cluster: Ints) -> Floats:
        return solver.log_membership(cost, cluster, self.offsets, self.gamma)

    def chances(self, log_membership: Floats) -> Floats:
        """That items with those memberships had of being among `rows`."""
        latest = np.exp(np.clip(log_membership - self.keys[-1], -20, 20))
        return np.asarray(-np.expm1(-np.minimum(latest, self.horizon)))


def solve(
    view: PoolView,
    open_rows: RowSet,
    context: Context,
    weighted: Weighted,
    *,
    alpha: float,
    gamma: float | None,
    sampled: bool,
    count: int,
    seed: int,
    check_cancelled: CancelCheck,
) -> Membership:
    """With no `gamma`, takes the display paper's."""
    clusters = len(context.centroids)
    if not count or not len(open_rows):
        return Membership(np.zeros(clusters), gamma or 1.0, NO_ROWS, NO_ROWS, np.empty(0))
    attributes = {name for scorer, _ in weighted for name in scorer.term.attributes()}
    jobs = view.jobs(open_rows, attributes)
    least_cost = -math.inf
    if sampled and gamma and len(open_rows) >= _LEAST_TO_SKIP * count:
        weighted = [(scorer.with_ceiling(context), weight) for scorer, weight in weighted]
        least_cost = -sum(weight * scorer.highest for scorer, weight in weighted)
    stop = math.inf
    if gamma and least_cost > -math.inf:
        log_z = _sampled_sums(context, weighted, gamma) + math.log(len(open_rows))
        highest = _honoured(log_z, least_cost, alpha, gamma, len(open_rows))
        stop, resolved = _horizon(highest, count), _SAMPLE_RESOLVES * count / len(open_rows)
        if resolved < _LAST_HORIZON / 10:  # cheap to try before the whole pool
            stop = min(stop, resolved)
    wave = Wave(seed, 0, 0.0, stop)
    scored: list[Held[Costs]] = []
    log_sums, share = np.full(clusters, -np.inf), 0.0
    while True:
        work = partial(wave_costs, weighted, context.for_shards(), wave)
        scored.append(held := view.executor.hold(work, jobs, check_cancelled))
        if gamma is None:
            moments = np.sum(held.map(partial(_moments, clusters)), axis=0)
            gamma = solver.numerator_norm(moments, alpha)
        if wave.stop == math.inf:  # exact sums, in place of the samples'
            log_sums, share = np.full(clusters, -np.inf), 0.0
        log_sums = np.logaddexp.reduce([log_sums, *held.map(partial(_sums, clusters, gamma))])
        share += wave.share
        log_z = log_sums - math.log(share)
        offsets = solver.cluster_offsets(log_z, alpha, gamma)
        best = _best(scored, offsets, gamma, sampled, count)
        if wave.stop == math.inf:
            return best
        highest = _honoured(log_z, least_cost, alpha, gamma, len(open_rows))
        enough = wave.stop  # a horizon, going by the last key so far
        if len(best.keys) == count:
            enough = math.exp(min(highest - best.keys[-1], 0))
            if enough <= wave.stop:
                return replace(best, horizon=wave.stop)
        wave = Wave(seed, wave.number + 1, wave.stop, _horizon(highest, count, enough))


def _sampled_sums(context: Context, weighted: Weighted, gamma: float) -> Floats:
    """log Z_k for each item of the pool, as its sample has them. They only size the first wave."""
    count = min(len(context.sample), SAMPLE, rows_per_call(context))
    sample, cost = context.sample[:count], np.zeros(count, "f4")
    for scorer, weight in weighted:
        score = partial(scorer, sample, context)
        key = "sample", count, *scorer.key(context)
        cost -= weight * (context.pool_memo(key, score) if scorer.term.static else score())
    sums = solver.log_cluster_sums(cost, sample.cluster, len(context.centroids), gamma)
    return sums - math.log(count)


def _honoured(log_z: Floats, least_cost: float, alpha: float, gamma: float, items: int) -> float:
    """The log membership up to which an item has its full chance. Any above it count as at it."""
    highest = solver.highest_log_membership(log_z, least_cost, alpha, gamma)
    return min(highest, max(highest - math.log(_MOST_EVENED), math.log(_ALWAYS_HONOURED / items)))


def _horizon(highest: float, count: int, least: float = 0.0) -> float:
    """Where a wave ends. The memberships add up to 1, so the last key is near -log(count)."""
    horizon = _SPARE * max(count * math.exp(min(highest, 0)), least)
    return horizon if horizon < _LAST_HORIZON else math.inf


def _best(
    scored: Sequence[Held[Costs]], offsets: Floats, gamma: float, sampled: bool, count: int
) -> Membership:
    keys_of = partial(_best_keys, offsets, gamma, sampled, count)
    found = [best for held in scored for best in held.map(keys_of)]
    rows, cells, keys = (np.concatenate(parts) for parts in zip(*found, strict=True))
    best = largest(keys, count * len(scored))  # an item can come once in each wave
    best = best[np.sort(np.unique(rows[best], return_index=True)[1])[:count]]
    return Membership(offsets, gamma, rows[best].astype(np.int64), cells[best], keys[best])


def _moments(clusters: int, costs: Costs) -> Floats:
    return solver.cost_moments(costs.cost, costs.cluster, clusters)


def _sums(clusters: int, gamma: float, costs: Costs) -> Floats:
    return solver.log_cluster_sums(costs.cost, costs.cluster, clusters, gamma)


def _best_keys(
    offsets: Floats, gamma: float, sampled: bool, count: int, costs: Costs
) -> tuple[Ints, Ints, Floats]:
    keys = solver.log_membership(costs.cost, costs.cluster, offsets, gamma)
    if sampled:  # the largest keys under Gumbel noise are a sample without replacement
        keys -= np.log(costs.time + 1e-30)
    else:
        keys += np.multiply(costs.time, _TIE_BREAK, dtype="f8")
    best = largest(keys, count)
    return costs.rows[best], costs.cell[best], keys[best]
