"""A pool or a campaign as a backup follows it: its state, its records and the files they name."""

from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import Message

from pickwise.backup.archive import log_of, write_record
from pickwise.campaign.state import CampaignState
from pickwise.pool.segments import Piece
from pickwise.pool.state import PoolState
from pickwise.store.base import LogGoneError, Store
from pickwise.store.events.campaign_pb2 import CampaignEvent
from pickwise.store.events.catalog_pb2 import Entry
from pickwise.store.events.pool_pb2 import PoolEvent
from pickwise.store.files import Folder
from pickwise.store.journal import Journal


class Source[Event: Message]:
    """Keeps the records as it reads them, since the store may have trimmed them by the end."""

    def __init__(self, entry: Entry, store: Store, kind: type[Event], scratch: Path) -> None:
        self.entry, self.records = entry, scratch / entry.uid
        self.journal = Journal(store, log_of(entry), kind, self._follow)
        self.start = 0  # the offset of the first of `records`

    def apply(self, event: Event, offset: int) -> bool:
        """Returns whether the event restates the whole state."""
        raise NotImplementedError

    def files(self) -> Iterator[str]:
        """Those that the records need, with the ones that will be replaced soonest first."""
        raise NotImplementedError

    def _follow(self, event: Event, offset: int) -> None:
        if self.apply(event, offset):
            self.start = offset
            self._file.truncate(0)
        write_record(self._file, event.SerializeToString())

    def catch_up(self) -> None:
        with self.records.open("ab") as self._file:
            self.journal.refresh()
            while self.journal.first > self.start:  # the records that were trimmed must go here too
                self.journal.offset, self.start = 0, self.journal.first
                self.journal.refresh()
        if not self.journal.offset:
            raise LogGoneError(self.journal.log)


class CampaignSource(Source[CampaignEvent]):
    def __init__(self, entry: Entry, store: Store, scratch: Path) -> None:
        super().__init__(entry, store, CampaignEvent, scratch)
        self.snapshot = store.snapshot(log_of(entry))  # before the log, so that it is not ahead
        self.state = CampaignState()

    def apply(self, event: CampaignEvent, offset: int) -> bool:
        self.state.apply(event, offset)
        return event.HasField("restated")

    def files(self) -> Iterator[str]:
        # The file of small submissions has the highest number.
        return (f.name for f in sorted(self.state.predictions.values(), key=lambda f: -f.shard))


class PoolSource(Source[PoolEvent]):
    def __init__(self, entry: Entry, store: Store, scratch: Path, folder: Folder) -> None:
        super().__init__(entry, store, PoolEvent, scratch)
        self.state = PoolState(folder, entry.dim)
        self._pieces: dict[str, list[Piece]] = {}

    def apply(self, event: PoolEvent, offset: int) -> bool:
        self.state.apply(event, offset)
        return event.HasField("checkpoint")

    def files(self) -> Iterator[str]:
        self._pieces = defaultdict(list)
        for shard in self.state.pieces.values():
            for piece in shard:
                self._pieces[piece.segment].append(piece)
        return iter(sorted(self.state.files(), key=lambda name: (name in self._pieces, name)))

    def check_segment(self, name: str) -> None:
        """Of one that `files` has given."""
        for piece in self._pieces[name]:
            deque(piece.read(self.state.folder, self.entry.dim), maxlen=0)
