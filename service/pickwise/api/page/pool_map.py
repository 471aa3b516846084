"""A pool in two dimensions. t-SNE lays out some landmarks, and items are placed among those."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from pickwise.api.page.colouring import EMPTY_GROUP, REJECTED_GROUP, group_labels
from pickwise.api.page.label_text import REJECTED, label_text
from pickwise.arrays import Floats, Ints, groups
from pickwise.campaign.campaign import Campaign
from pickwise.pool.atlas import Atlas, Block
from pickwise.pool.clustering import nearest_among

LANDMARKS = 1024
MOST_LABELLED = 1500
MOST_DISPLAYED = 500
_LEAST_FOR_TSNE = 50
_COMPONENTS = 30
_NEIGHBOURS = 6
_REACH = 0.04  # of the map's size: landmarks farther than this from the nearest one count little


@dataclass(frozen=True)
class Placed:
    ids: list[str]
    xy: Floats
    labels: Sequence[str] = ()


@dataclass(frozen=True)
class PoolMap:
    sample: Floats
    labelled: dict[str, Placed]  # by class, or by range from the lowest up
    empty: Placed  # whose labels name no class
    rejected: Placed
    displayed: Placed
    is_whole: bool


@dataclass(frozen=True)
class Layout:
    landmarks: Floats
    xy: Floats

    @classmethod
    def of(cls, atlas: Atlas) -> Layout:
        chosen = np.random.default_rng(atlas.seed).permutation(len(atlas.centres))[:LANDMARKS]
        landmarks = np.unique(atlas.centres[chosen], axis=0)
        xy = _flatten(landmarks)
        return cls(landmarks, xy / (np.ptp(xy) or 1))

    def place(self, block: Block) -> Floats:
        """A plain mean of the nearest landmarks would strand items between two islands."""
        gaps, near = nearest_among(block.compact.vectors(), self.landmarks, _NEIGHBOURS)
        places, gaps = self.xy[near], np.maximum(gaps, 1e-12)
        apart = np.square(places - places[:, :1]).sum(axis=2) / _REACH**2
        weights = np.square(gaps[:, :1] / gaps / (1 + apart))
        return np.asarray(np.einsum("in,ind->id", weights, places) / weights.sum(axis=1)[:, None])


def map_pool(campaign: Campaign) -> PoolMap | None:
    """None while the pool is empty."""
    labels, slots = campaign.consensus(), campaign.state.last_display.slots
    pool = campaign.pool()
    view = pool.view()
    if view is None or not view.alive.any():
        return None
    atlas = view.atlas
    layout = atlas.memo("map", lambda: Layout.of(atlas))
    sample = atlas.memo("mapped sample", lambda: layout.place(atlas.sample))

    def placed(rows: Ints) -> Placed:
        return Placed(pool.ids(rows), layout.place(view.read(rows)) if len(rows) else sample[:0])

    labels = labels.only(view.alive[labels.rows])
    grouping = group_labels(campaign.task, labels)
    drawn = _evenly_by_group(grouping.groups, MOST_LABELLED)
    marks = placed(labels.rows[drawn])
    texts = [
        REJECTED if text is None else label_text(campaign.task.decode(text))
        for text in labels.labels(drawn)
    ]
    displayed = np.array([slot.row for slot in slots if view.alive[slot.row]], np.int64)
    sampled = view.alive[atlas.sample.rows]
    by_group = {
        group: Placed([marks.ids[m] for m in at], marks.xy[at], [texts[m] for m in at])
        for group, at in groups(grouping.groups[drawn])
    }
    return PoolMap(
        sample[sampled],
        {name: by_group[group] for group, name in enumerate(grouping.names) if group in by_group},
        by_group.get(EMPTY_GROUP, placed(displayed[:0])),
        by_group.get(REJECTED_GROUP, placed(displayed[:0])),
        placed(displayed[:MOST_DISPLAYED]),
        is_whole=bool(sampled.sum() == view.alive.sum())
        and len(drawn) == len(labels)
        and len(displayed) <= MOST_DISPLAYED,
    )


def _evenly_by_group(group: Ints, most: int) -> Ints:
    """The latest labels of each group in turn, so that a rare class is never crowded out."""
    age = np.empty(len(group), int)
    for _, members in groups(group):
        age[members] = np.arange(len(members))[::-1]
    return np.argsort(age, kind="stable")[:most]


def _flatten(vectors: Floats) -> Floats:
    from sklearn.manifold import TSNE  # a second to import, which most servers never need

    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    components = np.pad((left * sizes)[:, :_COMPONENTS], [(0, 0), (0, 1)]) / (sizes[0] or 1)
    if len(vectors) < _LEAST_FOR_TSNE or vectors.shape[1] <= 2:
        return np.asarray(components[:, :2])
    tsne = TSNE(perplexity=min(30, len(vectors) / 5), max_iter=400, angle=0.7, random_state=0)
    with threadpool_limits(1, "openmp"):
        return np.asarray(tsne.fit_transform(components))
