"""What the service needs of a store."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from pickwise.errors import NotReadyError

FORMAT_VERSION = 1
PAGE = 256  # records in one read


class Tail(NamedTuple):
    records: list[bytes]
    length: int  # of the whole log; 0 if there is none
    now: float  # seconds since 1970 on the store's clock


class Published(NamedTuple):
    """A campaign's weights, kept beside its log for operators to read."""

    campaign: str
    weights: Mapping[str, float]


class Store(Protocol):
    """Methods raise UnavailableError while the store cannot be reached."""

    def read(self, log: str, offset: int, count: int = PAGE) -> Tail:
        """Up to `count` records from `offset` on."""

    def append(
        self, log: str, offset: int, records: Sequence[bytes], published: Published | None = None
    ) -> bool:
        """Appends all the records durably if the log has exactly `offset`, and otherwise none."""

    def snapshot(self, log: str) -> bytes | None: ...

    def save_snapshot(self, log: str, snapshot: bytes) -> None:
        """Does nothing if there is no such log."""

    def weights(self, campaign: str) -> dict[str, float]: ...

    def drop(self, log: str, campaign: str | None = None) -> None:
        """Removes a log with its snapshot, and the named campaign's published weights."""

    def close(self) -> None: ...


def check_format(what: str, version: int, known: int = FORMAT_VERSION) -> None:
    if version > known:
        raise NotReadyError(
            f"{what} has format version {version}; this Pickwise reads up to {known}: upgrade it"
        )
