"""A pool at one moment, for a computation that must not see it change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from propcache import cached_property

from pickwise.arrays import Bools, Floats, Ints, blocks
from pickwise.pool.atlas import Atlas, Block
from pickwise.pool.attributes import Attributes
from pickwise.pool.directory import Directory
from pickwise.pool.executor import Executor, run_each
from pickwise.pool.index import PROBES, search_shard
from pickwise.pool.rowset import RowSet
from pickwise.pool.segments import Locations, Piece
from pickwise.pool.shards import ShardJob, shard_rows
from pickwise.threads import Checkpoint, never_cancelled


@dataclass(frozen=True)
class PoolView:
    atlas: Atlas
    alive: Bools
    directory: Directory
    pieces: Sequence[Sequence[Piece]]
    rewrites: int
    removals: int
    attributes: Attributes
    executor: Executor

    def locate(self, rows: Ints) -> Locations:
        return self.directory.locate(rows)

    @cached_property
    def present(self) -> RowSet:
        return RowSet.of(self.alive)

    def read(self, rows: Ints, cells: Ints | None = None) -> Block:
        """Knowing their `cells` saves most of the time."""
        return self.atlas.read(self.locate(rows), rows, cells)

    def place(self, raw: Floats) -> Block:
        return self.atlas.place(self.atlas.geometry.apply(raw), np.full(len(raw), -1))

    def jobs(self, rows: RowSet, attributes: Iterable[str] = ()) -> dict[int, ShardJob]:
        """One for each shard that may have some of the rows."""
        parts = blocks(len(self.alive), shard_rows(self.atlas.centres.shape[1]))
        first = self.atlas.source  # so that small pools spread over the workers
        return {
            number: ShardJob(
                self.atlas,
                part.start,
                part.stop,
                pieces,
                rows.part(part),
                {n: self.attributes.take(n, np.arange(part.start, part.stop)) for n in attributes},
            )
            for number, (part, pieces) in enumerate(zip(parts, self.pieces, strict=True), first)
            if rows.mask[part].any()
        }

    def search(
        self, vectors: Floats, count: int, checkpoint: Checkpoint = never_cancelled
    ) -> tuple[Floats, Ints]:
        """Squared distances to, and rows of, each vector's `count` nearest items, or all."""
        size, cells = len(self.present), len(self.atlas.centres)
        count, jobs = min(count, size), self.jobs(self.present)
        if not count or not len(vectors):
            return np.empty((len(vectors), count), "f4"), np.empty((len(vectors), count), np.int64)
        probes = max(PROBES, 4 * count * cells // size)
        while True:
            search = partial(search_shard, vectors, count, min(probes, cells))
            found = run_each(self.executor, search, jobs, checkpoint)
            distances, rows = (np.hstack(parts) for parts in zip(*found, strict=True))
            order = np.argsort(distances, axis=1, kind="stable")[:, :count]
            distances = np.take_along_axis(distances, order, 1)
            if np.isfinite(distances).all() or probes >= cells:
                return distances, np.take_along_axis(rows, order, 1)
            probes *= 4  # the nearest cells were too empty

    @cached_property
    def twins(self) -> tuple[Ints, Ints]:
        """The rows whose vector another row has too, and a group number for each."""
        rows, group = self.directory.twins()
        return rows[rows < len(self.alive)], group[rows < len(self.alive)]
