"""The HTTP interface."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST

from pickwise.api.dispatch import Dispatcher
from pickwise.api.metrics import exposition
from pickwise.errors import UnavailableError


class HttpServer:
    def __init__(self, dispatcher: Dispatcher, address: str) -> None:
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                if self.path != "/metrics":
                    self.send_error(404)
                    return
                body = exposition(dispatcher.engine)
                self.send_response(200)
                self.send_header("Content-Type", CONTENT_TYPE_LATEST)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: Any) -> None:
                """Scrapes are not worth a line each."""

        host, _, port = address.rpartition(":")

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        try:
            self._server = Server((host.strip("[]"), int(port)), Handler)
        except OSError as error:
            raise UnavailableError(f"cannot listen on {address}: {error.strerror}") from error
        self.port = self._server.server_port

    def start(self) -> None:
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self, grace: float) -> None:
        self._server.shutdown()
        self._server.server_close()
