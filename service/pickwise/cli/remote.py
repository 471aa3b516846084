"""The options of every subcommand that calls a server."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pickwise.cli.options import setting
from pickwise_client import Client

_PEM = click.Path(exists=True, dir_okay=False, path_type=Path)
# PICKWISE_TLS_CERT and its like are the server's, and one shell may run both.
_OPTIONS = (
    setting(
        "--server",
        default="127.0.0.1:50051",
        metavar="HOST:PORT",
        help="The server's gRPC address. Its token is read from PICKWISE_TOKEN.",
    ),
    click.option(
        "--tls",
        is_flag=True,
        envvar="PICKWISE_CLIENT_TLS",
        help="Use TLS, trusting the system's authorities.",
    ),
    click.option(
        "--tls-ca",
        type=_PEM,
        envvar="PICKWISE_CLIENT_TLS_CA",
        help="Use TLS, trusting this authority.",
    ),
    click.option(
        "--tls-cert",
        type=_PEM,
        envvar="PICKWISE_CLIENT_TLS_CERT",
        help="This client's certificate, for mutual TLS.",
    ),
    click.option(
        "--tls-key", type=_PEM, envvar="PICKWISE_CLIENT_TLS_KEY", help="That certificate's key."
    ),
)


def remote(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the connection options, and calls the command with an open `client` in their place."""

    @functools.wraps(command)
    def connected(
        server: str,
        tls: bool,
        tls_ca: Path | None,
        tls_cert: Path | None,
        tls_key: Path | None,
        **arguments: Any,
    ) -> None:
        if (tls_cert is None) != (tls_key is None):
            raise click.UsageError("--tls-cert and --tls-key go together")
        with Client(server, tls=tls, tls_ca=tls_ca, tls_cert=tls_cert, tls_key=tls_key) as client:
            command(client=client, **arguments)

    for option in reversed(_OPTIONS):
        connected = option(connected)
    return connected
