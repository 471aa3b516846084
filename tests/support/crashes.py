"""What kill -9 would leave at each step of a call: a copy of the files, made before every write.

A killed process loses only its memory, so the copy is what the next start would find.
"""

import shutil
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from pickwise.store import redis_scripts
from pickwise.store.files import Folder
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from support.processes import DURABLE, Redis
from support.service import running
from support.traces import PLAIN

_WRITES = [
    (Folder, "write"),
    (Path, "unlink"),
    *((SqliteStore, name) for name in ("append", "trim", "_shrink", "purge")),
    *((RedisStore, name) for name in ("append", "purge")),
]


@contextmanager
def before_each_write(action):
    """No write is under way while `action` runs."""
    turn, acting = threading.RLock(), []

    def preceded(write, is_step=lambda *_: True):
        def step(*arguments, **options):
            if not is_step(*arguments):
                return write(*arguments, **options)
            with turn:
                if not acting:
                    acting.append(action)
                    action()
                    acting.clear()
                return write(*arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in _WRITES:
            patch.setattr(owner, name, preceded(getattr(owner, name)))
        trims = redis_scripts.TRIM, redis_scripts.DROP_SPARE
        is_trim = lambda _store, script, *_: script in trims  # noqa: E731
        patch.setattr(RedisStore, "_run", preceded(RedisStore._run, is_trim))
        yield


def crashes_during(call, live, into):
    """Copies of the folder `live`, which has `data` and perhaps `redis`. The last is of the end."""
    copies = []

    def copy():
        ignored = shutil.ignore_patterns("*.log", "*-shm")
        copies.append(shutil.copytree(live, into / str(len(copies)), ignore=ignored))

    with before_each_write(copy):
        call()
    copy()
    return copies


@contextmanager
def started(folder):
    """A server on `folder`/data, and on a Redis if `folder` has one's files."""
    with ExitStack() as stack:
        store = None
        if (folder / "redis").exists():
            store = RedisStore(stack.enter_context(Redis(folder / "redis", *DURABLE, *PLAIN)).url)
        yield stack.enter_context(running(folder / "data", store))
