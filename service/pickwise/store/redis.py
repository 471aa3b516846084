"""The production store. A log is a Redis list, and a script makes its appends conditional."""

import struct
from collections.abc import Sequence
from typing import Any

from pickwise.errors import NotReadyError, UnavailableError
from pickwise.store import redis_scripts as scripts
from pickwise.store.base import (
    FORMAT_VERSION,
    PAGE,
    LogGoneError,
    Published,
    Tail,
    check_format,
    checksums,
    verify,
)
from pickwise.store.redis_files import rewrite_files
from pickwise.store.redis_link import Link

_PARTS = "length", "log", "checksums", "log-2", "checksums-2", "snapshot"


def _packed(log: str, offset: int, records: Sequence[bytes]) -> bytes:
    return struct.pack(f"<{len(records)}I", *checksums(log, offset, records))


class RedisStore:
    def __init__(self, url: str, *, managed: bool = False) -> None:
        self._seen: dict[str, tuple[int, bytes]] = {}
        self._link = link = Link(url, managed)
        try:
            with link.translated():
                link.connect()
                if risk := link.risk():
                    raise NotReadyError(risk)
                self._version = int(link.client.get(self._key("format")) or 0)
            check_format("the data in Redis", self._version)
        except Exception:
            self.close()
            raise

    def _key(self, *parts: str) -> str:
        return ":".join([self._link.prefix, *parts])

    def _run(self, script: str, log: str, more_keys: Sequence[str], *arguments: object) -> Any:
        keys = *(self._key(kind, log) for kind in _PARTS), *more_keys
        seen = self._seen.get(log, (0, b""))
        with self._link.translated():
            answer = self._link.client.eval(script, len(keys), *keys, *seen, *arguments)
        if answer is None:
            raise LogGoneError(log)
        return answer

    def _note(self, log: str, offset: int, packed: bytes) -> None:
        length = offset + len(packed) // 4
        if packed and length > self._seen.get(log, (0, b""))[0]:
            self._seen[log] = length, packed[-4:]

    def read(self, log: str, offset: int, count: int = PAGE) -> Tail:
        records, packed, first, length, time = self._run(scripts.READ, log, (), offset, count)
        tail = Tail(records, length, int(time[0]) + int(time[1]) / 1e6, first)
        verify(log, offset, count, tail, struct.unpack(f"<{len(records)}I", packed))
        self._note(log, max(offset, first), packed)
        return tail

    def _prepare_to_write(self) -> None:
        with self._link.translated():
            if risk := self._link.risk():  # Redis may have been restarted or reconfigured
                raise UnavailableError(risk)
            if self._version < FORMAT_VERSION:
                self._link.client.set(self._key("format"), FORMAT_VERSION)
                self._version = FORMAT_VERSION

    def append(
        self, log: str, offset: int, records: Sequence[bytes], published: Published | None = None
    ) -> bool:
        self._prepare_to_write()
        packed = _packed(log, offset, records)
        keys = [self._key("weights", published.campaign)] if published else []
        weights = [part for pair in published.weights.items() for part in pair] if published else []
        if not self._run(scripts.APPEND, log, keys, offset, packed, *records, *weights):
            return False
        self._note(log, offset, packed)
        return True

    def trim(self, log: str, offset: int, restated: bytes | None = None) -> None:
        self._prepare_to_write()
        new = () if restated is None else (restated, _packed(log, offset, [restated]))
        self._run(scripts.TRIM, log, (), offset, *new)
        self._run(scripts.DROP_SPARE, log, ())

    def purge(self) -> str:
        with self._link.translated():
            return rewrite_files(self._link.node())

    def snapshot(self, log: str) -> bytes | None:
        with self._link.translated():
            snapshot: bytes | None = self._link.client.get(self._key("snapshot", log))
        return snapshot

    def save_snapshot(self, log: str, snapshot: bytes, offset: int = 0) -> None:
        self._run(scripts.SAVE_SNAPSHOT, log, (), offset, snapshot)

    def weights(self, campaign: str) -> dict[str, float]:
        with self._link.translated():
            found = self._link.client.hgetall(self._key("weights", campaign))
        return {name.decode(): float(weight) for name, weight in found.items()}

    def drop(self, log: str, campaign: str | None = None) -> None:
        keys = [self._key(kind, log) for kind in _PARTS]
        if campaign is not None:
            keys.append(self._key("weights", campaign))
        with self._link.translated():
            self._link.client.unlink(*keys)
        self._seen.pop(log, None)

    def close(self) -> None:
        self._link.client.close()
