"""Remembers which record answered which request, so that a repeated request changes nothing."""

from collections import OrderedDict
from collections.abc import Iterable

from pickwise.errors import InvalidError
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.journal import NextCommit

REMEMBERED = 20_000


class Requests:
    def __init__(self) -> None:
        self.seen: OrderedDict[str, tuple[int, bytes]] = OrderedDict()

    def record(self, key: RequestKey, offset: int) -> None:
        if key.id:
            self.seen[key.id] = offset, key.digest
            if len(self.seen) > REMEMBERED:
                self.seen.popitem(last=False)

    def offset(self, key: RequestKey, ahead: Iterable[RequestKey] = ()) -> int | None:
        """Where the request's event is, if it has one."""
        if key.id and any(other.id == key.id for other in ahead):
            raise NextCommit
        if key.id not in self.seen:
            return None
        offset, digest = self.seen[key.id]
        if digest != key.digest:
            raise InvalidError(f"request_id {key.id!r} was already used for a different request")
        return offset
