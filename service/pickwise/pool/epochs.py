"""When a pool's geometry is measured anew, and how."""

from collections.abc import Callable

import numpy as np

from pickwise.arrays import Floats, Ints, pack, row_blocks, squared_distances
from pickwise.pool.atlas import Atlas
from pickwise.pool.clustering import group_sums, squared_gaps
from pickwise.pool.compact import Compact, Nearest
from pickwise.pool.geometry import Geometry
from pickwise.store.events.pool_pb2 import EpochStarted
from pickwise.threads import parallel

EXACT_ITEMS = 8192  # a pool up to this size is held in float32, and each item is its own cell
CELLS = 1024
SAMPLE = 4096
_WIDE = 4096  # dimensions; beyond them, those three numbers shrink in proportion
_CELL_ROUNDS = 6
_FEWEST_IN_CELL = 3
_TRAINING_NUMBERS = 2**23
_ANY_EPOCH_BYTES = 16 << 20
_SMALL_POOL_CHURN = 0.05
_DRIFT_SHARE = 0.02  # the share of a pool that may lie outside what the epoch saw
_SHRUNK = 0.25  # of a column's spread


def measure_epoch(
    kind: str, dim: int, rows: Ints, read: Callable[[Ints], Floats], seed: int, exact_items: int
) -> EpochStarted:
    event, exact = EpochStarted(seed=seed), len(rows) <= _fewer_if_wide(exact_items, dim)
    if not exact:
        most = min(_training_rows(dim), len(rows))
        rows = np.random.default_rng(seed).choice(rows, most, replace=False)
        event.sample_rows = pack(rows[: _fewer_if_wide(SAMPLE, dim)], "<i8")
    vectors, event.measured_rows = read(rows), pack(rows, "<i8")
    geometry = Geometry.measure(kind, vectors)
    for name, array in geometry.arrays.items():
        setattr(event, name, pack(array, "<f4"))
    if not exact:
        centroids, exemplars = _cells(geometry.apply_in_place(vectors))
        event.centroids, rows = pack(centroids, "<f4"), rows[exemplars]
    event.exemplar_rows = pack(rows, "<i8")
    return event


def _fewer_if_wide(count: int, dim: int) -> int:
    """So many vectors, or fewer very wide ones, which then take no more memory."""
    return count * _WIDE // max(dim, _WIDE)


def _training_rows(dim: int) -> int:
    return int(np.clip(_TRAINING_NUMBERS // dim, 8 * _fewer_if_wide(CELLS, dim), 32 * CELLS))


def _cells(vectors: Floats) -> tuple[Floats, Ints]:
    """Centroids by k-means, and the vector nearest to each."""
    dim = vectors.shape[1]
    spans = list(row_blocks(len(vectors), dim))
    parts = [Compact.of(vectors[span], exact=False) for span in spans]
    count = min(_fewer_if_wide(CELLS, dim), -(-len(vectors) // 6))
    centroids = vectors[:count]  # the vectors are in random order
    for _ in range(_CELL_ROUNDS):
        cell = np.concatenate(parallel(Nearest(centroids), parts))
        sizes = np.bincount(cell)
        sums = group_sums(vectors, cell, np.ones(len(cell), "f4"), len(sizes))
        filled = np.flatnonzero(sizes)
        centroids = sums[filled] / sizes[filled, None].astype("f4")
    # A stray with a cell to itself would seem to lie in a dense place.
    kept = sizes[filled] >= min(_FEWEST_IN_CELL, int(sizes.max()))
    cell = np.searchsorted(filled, cell)
    by_gap = np.argsort(squared_gaps(vectors, centroids, cell))
    return centroids[kept], by_gap[np.unique(cell[by_gap], return_index=True)[1]][kept]


def outgrown(epoch: EpochStarted, size: int, churn: int) -> bool:
    """`churn` counts the items added, replaced and removed during the epoch."""
    if not epoch.centroids:
        return churn > _SMALL_POOL_CHURN * epoch.size
    return churn >= epoch.size or size <= epoch.size / 2


def drifted(atlas: Atlas, size: int, arrived: Ints, read: Callable[[Ints], Floats]) -> bool:
    """Whether many of the items that arrived during the epoch are far from all its clusters."""
    if len(arrived) < _DRIFT_SHARE * size:
        return False

    def remoteness(vectors: Floats) -> Floats:
        return np.asarray(squared_distances(vectors, atlas.clusters().centroids).min(axis=1))

    usual = np.quantile(remoteness(atlas.sample.compact.vectors()), 0.95)
    probe = atlas.geometry.apply(read(arrived[:: -(-len(arrived) // 512)]))
    remote_share = np.mean(remoteness(probe) > usual) - 0.15  # beyond what chance gives
    return bool(remote_share * len(arrived) >= _DRIFT_SHARE * size)


def shrunk(atlas: Atlas, changed: int, left: Ints, read: Callable[[Ints], Floats]) -> bool:
    """Whether the items that set a column's scale are gone, so that the rest hardly differ.

    `changed` items of the atlas's sample have been removed or replaced, and `left` are in the pool.
    """

    def compare() -> bool:
        then = atlas.sample.compact.vectors().std(axis=0)
        raw = read(left)
        varies = np.ptp(raw, axis=0) > 0
        return bool((varies & (atlas.geometry.apply(raw).std(axis=0) < _SHRUNK * then)).any())

    step = int(changed / len(atlas.arrays["sample_rows"]) / _DRIFT_SHARE)
    return bool(step and len(left)) and atlas.memo(("shrunk", step), compare)


def measuring_bytes(items: int, dim: int, exact_items: int = EXACT_ITEMS) -> int:
    """The most memory that it takes to start an epoch and to build its atlas."""
    if items <= _fewer_if_wide(exact_items, dim):  # the cells, and two means of their neighbours
        return _ANY_EPOCH_BYTES + items * (13 * dim + 2000)
    return _ANY_EPOCH_BYTES + 16 * items + 9 * dim * min(items, _training_rows(dim))
