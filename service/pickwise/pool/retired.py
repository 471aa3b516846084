"""Frees the atlases of past epochs.

An atlas refers to itself through its blocks, so only a full collection frees one. Python times
those by the number of objects and not by their size, and would let many atlases gather.
"""

import gc
import weakref

from pickwise.pool.atlas import Atlas

_MOST_BYTES = 32 << 20
_retired: dict[weakref.ref[Atlas], int] = {}


def retire(atlas: Atlas) -> None:
    _retired[weakref.ref(atlas, lambda gone: _retired.pop(gone, None))] = atlas.nbytes


def free_retired(beyond: int = _MOST_BYTES) -> None:
    """If they take over so many bytes. One that a call or a model still uses stays."""
    if sum(_retired.copy().values()) > beyond:
        gc.collect()
