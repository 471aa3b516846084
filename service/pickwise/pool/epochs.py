"""When a pool's geometry is measured anew, and how."""

from collections.abc import Callable

import numpy as np

from pickwise.arrays import Floats, Ints, pack, squared_distances
from pickwise.pool.atlas import Atlas
from pickwise.pool.clustering import kmeans, nearest_among
from pickwise.pool.geometry import Geometry
from pickwise.store.events.pool_pb2 import EpochStarted

EXACT_ITEMS = 8192  # a pool up to this size is held in float32, and each item is its own cell
CELLS = 1024
SAMPLE = 4096
_TRAINING_NUMBERS = 2**23
_SMALL_POOL_CHURN = 0.05
_STRANGERS = 0.02  # the share of a pool that may lie outside what the epoch saw


def measure_epoch(
    kind: str, dim: int, rows: Ints, read: Callable[[Ints], Floats], seed: int, exact_items: int
) -> EpochStarted:
    event, exact = EpochStarted(seed=seed), len(rows) <= exact_items
    if not exact:
        most = int(np.clip(_TRAINING_NUMBERS // dim, 8 * CELLS, 32 * CELLS))
        rows = np.random.default_rng(seed).choice(rows, min(most, len(rows)), replace=False)
        event.sample_rows = pack(rows[:SAMPLE], "<i8")
    raw = read(rows)
    geometry = Geometry.measure(kind, raw)
    event.mean, event.scale = pack(geometry.mean, "<f4"), pack(geometry.scale, "<f4")
    if not exact:
        vectors = geometry.apply(raw)
        centroids = kmeans(vectors, min(CELLS, -(-len(rows) // 4)), seed, iterations=6)
        event.centroids = pack(centroids, "<f4")
        rows = rows[nearest_among(centroids, vectors, 1)[1][:, 0]]
    event.exemplar_rows = pack(rows, "<i8")
    return event


def outgrown(exact: bool, size_then: int, size_now: int, churn: int) -> bool:
    """`churn` counts the items added, replaced and removed during the epoch."""
    if exact:
        return churn > _SMALL_POOL_CHURN * size_then
    return churn >= size_then or size_now <= size_then / 2


def drifted(atlas: Atlas, size: int, arrived: Ints, read: Callable[[Ints], Floats]) -> bool:
    """Whether many of the items that arrived during the epoch are far from all its clusters."""
    if len(arrived) < _STRANGERS * size:
        return False

    def remoteness(vectors: Floats) -> Floats:
        return np.asarray(squared_distances(vectors, atlas.clusters().centroids).min(axis=1))

    usual = np.quantile(remoteness(atlas.sample.compact.vectors()), 0.95)
    probe = atlas.geometry.apply(read(arrived[:: -(-len(arrived) // 512)]))
    strange = np.mean(remoteness(probe) > usual) - 0.15  # beyond what chance gives
    return bool(strange * len(arrived) >= _STRANGERS * size)
