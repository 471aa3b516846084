"""The items that a term is asked to score."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from pickwise.arrays import NO_ROWS, Array, Bools, Floats, Ints, read_only
from pickwise.pool.atlas import Block, Clusters
from pickwise.pool.compact import Directions

type AttributeReader = Callable[[str, Ints], Array]


@dataclass(frozen=True)
class Beliefs:
    probabilities: Floats
    rejection: Floats | None = None
    votes: Ints | None = None
    hyperplane_distance: Floats | None = None
    values: Floats | None = None
    deviations: Floats | None = None


class Predictor(Protocol):
    def beliefs(self, block: Block) -> Beliefs: ...


@dataclass(frozen=True)
class Regions:
    """The boxes, masks or spans that the platform's model predicts in some items."""

    items: Ints  # for each region, a position among those items
    classes: Ints  # for each region, a position in `context.classes`
    confidences: Floats
    sent: Bools  # for each item: whether the model has looked at it

    def sums(self, values: Floats | float = 1.0) -> Floats:
        """Adds up a number of each region by item. With no argument, it counts the regions."""
        weights = np.broadcast_to(values, self.items.shape)
        return np.bincount(self.items, weights, len(self.sent)).astype("f4")


class Signals(Protocol):
    """What the platform has sent beside predictions."""

    @property
    def has_regions(self) -> bool: ...

    @property
    def has_scores(self) -> bool: ...

    @property
    def usual_scores(self) -> Floats: ...

    def regions(self, rows: Ints) -> Regions: ...

    def scores(self, rows: Ints) -> Floats: ...


@dataclass(frozen=True)
class Sources:
    """Where items get all that is not in their vectors."""

    clusters: Clusters
    predictor: Predictor | None
    signals: Signals | None


class Items:
    """Each array has one row for each item, is read-only, and is worked out when first used."""

    def __init__(
        self,
        block: Block,
        sources: Sources,
        read: AttributeReader,
        brought: Mapping[str, Array] = {},
    ) -> None:
        """`brought` has the attributes of vectors that have no row to read them by."""
        self._block, self._sources, self._read, self._brought = block, sources, read, brought

    def __len__(self) -> int:
        return len(self._block.rows)

    def __getitem__(self, part: slice | Ints) -> Items:
        brought = {name: values[part] for name, values in self._brought.items()}
        return Items(self._block[part], self._sources, self._read, brought)

    @property
    def rows(self) -> Ints:
        """Each item's number in the pool; -1 for a vector that is not in it."""
        return read_only(self._block.rows)

    @cached_property
    def vectors(self) -> Floats:
        """After the pool's geometry, so of about length 1."""
        return read_only(self._block.compact.vectors())

    @property
    def squared_norms(self) -> Floats:
        return read_only(self._block.compact.norms)

    def project(self, directions: Floats) -> Floats:
        """`vectors @ directions.T`, many times faster in a large pool."""
        return self._block.compact.project(Directions(directions))

    def squared_distances(self, points: Floats) -> Floats:
        """From each item to each of `points`."""
        distances = self.project(-2 * points)
        distances += self.squared_norms[:, None]
        distances += np.einsum("ij,ij->i", points, points)
        return distances.clip(0, np.inf, out=distances)

    @cached_property
    def smoothed(self) -> Floats:
        """Each vector averaged with its surroundings, which tightens the classes."""
        return read_only(self._block.smoothed())

    @property
    def cell(self) -> Ints:
        """A position in `context.cells`."""
        return read_only(self._block.cell)

    @cached_property
    def spacing(self) -> Floats:
        """A squared distance that grows as the item's neighbourhood thins out."""
        return read_only(self._block.atlas.spacing[self._block.cell] + self._block.gap)

    @cached_property
    def cluster(self) -> Ints:
        """A row of `context.centroids`."""
        return read_only(self._sources.clusters.of_cell.take(self._block.cell))

    def attribute(self, name: str) -> Array:
        """Numbers with NaN for no value, or texts with "" for no value."""
        if name in self._brought:
            return read_only(self._brought[name])
        return read_only(self._read(name, self._block.rows))

    @cached_property
    def _beliefs(self) -> Beliefs:
        if self._sources.predictor is None:
            raise LookupError("there are no predictions yet: declare Need.PREDICTIONS")
        return self._sources.predictor.beliefs(self._block)

    @property
    def probabilities(self) -> Floats:
        """A column for each of `context.classes`, from the platform's models or else the head.

        For tags and regions each is the chance that the class is present.
        """
        return read_only(self._beliefs.probabilities)

    @property
    def values(self) -> Floats:
        """The predicted number, from the platform's models or else the head. NaN in other tasks."""
        return self._or_nan(self._beliefs.values)

    @property
    def deviations(self) -> Floats:
        """The standard deviation of each of `values`."""
        return self._or_nan(self._beliefs.deviations)

    @property
    def rejection(self) -> Floats:
        """The probability that the oracle would reject the item as an outlier."""
        rejection = self._beliefs.rejection
        return np.zeros(len(self), "f4") if rejection is None else read_only(rejection)

    @property
    def votes(self) -> Ints:
        """The class that each of the platform's models predicts, or -1 where it sent nothing."""
        votes = self._beliefs.votes
        return np.empty((len(self), 0), int) if votes is None else read_only(votes)

    @property
    def hyperplane_distance(self) -> Floats:
        """The smallest absolute decision score that the platform sent; NaN if it sent none."""
        return self._or_nan(self._beliefs.hyperplane_distance)

    @cached_property
    def regions(self) -> Regions:
        """Those that the platform sent with SubmitRegions."""
        if self._sources.signals is None:
            return Regions(NO_ROWS, NO_ROWS, np.empty(0, "f4"), np.zeros(len(self), bool))
        return self._sources.signals.regions(self._block.rows)

    @cached_property
    def platform_scores(self) -> Floats:
        """Those that the platform sent with SubmitScores; NaN where it sent none."""
        signals = self._sources.signals
        return self._or_nan(None if signals is None else signals.scores(self._block.rows))

    def _or_nan(self, values: Floats | None) -> Floats:
        return np.full(len(self), np.nan, "f4") if values is None else read_only(values)
