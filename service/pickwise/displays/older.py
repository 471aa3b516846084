"""The leased and rejected items that are too many to read for each display."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Ints, are_in
from pickwise.pool.atlas import Block
from pickwise.pool.cache import CACHE
from pickwise.pool.view import PoolView


@dataclass(frozen=True)
class _Kept:
    block: Block
    rewrites: int

    @property
    def nbytes(self) -> int:
        return self.block.compact.codes.nbytes + 24 * len(self.block.rows)


def older_items(campaign_uid: str, view: PoolView, rows: Ints) -> Block:
    """Reads only the rows that the campaign's last display did not."""

    def renew(old: _Kept | None) -> _Kept:
        if old is None or old.block.atlas is not view.atlas or old.rewrites != view.rewrites:
            return _Kept(view.read_bytes(np.unique(rows)), view.rewrites)
        kept = old.block[np.flatnonzero(are_in(old.block.rows, rows))]
        new = view.read_bytes(np.setdiff1d(rows, kept.rows))
        return _Kept(Block.joined([kept, new]), view.rewrites)

    return CACHE.update((campaign_uid, "older"), renew).block
