"""The connection to Redis, alone or in cluster mode, and the check of its settings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import ClusterCrossSlotError, RedisClusterException
from redis.retry import Retry

from pickwise.errors import ExhaustedError, InvalidError, UnavailableError

_OPTIONS: dict[str, Any] = {
    # Repeating an append whose reply was lost would report a false conflict.
    "retry": Retry(NoBackoff(), 0),
    "socket_connect_timeout": 3,
    "socket_timeout": 10,
    "max_connections": 10_000,  # one for each call in flight; the default is 100
}
_SAFE_SETTINGS = {"appendonly": "yes", "appendfsync": "always", "no-appendfsync-on-rewrite": "no"}
_NO_EVICTION = "maxmemory-policy noeviction"
_COULD_LOSE = "this Redis could lose acknowledged labels. In its configuration, set:"
_MANAGED = (
    "If it is a managed, replicated Redis that keeps acknowledged writes, pass --redis-managed."
)
# A managed Redis often refuses CONFIG, and still shows its eviction policy in INFO.
_POLICY_READERS: tuple[Callable[[Any], str], ...] = (
    lambda node: node.config_get("maxmemory-policy")["maxmemory-policy"],
    lambda node: node.info("memory")["maxmemory_policy"],
)


def _client(url: str) -> Any:
    with suppress(ValueError, TypeError):  # their messages may quote the password
        # An "@" further on means that part of the password was taken for the address.
        if url.count("@") == urlsplit(url).netloc.count("@"):
            client = redis.Redis.from_url(url, **_OPTIONS)
            client.connection_pool.make_connection()  # fails on an unknown option in the URL
            return client
    raise InvalidError(
        "the Redis URL must look like redis://[:PASSWORD@]HOST:PORT/DB, or rediss:// for TLS, with"
        " special characters in the password percent-encoded"
    )


class Link:
    """Use `client`, `node` and `risk` within `translated`."""

    def __init__(self, url: str, managed: bool) -> None:
        self.client, self.prefix = _client(url), "pickwise"
        self._url, self._managed, self._policy_readers = url, managed, list(_POLICY_READERS)

    def connect(self) -> None:
        """A script uses several keys. Where Redis has slots, a hash tag puts them all in one."""
        try:
            self.client.eval("return 1", 2, "pickwise:log:catalog", "pickwise:checksums:catalog")
        except ClusterCrossSlotError:
            self.prefix = "{pickwise}"
            if self.client.info().get("cluster_enabled"):  # or else a proxy finds the slot's node
                self.client.close()
                self.client = redis.RedisCluster.from_url(
                    self._url, require_full_coverage=False, **_OPTIONS
                )

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except redis.OutOfMemoryError as error:
            raise ExhaustedError("Redis has reached its maxmemory") from error
        except (redis.RedisError, RedisClusterException) as error:
            # After a failover the idle connections lead to a dead or demoted server too.
            if isinstance(self.client, redis.Redis):
                self.client.connection_pool.disconnect(inuse_connections=False)
            raise UnavailableError(f"Redis is unavailable: {error}") from error

    def node(self) -> Any:
        """The one server that has the keys."""
        if isinstance(self.client, redis.RedisCluster):
            return self.client.get_redis_connection(self.client.get_node_from_key(self.prefix))
        return self.client

    def risk(self) -> str | None:
        """Why a write would not be safe with the settings that Redis has now."""
        node = self.node()
        if self._managed:
            return f"{_COULD_LOSE} {_NO_EVICTION}" if _evicts(self._visible_policy(node)) else None
        # Before Redis 7, CONFIG GET takes one pattern.
        asking = node.pipeline(transaction=False)
        try:
            syncing, memory = asking.config_get("*append*").config_get("maxmemory-policy").execute()
        except redis.ResponseError:
            node.ping()  # it may be refusing every command
            return f"cannot check that Redis is durable, since CONFIG GET is refused. {_MANAGED}"
        fixes = [
            f"{key} {safe}" for key, safe in _SAFE_SETTINGS.items() if syncing.get(key) != safe
        ]
        if _evicts(memory.get("maxmemory-policy", "")):
            return f"{_COULD_LOSE} {'; '.join([*fixes, _NO_EVICTION])}"
        return f"{_COULD_LOSE} {'; '.join(fixes)}. {_MANAGED}" if fixes else None

    def _visible_policy(self, node: Any) -> str:
        """A way of asking that is refused is not tried again."""
        for read in self._policy_readers:
            try:
                return read(node)
            except redis.ResponseError, KeyError:
                node.ping()  # it may be refusing every command
                self._policy_readers = [
                    other for other in self._policy_readers if other is not read
                ]
        return ""


def _evicts(policy: str) -> bool:
    """The other policies evict only keys that expire, which none of ours does."""
    return policy.startswith("allkeys")
