"""Stand-ins for the head and the platform in the tasks other than `class`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pickwise.arrays import Floats, Ints, squared_distances
from pickwise.pool.atlas import Block
from pickwise.pool.view import PoolView
from pickwise.terms.context import Context, Labelled
from pickwise.terms.items import Beliefs, Regions

type RegionsByRow = Mapping[int, Sequence[tuple[str, float]]]


@dataclass(frozen=True)
class GivenSignals:
    classes: Sequence[str]
    regions_by_row: RegionsByRow
    scores_by_row: Mapping[int, float]

    @property
    def has_regions(self) -> bool:
        return bool(self.regions_by_row)

    @property
    def has_scores(self) -> bool:
        return bool(self.scores_by_row)

    @property
    def usual_scores(self) -> Floats:
        return np.array(sorted(self.scores_by_row.values()), "f8")

    def scores(self, rows: Ints) -> Floats:
        return np.array([self.scores_by_row.get(row, np.nan) for row in rows.tolist()])

    def regions(self, rows: Ints) -> Regions:
        found = [
            (item, self.classes.index(name), confidence)
            for item, row in enumerate(rows.tolist())
            for name, confidence in self.regions_by_row.get(row, ())
        ]
        items, classes, confidences = np.reshape(found, (-1, 3)).T
        sent = np.isin(rows, list(self.regions_by_row))
        return Regions(items.astype(int), classes.astype(int), confidences.astype("f4"), sent)


@dataclass(frozen=True)
class _NearbyLabels:
    """Predicts the mean of the labels, the nearer ones weighing more."""

    vectors: Floats
    targets: Floats
    are_numbers: bool

    def beliefs(self, block: Block) -> Beliefs:
        distances = squared_distances(block.compact.vectors(), self.vectors)
        weights = np.exp(-4 * distances) + 1e-3
        means = weights @ self.targets / (weights.sum(axis=1, keepdims=True) + 1e-3)
        rejection = (1 - weights.max(axis=1, initial=0)).clip(0, 1)
        if not self.are_numbers:
            return Beliefs(means.astype("f4"), rejection)
        deviations = 0.1 + distances.min(axis=1, initial=1)
        return Beliefs(means[:, :0], rejection, values=means[:, 0], deviations=deviations)


def context_in_task(
    task: str,
    view: PoolView,
    labels: Mapping[int, Any],
    regions: RegionsByRow,
    scores: Mapping[int, float],
    predicts: bool = True,
    **options: Any,
) -> Context:
    rows, are_numbers = np.array(list(labels), np.int64), task == "number"
    block, no_class, classes = view.read(rows), np.full(len(rows), -1), list[str]()
    if are_numbers:
        targets = np.array(list(labels.values()), "f8")[:, None]
        given: dict[str, Any] = {"values": targets[:, 0]}
    else:
        counts = [c if isinstance(c, Mapping) else dict.fromkeys(c, 1) for c in labels.values()]
        predicted = {name for found in regions.values() for name, _ in found}
        classes = sorted({name for label in counts for name in label} | predicted)
        table = np.array([[label.get(name, 0) for name in classes] for label in counts], int)
        table = table.reshape(len(rows), len(classes))
        targets, given = np.sign(table), {"counts": csr_array(table)}
    predictor = _NearbyLabels(block.compact.vectors(), targets, are_numbers)
    return Context(
        view,
        classes,
        Labelled(rows, no_class, no_class, np.full(len(rows), np.nan), **given),
        block,
        predictor if predicts and (classes or (are_numbers and len(rows) > 1)) else None,
        task=task,
        exclusive=False,
        signals=GivenSignals(classes, regions, scores),
        **options,
    )
