"""The forms of the vectors that the classifier has a kernel on, and those kernels' support."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

from pickwise.arrays import Floats, Ints, looked_up, squared_norms, traceable
from pickwise.models.kernel_ridge import MOST_SUPPORT
from pickwise.pool.atlas import SMOOTHING_NEIGHBOURS, Atlas, Block
from pickwise.pool.clustering import nearest_among
from pickwise.pool.geometry import FEATURES
from pickwise.pool.portable import PortableBlock
from pickwise.threads import by_rows

_FEWEST_STEPS, _MOST_STEPS = 4, 16  # for each feature
_MOST_STEP_COLUMNS = 1024
_TIE = 2e-6  # in half a squared distance
_STEPS_WEIGHT = 3.0  # beside 1 for each of the other forms


class Form(Enum):
    PLAIN = auto()
    SMOOTHED = auto()  # toward the neighbours
    STEPS = auto()  # in which distance is the sum of the differences in each feature's rank

    @property
    def weight(self) -> float:
        return _STEPS_WEIGHT if self is Form.STEPS else 1.0

    def of_vectors(self, atlas: Atlas, vectors: Floats) -> Floats:
        """They have been through the geometry, and need not be in the pool."""
        if self is Form.STEPS:
            return atlas.memo("steps", lambda: _Steps.of(atlas.sample.compact.vectors()))(vectors)
        return _smoothed(atlas, vectors) if self is Form.SMOOTHED else vectors

    def of_block(self, block: Block) -> Floats:
        if self is Form.SMOOTHED:
            return block.smoothed()
        return self.of_vectors(block.atlas, block.compact.vectors())


def step_columns(features: int) -> int:
    """The width of a table's steps; 0 if it has too many features for them."""
    steps = min(_MOST_STEP_COLUMNS // features, _MOST_STEPS)
    return steps * features if steps >= _FEWEST_STEPS else 0


def forms_for(atlas: Atlas, rows: int) -> list[Form]:
    """The other forms stand in for labels. Where those are many they are not worth the time."""
    if rows > MOST_SUPPORT:
        return [Form.PLAIN]
    has_steps = atlas.geometry.kind == FEATURES and step_columns(atlas.centres.shape[1]) > 0
    return [Form.PLAIN, Form.SMOOTHED, *[Form.STEPS] * has_steps]


@dataclass(frozen=True)
class Support:
    """Labelled items, and then class vectors."""

    items: PortableBlock
    guides: Floats

    @property
    def atlas(self) -> Atlas:
        return self.items.block.atlas

    @property
    def nbytes(self) -> int:
        return self.items.block.compact.codes.nbytes + self.guides.nbytes

    def vectors(self, form: Form) -> Floats:
        items = form.of_block(self.items.block)
        if not len(self.guides):
            return items
        return np.vstack([items, form.of_vectors(self.atlas, self.guides)])


@traceable
def neighbours(vectors: Floats, centres: Floats, count: int) -> Ints:
    """What `settled_neighbours` gives, though sooner and perhaps in another order."""
    distances, near = nearest_among(vectors, centres, count + 1)
    if count < len(centres):
        tied = np.flatnonzero(distances[:, -1] - distances[:, -2] < 4 * _TIE)
        near[tied, :count] = settled_neighbours(vectors[tied], centres, count)
    return near[:, :count]


def settled_neighbours(vectors: Floats, centres: Floats, count: int) -> Ints:
    """The nearest centres. Of those that tie for the last places, the first are taken.

    In a table of categories many do, and rounding would choose anew on every runtime.
    """
    size, halves = len(centres), squared_norms(centres) / 2

    def of_rows(rows: Floats) -> Any:
        gaps = halves - rows @ centres.T
        gaps -= np.partition(gaps, count - 1, axis=1)[:, count - 1 : count]
        keys = np.sign(gaps) * (np.abs(gaps) > _TIE) * size + np.arange(size, dtype="f4")
        return np.argpartition(keys, count - 1, axis=1)[:, :count]

    return by_rows(of_rows, vectors).astype(np.int64)


def _smoothed(atlas: Atlas, vectors: Floats) -> Floats:
    """As the items themselves were smoothed."""
    centres, surroundings = atlas.centres, atlas.surroundings
    if atlas.exact:
        count = min(SMOOTHING_NEIGHBOURS, len(centres))
        near = neighbours(vectors, centres, count)
        columns = (near[:, rank] for rank in range(count))
        hops = (looked_up(centres, cell) + looked_up(surroundings, cell) for cell in columns)
        around = sum(hops, np.float32(0)) / (2 * count)
    else:
        around = looked_up(surroundings, atlas.cells_in_large_pool(vectors))
    smoothed: Floats = (vectors + around) * atlas.stretch
    return smoothed


@dataclass(frozen=True)
class _Steps:
    """A column rises from 0 to 1 between two quantiles of a feature.

    A Gaussian kernel on such columns follows thresholds on single features, as random trees do.
    """

    starts: Floats  # a row for each step, a column for each feature
    slopes: Floats
    scale: float = 1.0

    @classmethod
    def of(cls, sample: Floats) -> _Steps:
        count = step_columns(sample.shape[1]) // sample.shape[1]
        knots = np.quantile(sample, np.linspace(0.005, 0.995, count + 1), axis=0).astype("f4")
        widths = np.diff(knots, axis=0)
        slopes = (widths > 1e-6) / np.maximum(widths, 1e-6)
        variance = float(cls(knots[:-1], slopes)(sample).var(axis=0).sum())
        return cls(knots[:-1], slopes, max(2 * variance, 1e-3) ** -0.5)

    def __call__(self, vectors: Floats) -> Floats:
        steps: Floats = vectors[:, None] - self.starts
        steps *= self.slopes
        steps.clip(0, 1, out=steps)
        steps *= self.scale
        return steps.reshape(-1, self.starts.size)
