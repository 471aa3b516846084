"""Scores the items whose noise lies in one band.

An item's key is its log membership plus Gumbel noise, which is minus the log of an exponential
time. A wave holds the items whose time falls between two horizons. Waiting has no memory, so each
wave is drawn without regard to the others, and an item's time is the earliest that it is given.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Array, Floats, Ints, blocks, joined
from pickwise.pool.atlas import Block
from pickwise.pool.shards import Shard, ShardJob
from pickwise.terms import Context
from pickwise.terms.scoring import Scorer

Weighted = Sequence[tuple[Scorer, float]]
_BLOCK_NUMBERS = 2**20  # probabilities held at once
_GATHERED_NUMBERS = 2**22  # of the vectors that are copied together from several places
_HELD_TOGETHER = 2**17  # items whose costs are one result, and so yield one shortlist


@dataclass(frozen=True)
class Wave:
    seed: int
    number: int
    start: float
    stop: float

    @property
    def share(self) -> float:
        """Of the items, on average."""
        return -math.expm1(self.start - self.stop)

    def draw(self, first_row: int, count: int) -> tuple[Ints, Floats]:
        """The positions in a shard that fall in this wave, ascending, and their times."""
        rng = np.random.default_rng([self.seed, self.number, first_row])
        if self.stop == math.inf:
            return np.arange(count), self.start + rng.standard_exponential(count, "f4")
        positions = np.sort(
            rng.choice(count, rng.binomial(count, self.share), False, shuffle=False)
        )
        return positions, self.start - np.log1p(-self.share * rng.random(len(positions), "f4"))


@dataclass(frozen=True)
class Costs:
    """Of some open items."""

    rows: Ints
    cell: Ints
    cluster: Ints
    cost: Floats
    time: Floats

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class _Unscored:
    """Some of one shard's items. Those that are only there to spare a copy have no time."""

    block: Block
    static_cost: Floats
    time: Floats
    attributes: Mapping[str, Array]

    def __len__(self) -> int:
        return len(self.time)


def wave_costs(
    weighted: Weighted, context: Context, wave: Wave, jobs: Iterable[ShardJob]
) -> Iterator[Costs]:
    """A wave takes few items from each shard, so the terms see those of several together."""
    static = [pair for pair in weighted if pair[0].term.static]
    changing = [pair for pair in weighted if not pair[0].term.static]
    most = min(rows_per_call(context), _GATHERED_NUMBERS // context.centroids.shape[1])
    unscored = (part for job in jobs for part in _in_wave(static, context, wave, job, most))
    scored = (_scored(changing, context, parts) for parts in _batches(unscored, most))
    return map(joined, _batches(scored, _HELD_TOGETHER))


def _batches[Part: Sized](parts: Iterable[Part], most: int) -> Iterator[list[Part]]:
    """Runs of parts that have up to `most` items together. A larger part stands alone."""
    batch: list[Part] = []
    size = 0
    for part in parts:
        if batch and size + len(part) > most:
            yield batch
            batch, size = [], 0
        batch.append(part)
        size += len(part)
    if batch:
        yield batch


def rows_per_call(context: Context) -> int:
    return _BLOCK_NUMBERS // max(len(context.classes), 1)


def _in_wave(
    static: Weighted, context: Context, wave: Wave, job: ShardJob, most_gathered: int
) -> Iterator[_Unscored]:
    shard = job.load()
    positions, times = wave.draw(job.start, job.size)
    is_open = job.open.flags() if wave.stop == math.inf else job.open.has(positions)
    scores = [(_static_scores(scorer, context, shard, job), weight) for scorer, weight in static]

    def unscored(which: slice | Ints, time: Floats) -> _Unscored:
        cost = np.zeros(len(time), "f4")
        for logs, weight in scores:
            cost -= weight * logs[which]
        attributes = {name: values[which] for name, values in job.attributes.items()}
        return _Unscored(shard.block[which], cost, time, attributes)

    if wave.stop == math.inf and np.count_nonzero(is_open) > len(is_open) / 2:
        times[~is_open] = np.nan
        for part in blocks(len(times), rows_per_call(context)):
            yield unscored(part, times[part])
        return
    positions, times = positions[is_open], times[is_open]
    for part in blocks(len(times), most_gathered):
        yield unscored(positions[part], times[part])


def _static_scores(scorer: Scorer, context: Context, shard: Shard, job: ShardJob) -> Floats:
    if (key := scorer.key(context)) not in shard.memos:
        whole = context.items(
            shard.block,
            lambda name, rows: job.attributes[name][shard.block.rows.searchsorted(rows)],
        )
        parts = blocks(len(whole), rows_per_call(context))
        shard.memos[key] = np.concatenate([scorer(whole[part], context) for part in parts])
    scores: Floats = shard.memos[key]
    return scores


def _scored(changing: Weighted, context: Context, parts: Sequence[_Unscored]) -> Costs:
    block = Block.joined([part.block for part in parts])

    def attribute(name: str, rows: Ints) -> Array:
        values = np.concatenate([part.attributes[name] for part in parts])
        return np.asarray(values[block.rows.searchsorted(rows)])

    items = context.items(block, attribute)
    cost = np.concatenate([part.static_cost for part in parts])
    for scorer, weight in changing:
        cost -= weight * scorer(items, context)
    time = np.concatenate([part.time for part in parts])
    timed = ~np.isnan(time)
    columns: list[Array] = [block.rows, block.cell, items.cluster, cost, time]
    return Costs(*(column[timed] for column in columns))
