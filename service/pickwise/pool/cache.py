"""One memory budget for everything that this process can work out again."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Protocol
from weakref import WeakValueDictionary


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Key = tuple[Hashable, ...]  # starts with the uid of the pool or campaign that it belongs to


class Cache:
    """Drops the least recently used values once they take more than `limit` bytes."""

    def __init__(self, limit: float = float("inf")) -> None:
        self.limit = limit
        self.nbytes = 0
        self._values: OrderedDict[Key, tuple[Any, int]] = OrderedDict()
        self._makers: WeakValueDictionary[Key, threading.Lock] = WeakValueDictionary()
        self._renewing: dict[Key, bool] = {}  # whether each is still wanted
        self._lock = threading.Lock()

    def update[Value: Sized](self, key: Key, renew: Callable[[Value | None], Value]) -> Value:
        """Replaces a value by `renew` of it. Callers with the same key take turns."""
        with self._lock:
            turn = self._makers.setdefault(key, threading.Lock())
        with turn:
            with self._lock:
                old, self._renewing[key] = self.peek(key), True
            try:
                value = renew(old)
                size = value.nbytes
                with self._lock:
                    if self._renewing[key]:
                        self._store(key, value, size)
            finally:
                with self._lock:
                    del self._renewing[key]
            return value

    def _store(self, key: Key, value: Sized, size: int) -> None:
        self.nbytes += size - self._values.pop(key, (None, 0))[1]
        self._values[key] = value, size
        while self.nbytes > self.limit and len(self._values) > 1:
            self.nbytes -= self._values.popitem(last=False)[1][1]

    def get[Value: Sized](self, key: Key, make: Callable[[], Value]) -> Value:
        def keep_or_make(old: Value | None) -> Value:
            return make() if old is None else old

        return self.update(key, keep_or_make)

    def peek(self, key: Key) -> Any:
        """None if there is no such value."""
        return self._values.get(key, (None, 0))[0]

    def forget(self, *prefix: Hashable) -> None:
        """Also what is being made just now, perhaps from an item that has been erased."""
        with self._lock:
            self._renewing |= {key: False for key in self._renewing if key[: len(prefix)] == prefix}
            for key in [key for key in self._values if key[: len(prefix)] == prefix]:
                self.nbytes -= self._values.pop(key)[1]


CACHE = Cache()
