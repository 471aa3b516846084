"""What a term or a draw may know about the campaign and the pool."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pickwise.arrays import NO_ROWS, Array, Floats, Ints, read_only
from pickwise.pool.atlas import CLUSTERS, Block
from pickwise.pool.portable import PortableBlock
from pickwise.pool.view import PoolView
from pickwise.terms.items import AttributeReader, Items, Predictor, Signals, Sources

_NOT_POOL_WIDE = "a term with Scope.POOL cannot use this; declare Scope.CELL or Scope.SHORTLIST"


class Need(StrEnum):
    """What a term cannot do without. It abstains until the campaign has it."""

    LABELS = "labels"
    TWO_CLASSES = "labels of two classes"
    PREDICTIONS = "predictions"
    REJECTS = "rejected items beside labelled ones"
    EXAMPLES = "examples"
    REGIONS = "the platform's regions"
    SCORES = "the platform's scores"


@dataclass(frozen=True)
class Labelled:
    """The oracle's word on each of `context.labelled_items`, oldest first, without the rejects."""

    rows: Ints
    classes: Ints  # positions in `context.classes`; -1 outside the class task
    predicted: Ints  # the class predicted when the item was displayed; -1 if none was
    surprise: Floats  # 1 less the probability then given to its label; NaN if none was
    counts: csr_array | None = None  # of tags or regions, with a column for each class
    values: Floats | None = None  # of numbers

    def __post_init__(self) -> None:
        counts = None if self.counts is None else self.counts.data
        for array in (self.rows, self.classes, self.predicted, self.surprise, self.values, counts):
            if array is not None:
                array.flags.writeable = False

    def class_counts(self, classes: int) -> Ints:
        if self.counts is not None:
            return np.asarray(self.counts.sum(axis=0), np.int64)
        return np.bincount(self.classes[self.classes >= 0], minlength=classes)

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Guides:
    """The class vectors that still count, with a row for each. They are never labels."""

    vectors: Floats  # through the geometry, and placed among the items
    classes: Ints
    weights: Floats  # from 0 to 1, where 1 is as much as a label

    def __post_init__(self) -> None:
        for array in (self.vectors, self.classes, self.weights):
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.classes)


NO_GUIDES = Guides(np.empty((0, 0), "f4"), NO_ROWS, np.empty(0, "f4"))


def _refuse_attribute(name: str, rows: Ints) -> Array:
    raise LookupError(_NOT_POOL_WIDE)


