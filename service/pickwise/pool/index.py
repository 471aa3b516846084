"""Nearest-neighbour search with FAISS: exact in a small pool, IVF over the cells in a large one."""

from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np

from pickwise.arrays import Floats, Ints, blocks
from pickwise.pool.atlas import Block
from pickwise.pool.cache import CACHE
from pickwise.pool.shards import ShardJob

PROBES = 24


@dataclass(frozen=True)
class _Index:
    faiss: Any
    pieces: int
    nbytes: int


def _build(block: Block) -> Any:
    atlas, dim = block.atlas, block.compact.codes.shape[1]
    if atlas.exact:
        index = faiss.IndexFlatL2(dim)
        index.add(block.compact.vectors())
        return index

    def centres() -> Any:
        flat = faiss.IndexFlatL2(dim)
        flat.add(atlas.centres)
        return flat

    index = faiss.IndexIVFScalarQuantizer(
        atlas.memo("centres index", centres),
        dim,
        len(atlas.centres),
        faiss.ScalarQuantizer.QT_8bit,
        faiss.METRIC_L2,
        False,  # encode the vectors, not their residuals
    )
    # Trained on each column's extremes, so that no value is clipped.
    parts = list(blocks(len(block.rows), 4096))
    extremes = [
        f(block.compact[part].vectors(), axis=0) for part in parts for f in (np.min, np.max)
    ]
    index.train(np.array(extremes))
    for part in parts:
        vectors, cells = block.compact[part].vectors(), block.cell[part].astype(np.int64)
        index.add_core(len(cells), faiss.swig_ptr(vectors), None, faiss.swig_ptr(cells))
    return index


def search_shard(queries: Floats, count: int, probes: int, job: ShardJob) -> tuple[Floats, Ints]:
    """Squared distances and rows of the nearest open items; infinity where there are too few."""

    def renew(old: _Index | None) -> _Index:
        if old is not None and old.pieces == len(job.pieces):
            return old
        block = job.load().block
        return _Index(
            _build(block), len(job.pieces), block.compact.codes.nbytes + 8 * len(block.rows)
        )

    index = CACHE.update((*job.key, "index"), renew).faiss
    bitmap = np.packbits(job.open.flags(), bitorder="little")
    selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
    if job.atlas.exact:
        parameters = faiss.SearchParameters(sel=selector)
    else:
        parameters = faiss.SearchParametersIVF(sel=selector, nprobe=probes)
    distances, found = index.search(queries, count, params=parameters)
    return np.where(found < 0, np.inf, np.maximum(distances, 0)), found + job.start
