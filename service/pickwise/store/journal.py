"""Keeps state in step with a log, and commits changes to it."""

import threading
from collections.abc import Callable, Sequence

from google.protobuf.message import Message

from pickwise.batching import Batcher
from pickwise.errors import GoneError
from pickwise.instruments import STORE_SECONDS
from pickwise.store.base import LogGoneError, Published, Store
from pickwise.store.records import parse

# Looks at the state, and at the events that will be committed just ahead, and returns the events to
# append. It runs again if another server appends first.
type Decision[Event: Message] = Callable[[Sequence[Event]], Sequence[Event]]


class NextCommit(Exception):  # a signal, not an error
    """Raised by a decision that must first see the effect of the events ahead of it."""


class Journal[Event: Message]:
    """Hold `lock` while reading the state that `apply` builds.

    A journal that has not read as far as a trim goes on from the first kept record. So `apply` must
    take that record as the whole state, whatever it had before.
    """

    def __init__(
        self,
        store: Store,
        log: str,
        kind: type[Event],
        apply: Callable[[Event, int], None],
        publish: Callable[[Sequence[Event]], Published | None] = lambda _: None,
    ) -> None:
        self.store, self.log = store, log
        self.lock = threading.RLock()
        self.offset = 0
        self.first = 0  # where the log began when it was last read
        self.now = 0.0
        self._folded = 0, 0  # records after the first, and their bytes
        self._kind, self._apply, self._publish = kind, apply, publish
        self._commits = Batcher(self._commit_together)

    def refresh(self) -> None:
        """Applies whatever was appended before this call."""
        while True:
            start = self.offset
            with STORE_SECONDS.labels("read").time():
                tail = self.store.read(self.log, start)
            if tail.length < start:
                raise LogGoneError(self.log)
            start = max(start, tail.first)
            events = [self._parse(record, at) for at, record in enumerate(tail.records, start)]
            try:
                with self.lock:
                    self.now = max(self.now, tail.now)
                    self._note_first(tail.first)
                    self._fold(events, start)
            except GoneError:  # a trim since the read may have freed a file that the record names
                if self.store.read(self.log, 0, 0).first <= max(self.offset - 1, tail.first):
                    raise
            if self.offset >= tail.length:
                return

    def event_at(self, offset: int) -> Event:
        """Or, if that has been trimmed, the one that restates it."""
        tail = self.store.read(self.log, offset, 1)
        if not tail.records:
            raise LogGoneError(self.log)
        return self._parse(tail.records[0], max(offset, tail.first))

    def trim(self, offset: int, restated: Event | None = None) -> None:
        """Drops the records before `offset`, where a record must restate the whole state.

        Either the one that is there does, or `restated` takes its place, and gives the state just
        after it. That needs no append, so it cannot lose a race with other servers' writes.
        """
        record = None if restated is None else restated.SerializeToString()
        self.store.trim(self.log, offset, record)
        with self.lock:
            self._note_first(offset)

    @property
    def untrimmed_bytes(self) -> int:
        """About how much the log has grown since it was trimmed, to judge by the records seen."""
        count, size = self._folded
        return (self.offset - self.first - 1) * size // max(count, 1)

    def _note_first(self, first: int) -> None:
        if first > self.first:
            self.first, self._folded = first, (0, 0)

    def commit(self, decide: Decision[Event]) -> Sequence[Event]:
        """Returns once the decision's events are durable. Waiting calls share one append."""
        return self._commits.submit(decide)

    def commit_first(self, decide: Callable[[], Sequence[Event]]) -> Sequence[Event]:
        """For a decision that must see the effect of every event before it."""

        def with_none_ahead(ahead: Sequence[Event]) -> Sequence[Event]:
            if ahead:
                raise NextCommit
            return decide()

        return self.commit(with_none_ahead)

    def _parse(self, record: bytes, offset: int) -> Event:
        return parse(self._kind, record, f"record {offset} of {self.log}")

    def _fold(self, events: Sequence[Event], start: int) -> None:
        for offset, event in enumerate(events, start):
            if offset >= self.offset:  # another thread may have applied the first few
                self._apply(event, offset)
                self.offset = offset + 1
                if offset > self.first:
                    self._folded = self._folded[0] + 1, self._folded[1] + event.ByteSize()

    def _commit_together(
        self, decisions: list[Decision[Event]]
    ) -> list[Sequence[Event] | Exception]:
        while True:
            self.refresh()
            events: list[Event] = []
            outcomes: list[Sequence[Event] | Exception] = []
            with self.lock:
                start = self.offset
                for decide in decisions:
                    try:
                        decided = decide(events)
                    except NextCommit:
                        break
                    except Exception as error:
                        outcomes.append(error)
                    else:
                        outcomes.append(decided)
                        events += decided
                published = self._publish(events) if events else None
            if not events:
                return outcomes
            records = [event.SerializeToString() for event in events]
            with STORE_SECONDS.labels("append").time():
                appended = self.store.append(self.log, start, records, published)
            if appended:
                try:
                    with self.lock:
                        self._fold(events, start)
                except GoneError:
                    self.refresh()
                return outcomes
