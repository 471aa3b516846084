"""Brings class vectors into the pool's space, where each lies as an item of its class would.

A name is embedded apart from the items: a little apart from texts, and far from images. So each
vector is shifted over that gap, and then drawn toward the items nearest to it.
"""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Floats, Ints, read_only, row_blocks, squared_norms, unit
from pickwise.pool.atlas import Atlas
from pickwise.pool.cache import CACHE
from pickwise.pool.clustering import nearest_among
from pickwise.pool.geometry import FEATURES
from pickwise.pool.view import PoolView
from pickwise.tasks.class_vectors import ClassVectors
from pickwise.tasks.training import Training

_NEIGHBOURS = 10
_PULL = 1.5  # of their mean, beside the vector's own 1
_MOST_SEARCHED = 256  # for more vectors, the pool's sample stands for the pool
_USUAL_COSINE = 0.8  # between a real example and the mean of the items nearest to it
_MOST_DISAGREEMENT = 0.3  # from this share of the items on, the cosine alone decides
_USUAL_ITEMS = 512
_USUAL_LENGTHS = 1.5  # a ratio beyond this means that only one side was normalised


@dataclass(frozen=True)
class Placed:
    source: ClassVectors
    atlas: Atlas
    vectors: Floats  # a row for each of the source's, through the geometry
    sureness: float  # from 0 to 1: that they lie among their classes, judged without labels

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes


def placed_class_vectors(training: Training) -> Placed:
    """The campaign must have some."""
    source, view = training.class_vectors, training.view

    def renew(old: Placed | None) -> Placed:
        if old is not None and old.source is source and old.atlas is view.atlas:
            return old
        vectors, sureness = _place(source, view)
        return Placed(source, view.atlas, read_only(vectors), sureness)

    return CACHE.update((training.campaign, "placed class vectors"), renew)


def _place(source: ClassVectors, view: PoolView) -> tuple[Floats, float]:
    geometry = view.atlas.geometry
    if geometry.kind == FEATURES:  # a table has no text tower, so these are rows like any other
        return geometry.apply(source.raw), 1.0
    mean, raw = geometry.mean.astype("f8"), source.raw.astype("f8")
    ratio = np.median(np.sqrt(squared_norms(raw))) / geometry.usual_length
    if ratio and max(ratio, 1 / ratio) > _USUAL_LENGTHS:
        raw /= ratio
    centred = unit(raw - mean)
    # The gap is the part of the vectors' mean that their nearest items do not share. Real examples
    # have little. With one class the shift only shortens the vector, which changes nothing.
    shares = 1 / np.bincount(source.owner)[source.owner] / len(source.classes)
    offset, reached = shares @ centred, shares @ _nearby(centred, view)
    gap = np.clip(1 - reached @ offset / max(offset @ offset, 1e-12), 0, 0.99)
    shifted = unit(centred - gap * offset)
    around = _nearby(shifted, view)
    return unit(shifted + _PULL * around), _sureness(shifted, unit(around), source.owner, view)


def _sureness(vectors: Floats, around: Floats, owner: Ints, view: PoolView) -> float:
    """Low if the vectors are unlike the items around them, and those divide the pool otherwise."""
    items = view.atlas.usual_items(_USUAL_ITEMS).compact.vectors()
    own, theirs = (owner[(items @ side.T).argmax(axis=1)] for side in (vectors, around))
    likeness = np.clip(np.einsum("ij,ij->i", vectors, around).mean() / _USUAL_COSINE, 0, 1)
    return float(likeness ** min(float(np.mean(own != theirs)) / _MOST_DISAGREEMENT, 1))


def _nearby(vectors: Floats, view: PoolView) -> Floats:
    """The mean of the items nearest to each vector. Far ones count less: a class may be tiny."""
    near: Ints
    if len(view.present) and len(vectors) <= _MOST_SEARCHED:
        found = view.search(vectors, _NEIGHBOURS)[1]
        rows, near = np.unique(found, return_inverse=True)
        items = view.read(rows).compact.vectors()
    else:
        items = view.atlas.sample.compact.vectors()
        near = nearest_among(vectors, items, _NEIGHBOURS)[1]

    def of_part(part: slice) -> Floats:
        around = items[near[part]]
        own = vectors[part]
        nearness = np.einsum("ikd,id->ik", around, own)
        weights = np.maximum(nearness, 1e-6) ** 2
        weights /= weights.sum(1, keepdims=True)
        means: Floats = np.einsum("ik,ikd->id", weights, around)
        return means

    parts = row_blocks(len(vectors), _NEIGHBOURS * vectors.shape[1])
    return np.vstack([of_part(part) for part in parts])
