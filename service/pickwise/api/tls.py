"""One certificate for both ports."""

import ssl
from dataclasses import dataclass
from pathlib import Path

import grpc

from pickwise.errors import InvalidError


@dataclass(frozen=True)
class Tls:
    """PEM files. With `client_ca`, every caller must show a certificate that it signed."""

    cert: Path
    key: Path
    client_ca: Path | None = None

    def for_http(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            # With no password given, OpenSSL would wait for one on the terminal.
            context.load_cert_chain(self.cert, self.key, password="")
        except OSError as error:
            raise InvalidError(
                f"{self.cert} and {self.key} must be a PEM certificate and its unencrypted key:"
                f" {error}"
            ) from error
        if self.client_ca:
            context.verify_mode = ssl.CERT_REQUIRED
            try:
                context.load_verify_locations(self.client_ca)
            except OSError as error:
                raise InvalidError(
                    f"{self.client_ca} must be a PEM certificate: {error}"
                ) from error
        return context

    def for_grpc(self) -> grpc.ServerCredentials:
        return grpc.ssl_server_credentials(
            [(self.key.read_bytes(), self.cert.read_bytes())],
            self.client_ca.read_bytes() if self.client_ca else None,
            require_client_auth=self.client_ca is not None,
        )
