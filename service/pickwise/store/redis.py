"""The production store. A log is a Redis list, and a script makes its appends conditional."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from pickwise.errors import ExhaustedError, InvalidError, NotReadyError, UnavailableError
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

# Every script begins with this. KEYS: the log, and its checksums at four bytes a record. ARGV: the
# length at which this server last saw the log, and the checksum that it then ended with. A Redis
# that came back with less data fails the test, even if others have appended to it since.
_INTACT = """
local length, seen = redis.call('LLEN', KEYS[1]), tonumber(ARGV[1])
if redis.call('STRLEN', KEYS[2]) ~= 4 * length or length > 0 and seen > 0
    and redis.call('GETRANGE', KEYS[2], 4 * seen - 4, 4 * seen - 1) ~= ARGV[2] then return false end
"""
# Further ARGV: the offset and the count.
_READ = """
local first = tonumber(ARGV[3])
local stop = math.min(first + ARGV[4], length)
if stop <= first then return {{}, '', length, redis.call('TIME')} end
return {redis.call('LRANGE', KEYS[1], first, stop - 1),
        redis.call('GETRANGE', KEYS[2], 4 * first, 4 * stop - 1), length, redis.call('TIME')}
"""
# Further ARGV: the offset, the checksums, the records, then the weights' names and values.
_APPEND = """
if length ~= tonumber(ARGV[3]) then return 0 end
local last = 4 + #ARGV[4] / 4
redis.call('APPEND', KEYS[2], ARGV[4])
for i = 5, last do redis.call('RPUSH', KEYS[1], ARGV[i]) end
if KEYS[3] then
    redis.call('DEL', KEYS[3])
    for i = last + 1, #ARGV, 2 do redis.call('HSET', KEYS[3], ARGV[i], ARGV[i + 1]) end
end
return 1
"""
_SAVE_SNAPSHOT = "if length > 0 then redis.call('SET', KEYS[3], ARGV[3]) end return 1"
_SAFE_SETTINGS = {"appendonly": "yes", "appendfsync": "always", "no-appendfsync-on-rewrite": "no"}
_MANAGED = (
    "If it is a managed, replicated Redis that keeps acknowledged writes, pass --redis-managed."
)


def _key(kind: str, name: str) -> str:
    return f"pickwise:{kind}:{name}"


def _client(url: str) -> Any:
    with suppress(ValueError, TypeError):  # their messages may quote the password
        # An "@" further on means that part of the password was taken for the address.
        if url.count("@") == urlsplit(url).netloc.count("@"):
            client = redis.Redis.from_url(
                url,
                # Repeating an append whose reply was lost would report a false conflict.
                retry=Retry(NoBackoff(), 0),
                socket_connect_timeout=3,
                socket_timeout=10,
                max_connections=10_000,  # one for each call in flight; the default is 100
            )
            client.connection_pool.make_connection()  # fails on an unknown option in the URL
            return client
    raise InvalidError(
        "the Redis URL must look like redis://[:PASSWORD@]HOST:PORT/DB, or rediss:// for TLS, with"
        " special characters in the password percent-encoded"
    )


class RedisStore:
    def __init__(self, url: str, *, managed: bool = False) -> None:
        self._managed = managed
        self._seen: dict[str, tuple[int, bytes]] = {}
        self._redis = _client(url)
        try:
            with self._translated():
                self._redis.ping()
                if risk := self._risk():
                    raise NotReadyError(risk)
                if (version := self._redis.get("pickwise:format")) is None:
                    self._redis.set("pickwise:format", FORMAT_VERSION, nx=True)
                check_format("the data in Redis", int(version or 0))
        except Exception:
            self.close()
            raise

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except redis.OutOfMemoryError as error:
            raise ExhaustedError("Redis has reached its maxmemory") from error
        except redis.RedisError as error:
            # After a failover the idle connections lead to a dead or demoted server too.
            self._redis.connection_pool.disconnect(inuse_connections=False)
            raise UnavailableError(f"Redis is unavailable: {error}") from error

    def _risk(self) -> str | None:
        """Why a write would not be safe with the settings that Redis has now."""
        if self._managed:
            return None
        # Before Redis 7, CONFIG GET takes one pattern.
        asking = self._redis.pipeline(transaction=False)
        try:
            syncing, memory = asking.config_get("*append*").config_get("maxmemory-policy").execute()
        except redis.ResponseError:
            self._redis.ping()  # it may be refusing every command
            return f"cannot check that Redis is durable, since CONFIG GET is refused. {_MANAGED}"
        fixes = [
            f"{key} {safe}" for key, safe in _SAFE_SETTINGS.items() if syncing.get(key) != safe
        ]
        if memory.get("maxmemory-policy", "").startswith("allkeys"):
            fixes.append("maxmemory-policy noeviction")
        if not fixes:
            return None
        return (
            "this Redis could lose acknowledged labels. In its configuration, set:"
            f" {'; '.join(fixes)}. {_MANAGED}"
        )

    def _run(self, script: str, log: str, more_keys: Sequence[str], *arguments: object) -> Any:
        keys = _key("log", log), _key("checksums", log), *more_keys
        seen = self._seen.get(log, (0, b""))
        with self._translated():
            answer = self._redis.eval(_INTACT + script, len(keys), *keys, *seen, *arguments)
        if answer is None:
            raise LogGoneError(log)
        return answer

    def _note(self, log: str, offset: int, packed: bytes) -> None:
        length = offset + len(packed) // 4
        if packed and length > self._seen.get(log, (0, b""))[0]:
            self._seen[log] = length, packed[-4:]

    def read(self, log: str, offset: int, count: int = PAGE) -> Tail:
        records, packed, length, (seconds, microseconds) = self._run(_READ, log, (), offset, count)
        tail = Tail(records, length, int(seconds) + int(microseconds) / 1e6)
        verify(log, offset, count, tail, struct.unpack(f"<{len(records)}I", packed))
        self._note(log, offset, packed)
        return tail

    def append(
        self, log: str, offset: int, records: Sequence[bytes], published: Published | None = None
    ) -> bool:
        with self._translated():
            if risk := self._risk():  # Redis may have been restarted or reconfigured
                raise UnavailableError(risk)
        packed = struct.pack(f"<{len(records)}I", *checksums(log, offset, records))
        keys = [_key("weights", published.campaign)] if published else []
        weights = [part for pair in published.weights.items() for part in pair] if published else []
        if not self._run(_APPEND, log, keys, offset, packed, *records, *weights):
            return False
        self._note(log, offset, packed)
        return True

    def snapshot(self, log: str) -> bytes | None:
        with self._translated():
            snapshot: bytes | None = self._redis.get(_key("snapshot", log))
        return snapshot

    def save_snapshot(self, log: str, snapshot: bytes) -> None:
        self._run(_SAVE_SNAPSHOT, log, [_key("snapshot", log)], snapshot)

    def weights(self, campaign: str) -> dict[str, float]:
        with self._translated():
            found = self._redis.hgetall(_key("weights", campaign))
        return {name.decode(): float(weight) for name, weight in found.items()}

    def drop(self, log: str, campaign: str | None = None) -> None:
        keys = [_key(kind, log) for kind in ("log", "checksums", "snapshot")]
        if campaign is not None:
            keys.append(_key("weights", campaign))
        with self._translated():
            self._redis.unlink(*keys)
        self._seen.pop(log, None)

    def close(self) -> None:
        self._redis.close()
