"""A clone's log holds labels before the catalog lists it, so a file shows erasures where it is.

The file is empty, lies in the pool's folder, and has the clone's uid for its name.
"""

import time
from contextlib import suppress

from pickwise.store.files import Folder

_SUFFIX = ".cloning"
ABANDONED_SECONDS = 600  # a clone is listed within half of this time, or not at all


def mark(pool: Folder, uid: str) -> None:
    pool.write(_SUFFIX, tag=uid)


def unmark(pool: Folder, uid: str) -> None:
    (pool.data / f"{uid}{_SUFFIX}").unlink(missing_ok=True)


def marked(pool: Folder) -> dict[str, bool]:
    """Each clone's uid, and whether it can no longer come to be listed."""
    found = {}
    for path in pool.data.glob(f"*{_SUFFIX}"):
        with suppress(FileNotFoundError):
            found[path.stem] = path.stat().st_mtime < time.time() - ABANDONED_SECONDS
    return found
