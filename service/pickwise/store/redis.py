"""The production store. A log is a Redis list, and a script makes its appends conditional."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from pickwise.errors import ExhaustedError, InvalidError, NotReadyError, UnavailableError
from pickwise.store.base import FORMAT_VERSION, PAGE, Published, Tail, check_format

_READ = """
return {redis.call('LRANGE', KEYS[1], ARGV[1], ARGV[2]), redis.call('LLEN', KEYS[1]),
        redis.call('TIME')}
"""
# ARGV: the offset, the number of records, the records, then the weights' names and values.
_APPEND = """
if redis.call('LLEN', KEYS[1]) ~= tonumber(ARGV[1]) then return 0 end
local last = 2 + tonumber(ARGV[2])
for i = 3, last do redis.call('RPUSH', KEYS[1], ARGV[i]) end
if KEYS[2] then
    redis.call('DEL', KEYS[2])
    for i = last + 1, #ARGV, 2 do redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1]) end
end
return 1
"""
_SAVE_SNAPSHOT = (
    "if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('SET', KEYS[2], ARGV[1]) end"
)
_SAFE_SETTINGS = {"appendonly": "yes", "appendfsync": "always", "no-appendfsync-on-rewrite": "no"}
_MANAGED = (
    "If it is a managed, replicated Redis that keeps acknowledged writes, pass --redis-managed."
)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except redis.OutOfMemoryError as error:
        raise ExhaustedError("Redis has reached its maxmemory") from error
    except redis.RedisError as error:
        raise UnavailableError(f"Redis is unavailable: {error}") from error


class RedisStore:
    def __init__(self, url: str, *, managed: bool = False) -> None:
        try:
            # No retries: repeating an append whose reply was lost would report a false conflict.
            self._redis: Any = redis.Redis.from_url(
                url, retry=Retry(NoBackoff(), 0), socket_connect_timeout=3, socket_timeout=30
            )
        except ValueError:  # its message may quote the password
            raise InvalidError(
                "the Redis URL must look like redis://[:PASSWORD@]HOST:PORT/DB, or rediss:// for"
                " TLS, with special characters in the password percent-encoded"
            ) from None
        try:
            with _translated():
                self._redis.ping()
                if not managed:
                    self._check_durability()
                self._redis.set("pickwise:format", FORMAT_VERSION, nx=True)
                check_format("the data in Redis", int(self._redis.get("pickwise:format") or 0))
        except Exception:
            self.close()
            raise

    def _check_durability(self) -> None:
        try:
            settings = self._redis.config_get(*_SAFE_SETTINGS, "maxmemory-policy")
        except redis.ResponseError as error:
            raise NotReadyError(
                f"cannot check that Redis is durable, since CONFIG GET is refused. {_MANAGED}"
            ) from error
        fixes = [f"{key} {safe}" for key, safe in _SAFE_SETTINGS.items() if settings[key] != safe]
        if settings["maxmemory-policy"].startswith("allkeys"):
            fixes.append("maxmemory-policy noeviction")
        if fixes:
            raise NotReadyError(
                "this Redis could lose acknowledged labels. In its configuration, set:"
                f" {'; '.join(fixes)}. {_MANAGED}"
            )

    def read(self, log: str, offset: int, count: int = PAGE) -> Tail:
        with _translated():
            records, length, (seconds, microseconds) = self._redis.eval(
                _READ, 1, f"pickwise:log:{log}", offset, offset + count - 1
            )
        return Tail(records, length, int(seconds) + int(microseconds) / 1e6)

    def append(
        self, log: str, offset: int, records: Sequence[bytes], published: Published | None = None
    ) -> bool:
        keys, arguments = [f"pickwise:log:{log}"], [offset, len(records), *records]
        if published:
            keys.append(f"pickwise:weights:{published.campaign}")
            arguments += [part for pair in published.weights.items() for part in pair]
        with _translated():
            return bool(self._redis.eval(_APPEND, len(keys), *keys, *arguments))

    def snapshot(self, log: str) -> bytes | None:
        with _translated():
            snapshot: bytes | None = self._redis.get(f"pickwise:snapshot:{log}")
        return snapshot

    def save_snapshot(self, log: str, snapshot: bytes) -> None:
        with _translated():
            keys = f"pickwise:log:{log}", f"pickwise:snapshot:{log}"
            self._redis.eval(_SAVE_SNAPSHOT, 2, *keys, snapshot)

    def weights(self, campaign: str) -> dict[str, float]:
        with _translated():
            found = self._redis.hgetall(f"pickwise:weights:{campaign}")
        return {name.decode(): float(weight) for name, weight in found.items()}

    def drop(self, log: str, campaign: str | None = None) -> None:
        keys = [f"pickwise:log:{log}", f"pickwise:snapshot:{log}"]
        if campaign is not None:
            keys.append(f"pickwise:weights:{campaign}")
        with _translated():
            self._redis.unlink(*keys)

    def close(self) -> None:
        self._redis.close()
