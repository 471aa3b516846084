"""Settles the votes in a task where the label of an item can blend several of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Array, Bools, Floats, Ints
from pickwise.tasks.consensus import Settled


@dataclass(frozen=True)
class Blend:
    """The first four have a value for each item."""

    labels: Sequence[str]
    agreement: Floats
    disputed: Bools
    dissent: Floats
    reliability: Floats  # by annotator


def settle_by_blending(
    item: Ints, votes: Array, rejects: Bools, annotators: int, blend: Callable[[Ints, Array], Blend]
) -> Settled:
    """First the votes decide whether to reject each item, the latest on a tie.

    `blend` then gets the votes of each kept item that has several labels, numbered from 0 again.
    """
    cast, against = np.bincount(item), np.bincount(item, rejects)
    by_time, winners = np.argsort(votes["order"]), np.empty(len(cast), int)
    winners[item[by_time]] = by_time
    disputed = 2 * against == cast
    is_rejected = np.where(disputed, rejects[winners], 2 * against > cast)
    is_final, voter = votes["final"], votes["annotator"]
    is_rejected[item[is_final]] = rejects[is_final]
    agreeing = by_time[(rejects == is_rejected[item])[by_time]]
    winners[item[agreeing]] = agreeing
    agreement = np.where(is_rejected, against, cast - against) / cast
    dissent = 1 - agreement
    is_shared = cast[item] > 1
    shared = np.bincount(voter[is_shared], minlength=annotators)
    in_step = voter[agreeing][is_shared[agreeing]]
    reliability = np.bincount(in_step, minlength=annotators) / np.maximum(shared, 1)
    is_blended = ~is_rejected & (cast - against > 1)
    chosen = is_blended[item] & ~rejects
    if not chosen.any():
        return Settled(winners, agreement, disputed, dissent, reliability, shared)
    found = blend((np.cumsum(is_blended) - 1)[item[chosen]], votes[chosen])
    agreement[is_blended] *= found.agreement
    disputed[is_blended] |= found.disputed
    dissent[is_blended] = np.maximum(dissent[is_blended], found.dissent)
    blended = dict(zip(np.flatnonzero(is_blended).tolist(), found.labels, strict=True))
    is_rated = np.bincount(votes["annotator"][chosen], minlength=annotators) > 0
    reliability[is_rated] *= found.reliability[is_rated]
    return Settled(winners, agreement, disputed, dissent, reliability, shared, blended)


def ranges(group: Ints, values: Floats) -> Floats:
    """From the lowest value of each group to its highest."""
    low, high = np.full(group.max() + 1, np.inf), np.full(group.max() + 1, -np.inf)
    np.minimum.at(low, group, values.astype(float))
    np.maximum.at(high, group, values.astype(float))
    return np.asarray(high - low)


def medians(group: Ints, values: Floats) -> Floats:
    """Of each group. They are numbered from 0, and none is empty."""
    ordered, sizes = values[np.lexsort((values, group))], np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    return np.asarray((ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2)
