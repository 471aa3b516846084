"""Nearest-neighbour search with FAISS: exact in a small pool, IVF over the cells in a large one."""

from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np

from pickwise.arrays import Floats, Ints, groups, row_blocks
from pickwise.pool.atlas import Block
from pickwise.pool.cache import CACHE
from pickwise.pool.shards import ShardJob

_BAND = 4  # the ratio between the largest numbers of the rows that share an index


@dataclass(frozen=True)
class Found:
    """Each has a row for each query. The distance is infinite where there were too few items."""

    distances: Floats  # squared
    rows: Ints
    cells: Ints

    @classmethod
    def nearest(cls, parts: list[Found], count: int) -> Found:
        distances, rows, cells = map(
            np.hstack, zip(*(vars(p).values() for p in parts), strict=True)
        )
        order = np.argsort(distances, axis=1, kind="stable")[:, :count]
        return cls(*(np.take_along_axis(table, order, 1) for table in (distances, rows, cells)))


@dataclass(frozen=True)
class _Index:
    bands: list[Any]
    rows: Ints
    cell: Ints
    stamp: str
    nbytes: int


def _flat(vectors: Floats) -> Any:
    index = faiss.IndexFlatL2(vectors.shape[1])
    index.add(vectors)
    return index


def _bands(block: Block) -> list[Any]:
    """An index has 256 levels for a column, so rows of another size would blur all the others."""
    if block.atlas.exact:
        return [_flat(block.compact.vectors())]
    steps = block.compact.steps
    band = np.log(np.maximum(steps / np.median(steps), 1)) / np.log(_BAND)
    return [_inverted(block, members) for _, members in groups(np.rint(band).astype(np.int8))]


def _inverted(block: Block, members: Ints) -> Any:
    atlas, dim = block.atlas, block.compact.codes.shape[1]
    index = faiss.IndexIVFScalarQuantizer(
        atlas.memo("centres index", lambda: _flat(atlas.centres)),
        dim,
        len(atlas.centres),
        faiss.ScalarQuantizer.QT_8bit,
        faiss.METRIC_L2,
        False,  # encode the vectors, not their residuals
    )
    # Trained on each column's extremes, so that no value is clipped.
    parts = [members[part] for part in row_blocks(len(members), dim)]
    restored = (block.compact[part].vectors() for part in parts)
    extremes = [end for some in restored for end in (some.min(axis=0), some.max(axis=0))]
    index.train(np.array(extremes))
    for part in parts:
        arrays = block.compact[part].vectors(), part, block.cell[part].astype(np.int64)
        index.add_core(len(part), *map(faiss.swig_ptr, arrays))
    return index


def search_shard(queries: Floats, count: int, probes: int, job: ShardJob) -> Found:
    """The nearest open items."""

    def renew(old: _Index | None) -> _Index:
        if old is not None and old.stamp == job.pieces[-1].stamp:
            return old
        block = job.load().block
        nbytes = block.compact.codes.nbytes + 10 * len(block.rows)
        return _Index(_bands(block), block.rows, block.cell, job.pieces[-1].stamp, nbytes)

    index = CACHE.update((*job.key, "index"), renew)
    bitmap = np.packbits(job.open.flags(), bitorder="little")
    selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
    if job.atlas.exact:
        parameters = faiss.SearchParameters(sel=selector)
    else:
        parameters = faiss.SearchParametersIVF(sel=selector, nprobe=probes)

    def search(band: Any) -> Found:
        distances, found = band.search(queries, count, params=parameters)
        distances = np.where(found < 0, np.inf, np.maximum(distances, 0))
        return Found(distances, index.rows[found].astype(np.int64), index.cell[found])

    return Found.nearest(list(map(search, index.bands)), count)
