"""Brings a caller's vectors into the pool's space, to find the items near them.

A model such as CLIP puts images in one narrow cone and texts in another. Less the images' mean,
every text points much the same way, and finds the same odd images. So a vector from outside the
pool's cone loses only its own part along that mean.
"""

import numpy as np

from pickwise.arrays import Floats, row_blocks, unit
from pickwise.pool.geometry import EMBEDDING
from pickwise.pool.view import PoolView

_CONE = 0.5  # the usual cosine between an item and the mean, from which the items form a cone
_MARGIN = 0.05  # below the cosine of every sampled item


def place_queries(view: PoolView, raw: Floats) -> Floats:
    geometry = view.atlas.geometry
    placed, length = geometry.apply(raw), np.linalg.norm(geometry.mean.astype("f8"))
    usual = length / geometry.usual_length
    if geometry.kind != EMBEDDING or usual < _CONE:
        return placed
    axis, directions = unit(geometry.mean), unit(raw)
    cosines = directions @ axis
    outside = (np.abs(cosines) < usual / 2) & raw.any(axis=1)
    if outside.any():  # the pool may have items of its own out there
        outside &= cosines < view.atlas.memo("cone", lambda: _least_cosine(view, axis)) - _MARGIN
        placed[outside] = unit(directions[outside] - np.outer(cosines[outside], axis))
    return placed


def _least_cosine(view: PoolView, axis: Floats) -> float:
    """A vector of zeros, which stands for an item that could not be embedded, has none."""
    rows, least = view.atlas.sample.rows, 1.0
    for part in row_blocks(len(rows), len(axis)):
        items = view.directory.locate(rows[part]).read()
        least = float(np.min(unit(items) @ axis, initial=least, where=items.any(axis=1)))
    return least
