"""Files that are being written for an event of a pool's log."""

import contextlib
import zlib
from collections.abc import Callable
from typing import Self

from google.protobuf.message import Message

from pickwise.arrays import Floats
from pickwise.errors import ExhaustedError, ExistsError, InvalidError, NotFoundError, StaleError
from pickwise.pool.segments import SEGMENT_SUFFIX, segment_parts
from pickwise.pool.state import PoolState
from pickwise.store.events.pool_pb2 import PoolEvent
from pickwise.store.files import encode_message
from pickwise.store.journal import Journal


def draft_tag(state: PoolState) -> str:
    """Ends the name of every file that may yet be committed.

    The checkpoint's number alone would not do. After a restore into the old data folder, the files
    of the lost history would pass for drafts, and outlive an erasure.
    """
    checkpoint = [str(state.counts.checkpoints), *sorted(state.checkpoint.pages.values())]
    return f"{zlib.crc32(' '.join(checkpoint).encode()):08x}"


class Draft:
    """It can be committed only until the next checkpoint. Begin it under the journal's lock.

    So a sweep can tell the files that a crash has left from those of a call under way, on any
    replica and with no clock. Leaving the `with` block deletes the files unless the log names them.
    """

    def __init__(self, journal: Journal[PoolEvent], state: PoolState) -> None:
        self._journal, self._state, self._tag = journal, state, draft_tag(state)
        self._files: list[str] = []
        self.is_named = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for name in () if self.is_named else self._files:
            with contextlib.suppress(OSError):
                (self._state.folder.data / name).unlink()

    def write_vectors(self, vectors: Floats) -> str:
        return self._write(SEGMENT_SUFFIX, *segment_parts(vectors))

    def write_message(self, suffix: str, message: Message) -> str:
        return self._write(suffix, encode_message(message))

    def commit(self, decide: Callable[[], PoolEvent | None]) -> bool:
        def if_current() -> list[PoolEvent]:
            event = decide() if draft_tag(self._state) == self._tag else None
            return [] if event is None else [event]

        self._state.folder.sync()
        self.is_named = True  # after most errors the append may have gone through
        try:
            self.is_named = bool(self._journal.commit_first(if_current))
        except ExhaustedError, ExistsError, InvalidError, NotFoundError:
            self.is_named = False
            raise
        return self.is_named

    def _write(self, suffix: str, *parts: bytes | memoryview) -> str:
        folder = self._state.folder
        name = folder.write(suffix, *parts, tag=self._tag, check=self._check, sync_later=True)
        self._files.append(name)
        return name

    def _check(self) -> None:
        """What it is about to write may be of an item that has just been erased."""
        self._journal.refresh()
        if draft_tag(self._state) != self._tag:
            raise StaleError(uid=self._state.folder.uid)
