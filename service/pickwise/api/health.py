"""The standard gRPC health service, answering from the server's readiness."""

import threading
from collections.abc import Callable
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2

from pickwise.api.methods import SERVICE
from pickwise.api.readiness import Readiness
from pickwise.threads import thread_pool

WATCH_SECONDS = 1.0
_Status = health_pb2.HealthCheckResponse
# Anyone may call, so a caller that stalls must not hold the threads that answer the API.
_THREADS = thread_pool("health", 32)


class Health(health.HealthServicer):  # type: ignore[misc]
    def __init__(self, readiness: Readiness) -> None:
        super().__init__(experimental_thread_pool=_THREADS)
        self._readiness, self._status = readiness, None
        self._senders: set[Callable[[Any], None]] = set()
        self._follower: threading.Thread | None = None
        self._guard = threading.Lock()

    def Check(self, request: Any, context: grpc.ServicerContext) -> Any:
        self._update()
        return super().Check(request, context)

    Check.experimental_thread_pool = _THREADS  # type: ignore[attr-defined]

    def Watch(self, request: Any, context: grpc.ServicerContext, send: Any = None) -> Any:
        self._update()
        super().Watch(request, context, send)
        with self._guard:
            self._senders.add(send)
            if self._follower is None:
                self._follower = threading.Thread(target=self._follow, daemon=True)
                self._follower.start()
        context.add_callback(lambda: self._senders.discard(send))

    def end_watches(self) -> None:
        """A watch never ends by itself, so it would use up all the time given to drain."""
        self.enter_graceful_shutdown()
        for send in self._senders.copy():
            send(None)

    def _follow(self) -> None:
        while not self._readiness.draining.wait(WATCH_SECONDS):
            if self._senders:
                self._update()
        self.enter_graceful_shutdown()

    def _update(self) -> None:
        status = _Status.NOT_SERVING if self._readiness.problem() else _Status.SERVING
        with self._guard:
            if status != self._status:
                self._status = status
                for name in (health.OVERALL_HEALTH, SERVICE.full_name):
                    self.set(name, status)