class Context:
    """Read-only, and made anew for each selection."""

    def __init__(
        self,
        view: PoolView,
        classes: Sequence[str],
        labelled: Labelled,
        labelled_block: Block,
        predictor: Predictor | None = None,
        *,
        task: str = "class",
        seed: Sequence[int] = (0,),
        clusters: int = CLUSTERS,
        has_rejects: bool = False,
        exclusive: bool = True,
        signals: Signals | None = None,
        leased_rows: Ints = NO_ROWS,
        examples: Floats | None = None,
        guides: Guides = NO_GUIDES,
    ) -> None:
        self.task, self.classes, self.labelled = task, tuple(classes), labelled
        self.class_counts: Ints = read_only(labelled.class_counts(len(classes)))
        self.exclusive = exclusive  # whether each item is of exactly one class
        self.examples = examples  # the vectors that a search by example asks for
        self.guides = guides  # the class vectors; their classes are positions in `classes`
        self._view: PoolView | None = view
        self._atlas, self._labelled_block = view.atlas, PortableBlock(labelled_block)
        self._sources = Sources(view.atlas.clusters(clusters), predictor, signals)
        self._seed, self._has_rejects, self._leased_rows = tuple(seed), has_rejects, leased_rows
        self._read: AttributeReader = view.attributes.take
        self._memos: dict[Hashable, Any] = {}

    @property
    def predicts(self) -> bool:
        """Whether items have predictions. In the class task that takes two classes."""
        return self._sources.predictor is not None and (len(self.classes) > 1 or not self.exclusive)

    @property
    def usual_scores(self) -> Floats:
        """A sample of the scores that the platform sent, in ascending order."""
        signals = self._sources.signals
        return np.empty(0) if signals is None else read_only(signals.usual_scores)

    def generator(self) -> np.random.Generator:
        """A new generator, seeded by the campaign's seed and the display's number."""
        return np.random.default_rng(self._seed)

    def memo[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """Runs `make` once in this selection, however many blocks of items are scored."""
        if key not in self._memos:
            self._memos[key] = make()
        value: T = self._memos[key]
        return value

    def pool_memo[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """Like `memo`, but kept until the pool's geometry is measured anew."""
        return self._atlas.memo(("term", key), make)

    @cached_property
    def labelled_items(self) -> Items:
        return self.items(self._labelled_block.block)

    @cached_property
    def guide_items(self) -> Items:
        """The vectors of `guides`, as items that are not in the pool."""
        vectors = self.guides.vectors.reshape(len(self.guides), self._atlas.centres.shape[1])
        return self.items(self._atlas.place(vectors, np.full(len(vectors), -1)))

    @cached_property
    def cells(self) -> Items:
        """Every item of a small pool; in a large one, the middle item of each of its cells."""
        return self.items(self._atlas.cells)

    @cached_property
    def sample(self) -> Items:
        """A seeded sample of the pool, which is all of a small one."""
        return self.cells if self._atlas.exact else self.items(self._atlas.sample)

    @property
    def cell_neighbours(self) -> Ints:
        """For each cell, itself and up to 40 others, nearest first."""
        return read_only(self._atlas.neighbours)

    @property
    def cell_gaps(self) -> Floats:
        """The squared distances to `cell_neighbours`."""
        return read_only(self._atlas.gaps)

    @property
    def cells_are_items(self) -> bool:
        return self._atlas.exact

    @property
    def centroids(self) -> Floats:
        """The centre of each cluster."""
        return read_only(self._sources.clusters.centroids)

    def neighbours(self, items: Items, count: int) -> tuple[Floats, Ints]:
        """Squared distances to, and rows of, each item's nearest in the pool, itself included."""
        return self._whole_pool().search(items.vectors, count)

    def read(self, rows: Ints) -> Items:
        """The items in the given rows."""
        return self.items(self._whole_pool().read(rows))

    def taken(self, attribute: str) -> Array:
        """An attribute of the items that are labelled or leased."""
        return self._read(attribute, np.concatenate([self.labelled.rows, self._leased_rows]))

    # The rest is for the engine.

    def items(self, block: Block, read: AttributeReader | None = None) -> Items:
        return Items(block, self._sources, read or self._read)

    def arrivals(self, raw: Floats, attributes: Mapping[str, Array]) -> Items:
        """Vectors that are not in the pool."""
        block = self._whole_pool().place(raw)
        return Items(block, self._sources, self._read, attributes)

    def missing(self, needs: Iterable[Need], attributes: Iterable[str]) -> list[str]:
        """Those that the campaign does not have yet, in words."""
        signals = self._sources.signals
        met = {
            Need.LABELS: len(self.labelled) > 0,
            Need.TWO_CLASSES: np.count_nonzero(self.class_counts) > 1,
            Need.PREDICTIONS: self.predicts,
            Need.REJECTS: self._sources.predictor is not None and self._has_rejects,
            Need.EXAMPLES: self.examples is not None,
            Need.REGIONS: signals is not None and signals.has_regions,
            Need.SCORES: signals is not None and signals.has_scores,
        }
        known = self._whole_pool().attributes.names
        unmet = [str(need) for need in needs if not met[need]]
        return unmet + [f"attribute {name!r}" for name in attributes if name not in known]

    def for_shards(self) -> Context:
        """The part that can travel to wherever the shards are."""
        travelling = object.__new__(Context)
        vars(travelling).update(vars(self))
        travelling._view, travelling._read = None, _refuse_attribute
        return travelling

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out every vector: a worker reads those that it needs from the shared folder."""
        state = {name: value for name, value in vars(self).items() if not isinstance(value, Items)}
        return state | {"_memos": {}}

    def _whole_pool(self) -> PoolView:
        if self._view is None:
            raise LookupError(_NOT_POOL_WIDE)
        return self._view
