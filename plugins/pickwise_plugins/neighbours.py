import numpy as np

from pickwise.terms import Floats, Ints, Items


def nearest(items: Items, points: Floats, count: int) -> tuple[Floats, Ints]:
    """The squared distances to each item's nearest points in ascending order, and those points."""
    gaps, near = [], []
    for start in range(0, len(items), 512):
        distances = items[start : start + 512].squared_distances(points)
        near.append(np.argpartition(distances, count - 1, axis=1)[:, :count].copy())
        gaps.append(np.sort(np.take_along_axis(distances, near[-1], axis=1)))
    return np.vstack(gaps), np.vstack(near)
