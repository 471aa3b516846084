"""A pool in memory, a range of rows at a time. The same code runs here and on Dask workers."""

import contextlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pickwise.arrays import NO_ROWS, Array, Ints
from pickwise.pool.atlas import Atlas, Block
from pickwise.pool.cache import CACHE
from pickwise.pool.compact import Compact
from pickwise.pool.rowset import RowSet
from pickwise.pool.segments import Piece, as_array

_NAMES = ("codes", "steps", "norms", "cell", "gap")
_LAYOUT = 3  # a cache file of another layout is built again


def shard_rows(dim: int) -> int:
    return min(2**16, 2**25 // dim)


def shard_file(epoch: int, start: int, stamp: str) -> str:
    return f"{epoch}.{start}.{stamp}.shard"


def _arrays(block: Block) -> dict[str, Array]:
    parts = block.compact.codes, block.compact.steps, block.compact.norms, block.cell, block.gap
    return dict(zip(_NAMES, parts, strict=True))


@dataclass
class Shard:
    block: Block
    stamps: Sequence[str]  # of the pieces that it was made from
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
    size: int  # how many rows of its range the pool holds
    pieces: Sequence[Piece]
    open: RowSet  # by position among those rows, as the attributes are
    attributes: Mapping[str, Array]

    @property
    def key(self) -> tuple[Hashable, ...]:
        return self.atlas.folder.uid, self.atlas.epoch, self.start, self.atlas.source

    def load(self) -> Shard:
        shard = CACHE.update(self.key, self._bring_up_to_date)
        if len(shard.stamps) == len(self.pieces):
            return shard
        # Another call has seen later additions.
        return Shard(shard.block[: self.size], shard.stamps[: len(self.pieces)])

    def _bring_up_to_date(self, old: Shard | None) -> Shard:
        if old is None or not self._agrees_with(old):
            old = self._from_cache_file()
        if old is not None and len(old.stamps) >= len(self.pieces):
            return old
        atlas, count, dim = self.atlas, self.size, self.atlas.centres.shape[1]
        fresh = self.pieces[len(old.stamps) if old else 0 :]
        held = _with_rows_of(fresh, old.block.rows if old else NO_ROWS)
        arrays: dict[str, Array] = {n: np.empty(count, "f4") for n in ("steps", "norms", "gap")}
        arrays["codes"] = np.empty((count, dim), "f4" if atlas.exact else "u1")
        arrays["cell"] = np.empty(count, np.int16)
        for part, array in _arrays(old.block).items() if old else ():
            arrays[part][: len(array)] = array
        for piece in fresh:
            for rows, raw in piece.read(atlas.folder, dim):
                placed = atlas.place(atlas.geometry.apply(raw), rows, exact=atlas.exact)
                positions = held.searchsorted(rows.astype(held.dtype))
                for part, array in _arrays(placed).items():
                    arrays[part][positions] = array
        arrays["rows"] = held
        shard = self._shard(arrays, len(self.pieces))
        shard.unsaved = (old.unsaved if old else 0) + sum(len(piece.rows) for piece in fresh)
        # A shard that is still filling is written seldom, so that additions stay cheap.
        if not atlas.exact and shard.unsaved > count / (8 if count == shard_rows(dim) else 1.5):
            self._save(arrays)
            shard.unsaved = 0
        return shard

    def _agrees_with(self, shard: Shard) -> bool:
        """Whether its pieces and ours are the same, as far as both go."""
        last = min(len(shard.stamps), len(self.pieces)) - 1
        return shard.stamps[last] == self.pieces[last].stamp

    def _shard(self, arrays: Mapping[str, Array], pieces: int) -> Shard:
        codes, steps, norms, cell, gap = (arrays[name] for name in _NAMES)
        block = Block(self.atlas, arrays["rows"], Compact(codes, steps, norms), cell, gap)
        return Shard(block, [piece.stamp for piece in self.pieces[:pieces]])

    def _source(self, stamp: str) -> str:
        """Tells a file from one of another history of the log, from before a restore."""
        return f"{_LAYOUT} {self.atlas.source} {stamp}"

    def _file(self, stamp: str) -> str:
        return shard_file(self.atlas.epoch, self.start, stamp)

    def _cache_files(self) -> set[str]:
        return {path.name for path in self.atlas.folder.cache.glob(self._file("*"))}

    def _from_cache_file(self) -> Shard | None:
        present = self._cache_files()
        for pieces in range(len(self.pieces), 0, -1) if present else ():
            if self._file(stamp := self.pieces[pieces - 1].stamp) in present:
                kept = self.atlas.folder.cached(self._file(stamp))
                if kept and kept["source"] == self._source(stamp):
                    return self._shard(kept, pieces)
        return None

    def _save(self, arrays: dict[str, Array]) -> None:
        folder, stamp = self.atlas.folder, self.pieces[-1].stamp
        for older in self._cache_files():
            with contextlib.suppress(OSError):
                (folder.cache / older).unlink()
        sources = {*folder.sources, *(piece.segment for piece in self.pieces)}
        stamped = arrays | {"source": np.array(self._source(stamp))}
        replace(folder, sources=(*sources,)).keep(self._file(stamp), stamped)


def _with_rows_of(pieces: Sequence[Piece], held: Ints) -> Ints:
    """A row that is new to a shard always comes after all those that it holds."""
    rows = np.sort(np.concatenate([as_array(piece.rows) for piece in pieces]))
    is_new = (np.diff(rows, prepend=-1) > 0) & (rows > held.max(initial=-1))
    return np.concatenate([held, rows[is_new]]).astype(np.int32)
