"""The HTTP interface: uvicorn, on a thread of its own."""

import asyncio
import math
import socket
import ssl
import threading
from concurrent.futures import Future

import uvicorn

from pickwise.api.dispatch import Dispatcher
from pickwise.api.web.app import Application
from pickwise.api.web.connections import IDLE_SECONDS, BoundedConnection
from pickwise.errors import UnavailableError


class _Uvicorn(uvicorn.Server):
    """Stops at once when idle, where uvicorn would take a fifth of a second."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.grace: Future[float] = Future()

    async def main_loop(self) -> None:
        self.config.timeout_graceful_shutdown = math.ceil(await asyncio.wrap_future(self.grace))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        if self.server_state.connections or self.server_state.tasks:
            await super().shutdown(sockets)


class HttpServer:
    def __init__(
        self, dispatcher: Dispatcher, address: str, tls: ssl.SSLContext | None = None
    ) -> None:
        listener = _listen(address)
        self.port: int = listener.getsockname()[1]
        self._application = Application(dispatcher)
        config = uvicorn.Config(
            self._application.asgi,
            loop="asyncio",
            http=BoundedConnection,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            ssl_context_factory=(lambda *_: tls) if tls else None,
        )
        self._server = _Uvicorn(config)
        self._thread = threading.Thread(
            target=self._server.run, args=[[listener]], name="http", daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def stop(self, grace: float) -> None:
        self._server.grace.set_result(grace)
        self._thread.join()
        self._application.close()


def _listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host.strip("[]"), int(port)), family=family, dualstack_ipv6=host == "[::]"
        )
    except OSError as error:
        raise UnavailableError(f"cannot listen on {address}: {error.strerror}") from error
    # Connections inherit this. Without it a reply's body would wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
