"""Deletes the records and the files that a pool's last checkpoint has made needless."""

from collections.abc import Iterable
from pathlib import Path

from pickwise.errors import UnavailableError
from pickwise.pool.drafts import draft_tag
from pickwise.pool.payloads import EPOCH_SUFFIX, ITEMS_SUFFIX
from pickwise.pool.pool import Pool
from pickwise.pool.segments import SEGMENT_SUFFIX
from pickwise.pool.shards import shard_file
from pickwise.pool.state import PoolState
from pickwise.store.files import is_scratch, sync_folder

MARKER_SUFFIX = ".erasing"  # of an empty file that is there while an erasure is under way
_SWEPT = (SEGMENT_SUFFIX, ITEMS_SUFFIX, EPOCH_SUFFIX, ".partial")  # a restore can leave the last


def sweep(pool: Pool) -> None:
    """The order matters: a cache file is written only while its sources are there."""
    folder, state = pool.folder, pool.state
    found = list(folder.data.glob("*"))  # first, so that none is of a later state than ours
    pool.journal.refresh()
    with pool.journal.lock:
        needed, tag, offset = state.files(), draft_tag(state), state.checkpoint_offset
    pool.journal.trim(offset)
    unnamed = (path for path in found if path.name not in needed and path.suffix in _SWEPT)
    _delete(pool, (path for path in unnamed if not path.stem.endswith(tag)))
    _delete(pool, folder.cache.glob("*.partial"))
    found = list(folder.cache.glob("*"))
    pool.journal.refresh()
    with pool.journal.lock:
        current = _cache_files(state)
    _delete(pool, (path for path in found if path.name not in current))


def _cache_files(state: PoolState) -> set[str]:
    if state.epoch is None:
        return set()
    epoch, width = state.counts.epochs, state.shard_rows
    return {f"{epoch}.atlas"} | {
        shard_file(epoch, shard * width, piece.stamp)
        for shard, pieces in state.pieces.items()
        for piece in pieces
    }


def _delete(pool: Pool, paths: Iterable[Path]) -> None:
    paths = list(paths)
    try:
        for path in paths:
            path.unlink(missing_ok=True)
        if paths and not is_scratch(pool.folder.root):
            sync_folder(paths[0].parent)
    except OSError as error:
        raise UnavailableError(f"cannot delete from the data folder: {error.strerror}") from error
