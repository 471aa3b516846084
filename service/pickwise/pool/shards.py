"""A pool in memory, a range of rows at a time. The same code runs here and on Dask workers."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pickwise.arrays import Array
from pickwise.pool.atlas import Atlas, Block
from pickwise.pool.cache import CACHE
from pickwise.pool.compact import Compact
from pickwise.pool.rowset import RowSet
from pickwise.pool.segments import Piece

_NAMES = ("codes", "steps", "norms", "cell", "gap")
_LAYOUT = 2  # a cache file of another layout is built again


def shard_rows(dim: int) -> int:
    return min(2**16, 2**25 // dim)


def _arrays(block: Block) -> dict[str, Array]:
    parts = block.compact.codes, block.compact.steps, block.compact.norms, block.cell, block.gap
    return dict(zip(_NAMES, parts, strict=True))


@dataclass
class Shard:
    block: Block
    pieces: int
    source: str = ""  # tells it from a shard of another history of the log, from before a restore
    unsaved: int = 0  # rows that the cache file lacks
    memos: dict[Hashable, Any] = field(default_factory=dict)  # arrays that depend on the pool alone

    @property
    def nbytes(self) -> int:
        return self._own_bytes + sum(memo.nbytes for memo in list(self.memos.values()))

    @cached_property
    def _own_bytes(self) -> int:
        return sum(array.nbytes for array in (self.block.rows, *_arrays(self.block).values()))


@dataclass(frozen=True)
class ShardJob:
    """All that is needed to load one shard, and to know which of its items are in play."""

    atlas: Atlas
    start: int
    stop: int
    pieces: Sequence[Piece]
    open: RowSet  # numbered from `start`
    attributes: Mapping[str, Array]

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def key(self) -> tuple[Hashable, ...]:
        return self.atlas.folder.uid, self.atlas.epoch, self.atlas.source, self.start

    def load(self) -> Shard:
        shard = CACHE.update(self.key, self._bring_up_to_date)
        if shard.pieces == len(self.pieces):
            return shard
        # Another call has seen later additions.
        return Shard(shard.block[: self.stop - self.start], len(self.pieces))

    def _shard(self, arrays: Mapping[str, Array], pieces: int) -> Shard:
        codes, steps, norms, cell, gap = (arrays[name] for name in _NAMES)
        rows = np.arange(self.start, self.start + len(cell), dtype=np.int32)
        block = Block(self.atlas, rows, Compact(codes, steps, norms), cell, gap)
        return Shard(block, pieces, self._source(pieces))

    def _source(self, pieces: int) -> str:
        return f"{_LAYOUT} {self.atlas.source} {self.pieces[pieces - 1].segment}"

    def _bring_up_to_date(self, old: Shard | None) -> Shard:
        atlas, name = self.atlas, f"{self.atlas.epoch}.{self.start}.shard"
        if old is not None and old.pieces > len(self.pieces):
            return old
        if old is None or old.source != self._source(old.pieces):
            old, kept = None, atlas.folder.cached(name)
            pieces = int(kept["pieces"]) if kept else 0
            if kept and pieces <= len(self.pieces) and kept["source"] == self._source(pieces):
                old = self._shard(kept, pieces)
        if old is not None and old.pieces == len(self.pieces):
            return old
        count, dim = self.stop - self.start, atlas.centres.shape[1]
        arrays: dict[str, Array] = {n: np.empty(count, "f4") for n in ("steps", "norms", "gap")}
        arrays["codes"] = np.empty((count, dim), "f4" if atlas.exact else "u1")
        arrays["cell"] = np.empty(count, np.int16)
        for part, array in _arrays(old.block).items() if old else ():
            arrays[part][: len(array)] = array
        fresh = self.pieces[old.pieces if old else 0 :]
        for piece in fresh:
            for rows, raw in piece.read(atlas.folder, dim):
                placed = atlas.place(atlas.geometry.apply(raw), rows, exact=atlas.exact)
                for part, array in _arrays(placed).items():
                    arrays[part][rows - self.start] = array
        shard = self._shard(arrays, len(self.pieces))
        shard.unsaved = (old.unsaved if old else 0) + sum(len(piece.rows) for piece in fresh)
        # A shard that is still filling is written seldom, so that additions stay cheap.
        if not atlas.exact and shard.unsaved > count / (8 if count == shard_rows(dim) else 1.5):
            stamps = {"pieces": np.array(shard.pieces), "source": np.array(shard.source)}
            atlas.folder.keep(name, arrays | stamps)
            shard.unsaved = 0
        return shard
