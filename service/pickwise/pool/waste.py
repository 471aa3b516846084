"""When a pool has gathered enough waste to be compacted, and which of its files then go."""

import numpy as np

from pickwise.arrays import Ints, are_in
from pickwise.pool.state import PoolState

_WASTE_SHARE = 0.25  # of the bytes that the pool needs
_LEAST_WASTE = 256 << 10
_GRACE_SHARE = 0.1  # of the pool's size; so many of the items that were removed last are kept
_LEAST_GRACE = 100
_OVERHEAD = 40  # bytes on disk for an item's id and place
_FEWEST_EVENTS = 64
_ITEMS_PER_EVENT = 512  # which take as long to load
_HOLES_SHARE = 0.1  # of a segment, from which it is worth rewriting
_SMALL_SEGMENT = 1 << 20
_MOST_SMALL_SEGMENTS = 16


def is_due(state: PoolState) -> bool:
    """Whether a checkpoint is."""
    is_long = len(state.recent) > max(_FEWEST_EVENTS, len(state.row_of) // _ITEMS_PER_EVENT)
    is_inline = bool(state.recent) and state.recent[0] is None  # an older release began the log
    return is_long or is_inline or is_wasteful(state)


def is_wasteful(state: PoolState) -> bool:
    needed, each = state.size + state.counts.spared, _item_bytes(state)
    replaced = 4 * state.dim * len(state.directory.replaced.values)
    waste = each * (len(state.row_of) - needed) + replaced + state.outdated_bytes
    return waste > max(_WASTE_SHARE * each * needed, _LEAST_WASTE)


def grace(state: PoolState) -> int:
    """How many removed items are kept though nothing needs them, in case they are asked for."""
    least = max(_LEAST_GRACE, _LEAST_WASTE / 2 / _item_bytes(state))
    return int(max(_GRACE_SHARE * state.size, least))


def _item_bytes(state: PoolState) -> float:
    return 4 * state.dim + _OVERHEAD + state.attributes.nbytes / max(len(state.row_of), 1)


def removed_rows(state: PoolState) -> Ints:
    """Those that have gone unused the longest come first."""
    rows = state.directory.rows.values
    rows = rows[~state.alive.values[rows] & state.holds(rows)]
    return rows[np.argsort(state.directory.take("changed", rows), kind="stable")]


def segments_to_rewrite(state: PoolState, dropped: Ints) -> Ints:
    """Each that has any vector, even a replaced one, of the dropped rows, and others that waste."""
    directory = state.directory
    current, replaced = directory.records.values["segment"], directory.replaced.values
    numbers = np.array(sorted(directory.names), np.int64)
    used, holes = (
        np.bincount(numbers.searchsorted(segments), minlength=len(numbers))
        for segments in (current, replaced["segment"])
    )
    is_chosen = are_in(numbers, directory.take("segment", dropped))
    is_chosen |= are_in(numbers, replaced["segment"][are_in(replaced["row"], dropped)])
    is_chosen |= holes > _HOLES_SHARE * used if is_wasteful(state) else used == 0
    is_small = 4 * state.dim * used < _SMALL_SEGMENT
    # Their shards must then be built again, so a few among many large ones are left.
    small = int(np.count_nonzero(is_small))
    if small > max(_MOST_SMALL_SEGMENTS, len(numbers) - small):
        is_chosen |= is_small
    return np.compress(is_chosen, numbers)
