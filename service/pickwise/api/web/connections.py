"""Bounds on connections, where uvicorn has none: on those that never finish a request."""

import asyncio
import contextlib
import socket
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from pickwise.api.web.refusals import refusal
from pickwise.errors import UnavailableError

MOST_CONNECTIONS = 512
IDLE_SECONDS = 75  # longer than a load balancer's usual minute, so that it hangs up first
_MOST_TOLD = 128  # further connections that are told why they are refused; the rest are dropped
_LEAST_BYTES = 1024  # less than this in IDLE_SECONDS is no progress


class BoundedConnection(H11Protocol):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._received = 0
        self._watch(None)
        if len(self.connections) > MOST_CONNECTIONS + _MOST_TOLD:
            transport.abort()
        elif len(self.connections) > MOST_CONNECTIONS:
            error = UnavailableError(f"over the limit of {MOST_CONNECTIONS} HTTP connections")
            self.app = refusal(error)
            self.app.headers["Connection"] = "close"

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        raw = self.transport.get_extra_info("socket")
        if not self.transport.is_closing():
            super().shutdown()
        if self.scheme == "https" and self.transport.is_closing() and raw is not None:
            with contextlib.suppress(OSError):  # or TLS waits for an idle client's farewell
                raw.shutdown(socket.SHUT_RD)

    def _should_upgrade(self) -> bool:
        """uvicorn would log two warnings for each request that offers HTTP/2."""
        return False

    def _watch(self, before: object) -> None:
        cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
        answering = cycle is not None and not (cycle.more_body or cycle.response_started)
        progress = cycle, answering, self._received // _LEAST_BYTES, unsent
        self._timer: asyncio.TimerHandle = self.loop.call_later(IDLE_SECONDS, self._watch, progress)
        if progress == before and not answering:
            self.transport.abort()
