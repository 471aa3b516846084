"""The ids of a pool's items, a page at a time."""

import numpy as np

from pickwise import limits
from pickwise.pool.pool import Pool


def list_ids(pool: Pool, start: int, count: int) -> tuple[list[str], int | None]:
    """The ids from row `start` on, and the row at which the next page starts."""
    with pool.journal.lock:
        rows = start + np.flatnonzero(pool.state.alive.values[start:])
        ids = pool.ids(rows[:count])
    sizes = np.cumsum([len(item) + 4 for item in ids])
    # gRPC clients take 4 MiB unless told otherwise.
    ids = ids[: np.searchsorted(sizes, limits.MESSAGE_BYTES.most // 64)]
    return ids, int(rows[len(ids)]) if len(ids) < len(rows) else None
