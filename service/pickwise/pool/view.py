"""A pool at one moment, for a computation that must not see it change."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pickwise.arrays import Bools, Floats, Ints, row_blocks
from pickwise.pool.atlas import Atlas, Block
from pickwise.pool.attributes import Attributes
from pickwise.pool.clustering import squared_gaps
from pickwise.pool.directory import Directory
from pickwise.pool.executor import Executor, run_each
from pickwise.pool.index import Found, search_shard
from pickwise.pool.rowset import RowSet
from pickwise.pool.segments import Piece
from pickwise.pool.shards import ShardJob, shard_rows
from pickwise.threads import CancelCheck, never_cancelled, parallel

MOST_FLOATS = 2**22
_PROBES = 24  # cells, at first
_SPARE = 10  # candidates beyond the neighbours asked for
_SETTLED = 0.92  # the share of the candidates that must come from the nearer half of the cells


@dataclass(frozen=True)
class PoolView:
    atlas: Atlas
    alive: Bools  # for every row that has been given out
    held: Ints  # the rows that have not been erased or reclaimed
    directory: Directory
    pieces: Mapping[int, Sequence[Piece]]  # by shard
    rewrites: int
    removals: int
    attributes: Attributes
    executor: Executor

    @cached_property
    def present(self) -> RowSet:
        return RowSet.of(self.alive)

    def read(self, rows: Ints, cells: Ints | None = None) -> Block:
        """Knowing their `cells` saves most of the time."""
        return self.atlas.read(self.directory.locate(rows), rows, cells)

    def read_bytes(self, rows: Ints, cells: Ints | None = None) -> Block:
        """With one byte for each number, and never all of them in float32 at once."""

        def read(part: slice) -> Block:
            block = self.read(rows[part], None if cells is None else cells[part])
            return replace(block, compact=block.compact.in_bytes())

        parts = list(row_blocks(len(rows), self.atlas.centres.shape[1])) or [slice(0)]
        return Block.joined(parallel(read, parts))

    def read_bounded(self, rows: Ints, cells: Ints | None = None) -> Block:
        """In float32 if that takes little memory, and otherwise in bytes."""
        is_small = len(rows) * self.atlas.centres.shape[1] <= MOST_FLOATS
        return (self.read if is_small else self.read_bytes)(rows, cells)

    def place(self, raw: Floats) -> Block:
        return self.atlas.place(self.atlas.geometry.apply(raw), np.full(len(raw), -1))

    def jobs(self, rows: RowSet, attributes: Iterable[str] = ()) -> dict[int, ShardJob]:
        """One for each shard that may have some of the rows."""
        width, jobs = shard_rows(self.atlas.centres.shape[1]), {}
        for shard, pieces in sorted(self.pieces.items()):
            part = slice(shard * width, min((shard + 1) * width, len(self.alive)))
            if not rows.mask[part].any():
                continue
            held = self.held[slice(*self.held.searchsorted([part.start, part.stop]))]
            theirs = rows.part(part)
            if len(held) < part.stop - part.start:
                theirs = RowSet.of(theirs.flags()[held - part.start])
            values = {name: self.attributes.take(name, held) for name in attributes}
            number = self.atlas.source + shard  # so that small pools spread over the workers
            jobs[number] = ShardJob(self.atlas, part.start, len(held), pieces, theirs, values)
        return jobs

    def search(
        self, vectors: Floats, count: int, check_cancelled: CancelCheck = never_cancelled
    ) -> tuple[Floats, Ints]:
        """Squared distances to, and rows of, each vector's `count` nearest items, or all."""
        size, jobs = len(self.present), self.jobs(self.present)
        count = min(count, size)
        if not count or not len(vectors):
            return np.empty((len(vectors), count), "f4"), np.empty((len(vectors), count), np.int64)

        def probe(queries: Floats, most: int, probes: int) -> Found:
            search = partial(search_shard, queries, most, probes)
            return Found.nearest(run_each(self.executor, search, jobs, check_cancelled), most)

        if self.atlas.exact:
            found = probe(vectors, count, 0)
            return found.distances, found.rows
        rows = self._candidates(vectors, min(count + count // 4 + _SPARE, size), probe)
        distances = self._distances(vectors, rows, check_cancelled)
        order = np.argsort(distances, axis=1, kind="stable")[:, :count]
        return np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1)

    def _candidates(
        self, vectors: Floats, count: int, probe: Callable[[Floats, int, int], Found]
    ) -> Ints:
        """Looks in more cells for as long as the farther half of them still yield neighbours."""
        centres = self.atlas.centres
        probes = min(max(_PROBES, 4 * count * len(centres) // len(self.present)), len(centres))
        rows, waiting = np.empty((len(vectors), count), np.int64), np.arange(len(vectors))
        while len(waiting):
            found = probe(vectors[waiting], count, probes)
            rows[waiting] = found.rows
            if probes == len(centres):
                break
            inner = self.atlas.nearest_cells(vectors[waiting], probes // 2)
            is_inner = np.zeros((len(waiting), len(centres)), bool)
            np.put_along_axis(is_inner, inner, True, 1)
            is_settled = np.take_along_axis(is_inner, found.cells, 1).mean(axis=1) >= _SETTLED
            waiting = waiting[~(is_settled & np.isfinite(found.distances[:, -1]))]
            probes = min(3 * probes, len(centres))
        return rows

    def _distances(self, vectors: Floats, rows: Ints, check_cancelled: CancelCheck) -> Floats:
        """From the stored float32 vectors, since bytes can blur the order of close items."""
        flat, query = rows.ravel(), np.repeat(np.arange(len(rows)), rows.shape[1])

        def of_part(part: slice) -> Floats:
            items = self.atlas.geometry.apply(self.directory.locate(flat[part]).read())
            return squared_gaps(items, vectors, query[part])

        parts = list(row_blocks(len(flat), vectors.shape[1]))
        return np.concatenate(parallel(of_part, parts, check_cancelled)).reshape(rows.shape)

    @cached_property
    def copies(self) -> tuple[Ints, Ints]:
        """The rows whose vector another row has too, and a group number for each."""
        rows, group = self.directory.copies()
        return rows[rows < len(self.alive)], group[rows < len(self.alive)]
