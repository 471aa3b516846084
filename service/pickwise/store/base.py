"""What the service needs of a store."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from pickwise.errors import DamagedError, GoneError, NotReadyError

FORMAT_VERSION = 3  # a store takes it at the first write, so only reading leaves it as it was
PAGE = 256  # records in one read


class Tail(NamedTuple):
    records: list[bytes]
    length: int  # of the whole log; 0 if there is none
    now: float  # seconds since 1970 on the store's clock
    first: int = 0  # the offset of the log's first record, which is 0 until the log is trimmed


class Published(NamedTuple):
    """A campaign's weights, kept beside its log for operators to read."""

    campaign: str
    weights: Mapping[str, float]


class Store(Protocol):
    """Methods raise UnavailableError while the store cannot be reached."""

    def read(self, log: str, offset: int, count: int = PAGE) -> Tail:
        """Up to `count` records from `offset` on, or from the first kept one if that is later.

        Raises DamagedError rather than give a wrong one.
        """

    def append(
        self, log: str, offset: int, records: Sequence[bytes], published: Published | None = None
    ) -> bool:
        """Appends all the records durably if the log has exactly `offset`, and otherwise none."""

    def trim(self, log: str, offset: int, restated: bytes | None = None) -> None:
        """Drops the snapshot and the records before `offset`, all or none. Offsets do not change.

        `restated` takes the place of the record at `offset`. Does nothing unless the log has a
        record there, and some before it.
        """

    def purge(self) -> str:
        """Rewrites the store's files, which may still hold what was trimmed or dropped.

        Returns what is left for an operator to do, if anything is.
        """

    def snapshot(self, log: str) -> bytes | None: ...

    def save_snapshot(self, log: str, snapshot: bytes, offset: int = 0) -> None:
        """Keeps the state after `offset` records.

        Does nothing if there is no such log, or if the log has been trimmed up to that state, which
        may then hold what was erased.
        """

    def weights(self, campaign: str) -> dict[str, float]: ...

    def drop(self, log: str, campaign: str | None = None) -> None:
        """Removes a log with its snapshot, and the named campaign's published weights."""

    def close(self) -> None: ...


class LogGoneError(GoneError):
    """The log is not what it was: deleted by another server, or lost by the store."""

    def __init__(self, log: str) -> None:
        super().__init__(
            f"the store has lost records of {log}. Bring its data back, or restore a backup, then"
            " restart the servers",
            log.partition(":")[2],
        )


def checksums(log: str, offset: int, records: Sequence[bytes]) -> list[int]:
    """Each also covers its record's place, so a record that has moved fails too."""
    return [
        zlib.crc32(record, zlib.crc32(f"{log} {position}".encode()))
        for position, record in enumerate(records, offset)
    ]


def verify(log: str, offset: int, count: int, tail: Tail, stored: Sequence[int]) -> Tail:
    """Checks the answer to a read against the checksums that were stored with it."""
    offset = max(offset, tail.first)
    found = checksums(log, offset, tail.records)
    for index in range(min(count, tail.length - offset)):
        if index >= min(len(found), len(stored)) or found[index] != stored[index]:
            raise DamagedError(f"record {offset + index} of {log} is damaged: restore a backup")
    return tail


def check_format(what: str, version: int, known: int = FORMAT_VERSION) -> None:
    if version > known:
        raise NotReadyError(
            f"{what} has format version {version}; this Pickwise reads up to {known}: upgrade it"
        )
