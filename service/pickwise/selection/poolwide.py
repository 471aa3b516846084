"""The pass over the whole pool: each shard's costs, then the best keys under the membership."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pickwise.arrays import Array, Bools, Floats, Ints, blocks, largest
from pickwise.pool.shards import ShardJob
from pickwise.pool.view import PoolView
from pickwise.selection import solver
from pickwise.terms import Context, Items
from pickwise.terms.scoring import Scorer
from pickwise.threads import Checkpoint

_BLOCK_NUMBERS = 2**20  # probabilities held at once
_TIE_BREAK = 1e-12


@dataclass(frozen=True)
class Costs:
    """Of one shard's open items."""

    start: int
    rows: Ints
    cost: Floats
    cluster: Ints


@dataclass(frozen=True)
class Membership:
    """The solver's answer, and the items with the largest keys, best first."""

    offsets: Floats
    gamma: float
    rows: Ints
    keys: Floats  # log membership plus noise

    def of(self, cost: Floats, cluster: Ints) -> Floats:
        return solver.log_membership(cost, cluster, self.offsets, self.gamma)


def shard_costs(weighted: Sequence[tuple[Scorer, float]], context: Context, job: ShardJob) -> Costs:
    shard = job.load()

    def attribute(name: str, rows: Ints) -> Array:
        return job.attributes[name][rows - job.start]

    whole = context.items(shard.block, attribute)
    parts = list(blocks(len(whole), _BLOCK_NUMBERS // max(len(context.classes), 1)))
    cost = np.zeros(len(whole), "f4")
    changing = []
    for scorer, weight in weighted:
        if not scorer.term.static:
            changing.append((scorer, weight))
            continue
        if (key := scorer.key(context)) not in shard.memos:
            shard.memos[key] = np.concatenate([scorer(whole[part], context) for part in parts])
        cost -= weight * shard.memos[key]
    for part in parts:
        items: Items = whole[part]
        for scorer, weight in changing:
            cost[part] -= weight * scorer(items, context)
    is_open = job.open
    return Costs(job.start, shard.block.rows[is_open], cost[is_open], whole.cluster[is_open])


def _moments(clusters: int, costs: Costs) -> Floats:
    return solver.cost_moments(costs.cost, costs.cluster, clusters)


def _sums(clusters: int, gamma: float, costs: Costs) -> Floats:
    return solver.log_cluster_sums(costs.cost, costs.cluster, clusters, gamma)


def _best_keys(
    offsets: Floats, gamma: float, sampled: bool, count: int, seed: int, costs: Costs
) -> tuple[Ints, Floats]:
    keys = solver.log_membership(costs.cost, costs.cluster, offsets, gamma)
    noise = np.random.default_rng([seed, costs.start]).random(len(keys), "f4")
    if sampled:  # the largest keys under Gumbel noise are a sample without replacement
        noise += 1e-30
        keys -= np.log(np.negative(np.log(noise, out=noise), out=noise), out=noise)
    else:
        keys += np.multiply(noise, _TIE_BREAK, dtype="f8")
    best = largest(keys, count)
    return costs.rows[best], keys[best]


def solve(
    view: PoolView,
    is_open: Bools,
    context: Context,
    weighted: Sequence[tuple[Scorer, float]],
    *,
    alpha: float,
    gamma: float | None,
    sampled: bool,
    count: int,
    seed: int,
    checkpoint: Checkpoint,
) -> Membership:
    """With no `gamma`, takes the display paper's."""
    clusters = len(context.centroids)
    jobs = view.jobs(is_open, {name for scorer, _ in weighted for name in scorer.term.attributes()})
    if not jobs:
        return Membership(np.zeros(clusters), gamma or 1.0, np.empty(0, int), np.empty(0))
    held = view.executor.hold(
        partial(shard_costs, weighted, context.for_shards()), jobs, checkpoint
    )
    if gamma is None:
        gamma = solver.numerator_norm(np.sum(held.map(partial(_moments, clusters)), axis=0), alpha)
    offsets = solver.cluster_offsets(
        np.array(held.map(partial(_sums, clusters, gamma))), alpha, gamma
    )
    found = held.map(partial(_best_keys, offsets, gamma, sampled, count, seed))
    rows, keys = (np.concatenate(parts) for parts in zip(*found, strict=True))
    best = largest(keys, count)
    return Membership(offsets, gamma, rows[best].astype(np.int64), keys[best])
