"""What a campaign's models learn from. Each is fitted when next needed, and all calls share it."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from pickwise.arrays import Bools, Column, Ints, are_in, blocks
from pickwise.pool.atlas import Block
from pickwise.pool.cache import CACHE
from pickwise.pool.compact import Compact
from pickwise.pool.view import PoolView
from pickwise.tasks.class_vectors import NO_CLASS_VECTORS, ClassVectors
from pickwise.tasks.consensus import Consensus
from pickwise.terms.context import NO_GUIDES, Guides
from pickwise.threads import CancelCheck, parallel


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


@dataclass(frozen=True)
class _Examples:
    source: Consensus
    class_vectors: ClassVectors
    test_set: frozenset[int]
    labels: Consensus
    block: Block
    vectors: Column  # the block's, with room to grow
    rewrites: int
    stamp: object = field(default_factory=object)  # tells the models whether they are current

    @property
    def nbytes(self) -> int:
        return self.block.compact.codes.nbytes + 100 * len(self.labels)

    def match(self, view: PoolView) -> bool:
        return self.block.atlas is view.atlas and self.rewrites == view.rewrites


@dataclass(frozen=True)
class _Fitted[Model: _Sized]:
    stamp: object
    model: Model

    @property
    def nbytes(self) -> int:
        return self.model.nbytes


@dataclass(frozen=True)
class Training:
    """For one call. `consensus` must be taken before `view`, so that the view has all its rows."""

    campaign: str  # its uid
    consensus: Consensus
    view: PoolView
    check_cancelled: CancelCheck
    class_vectors: ClassVectors = NO_CLASS_VECTORS
    test_set: frozenset[int] = frozenset()
    weigh_guides: Callable[[Training], Guides] | None = None  # as the campaign's task does

    @property
    def guides(self) -> Guides:
        """The class vectors, as rows that a head learns from."""
        return NO_GUIDES if self.weigh_guides is None else self.weigh_guides(self)

    @cached_property
    def test_rows(self) -> Ints:
        """Ascending."""
        return np.sort(np.fromiter(self.test_set, np.int64, len(self.test_set)))

    @cached_property
    def _is_test(self) -> Bools:
        return are_in(self.consensus.rows, self.test_rows)

    @cached_property
    def outside_test(self) -> Consensus:
        """The labels that may shape the models and the picks."""
        return self.consensus.only(~self._is_test)

    @property
    def test_labels(self) -> Consensus:
        return self.consensus.only(self._is_test)

    @property
    def labels(self) -> Consensus:
        """Those that the models learn from, which leave out the test set and any holdout."""
        return self._examples.labels

    @property
    def block(self) -> Block:
        """The items of `labels`."""
        return self._examples.block

    @property
    def stamp(self) -> object:
        """The same object for as long as the models have the same things to learn from."""
        return self._examples.stamp

    @cached_property
    def without_rejects(self) -> tuple[Block, Consensus]:
        block, labels = self.block, self.labels
        if not len(labels.rejected_rows):
            return block, labels
        return block[np.flatnonzero(~labels.rejected)], labels.only(~labels.rejected)

    @property
    def held_out_labels(self) -> Consensus:
        labels = self.outside_test
        return labels.only(labels.first["holdout"] & ~labels.rejected)

    def fitted[Model: _Sized](self, name: Hashable, fit: Callable[[Model | None], Model]) -> Model:
        """The model of that name.

        If the labels or the class vectors have changed, `fit` makes it from the older one.
        """
        stamp = self.stamp

        def renew(old: _Fitted[Model] | None) -> _Fitted[Model]:
            if old is not None and old.stamp is stamp:
                return old
            return _Fitted(stamp, fit(None if old is None else old.model))

        return CACHE.update((self.campaign, "model", name), renew).model

    def has_fitted(self, names: Iterable[Hashable]) -> bool:
        """Whether those models are current. It reads and fits nothing."""
        held: _Examples | None = CACHE.peek((self.campaign, "training"))
        if held is None or not self._is_source_of(held) or not held.match(self.view):
            return False
        models = (CACHE.peek((self.campaign, "model", name)) for name in names)
        return all(model and model.stamp is held.stamp for model in models)

    def _is_source_of(self, examples: _Examples) -> bool:
        return (
            examples.source is self.consensus
            and examples.class_vectors is self.class_vectors
            and examples.test_set is self.test_set
        )

    @cached_property
    def _examples(self) -> _Examples:
        consensus, view = self.consensus, self.view

        def renew(old: _Examples | None) -> _Examples:
            old = old if old is not None and old.match(view) else None
            if old is not None and self._is_source_of(old):
                return old
            labels = self.outside_test
            held_out = labels.first["holdout"]
            labels = labels if held_out.all() else labels.only(~held_out)
            sources = consensus, self.class_vectors, self.test_set
            return _Examples(*sources, labels, *_gather(view, labels.rows, old), view.rewrites)

        return CACHE.update((self.campaign, "training"), renew)


def _gather(view: PoolView, rows: Ints, old: _Examples | None) -> tuple[Block, Column]:
    """Reads only the rows that `old` lacks, and as a rule appends them to its vectors."""
    vectors = Column(np.dtype(("f4", view.atlas.centres.shape[1:])))
    norms, gap, cell = (np.empty(len(rows), kind) for kind in ("f4", "f4", "i2"))
    missing = np.arange(len(rows))

    def copy(block: Block, to: Ints | slice, source: Ints | slice = slice(None)) -> None:
        norms[to], gap[to] = block.compact.norms[source], block.gap[source]
        cell[to] = block.cell[source]

    if old is not None and np.array_equal(rows[: len(old.vectors.values)], old.block.rows):
        vectors, missing = old.vectors, missing[len(old.block.rows) :]
        copy(old.block, slice(len(old.block.rows)))
    elif old is not None:
        _, to, source = np.intersect1d(rows, old.block.rows, True, return_indices=True)
        missing = np.delete(missing, to)
        vectors.put(to, old.block.compact.codes[source])
        copy(old.block, to, source)
    vectors.grow_to(len(rows))

    def read(part: slice) -> None:
        block = view.read(rows[missing[part]])
        vectors.values[missing[part]] = block.compact.codes
        copy(block, missing[part])

    missing = missing[np.argsort(rows[missing])]  # in the order of the files
    parallel(read, list(blocks(len(missing), 2048)))
    compact = Compact(vectors.values[: len(rows)], np.ones(len(rows), "f4"), norms)
    return Block(view.atlas, rows, compact, cell, gap), vectors
