"""The options of every subcommand that calls a server."""

import functools
from collections.abc import Callable
from typing import Any

import click

from pickwise.cli.options import FILE, setting
from pickwise.cli.parameters import add_options
from pickwise_client import Client
from pickwise_client.v1.campaigns_pb2 import Campaign


def _tls_option(flag: str, help: str, **details: Any) -> Any:
    """PICKWISE_TLS_CERT and its like are the server's, and one shell may run both."""
    variable = "PICKWISE_CLIENT_" + flag.removeprefix("--").upper().replace("-", "_")
    return click.option(flag, envvar=variable, help=help, **details)


_OPTIONS = (
    setting(
        "--server",
        default="127.0.0.1:50051",
        metavar="HOST:PORT",
        help="The server's gRPC address. Its token is read from PICKWISE_TOKEN.",
    ),
    _tls_option("--tls", "Use TLS, trusting the system's authorities.", is_flag=True),
    _tls_option("--tls-ca", "Use TLS, trusting this authority.", type=FILE),
    _tls_option("--tls-cert", "This client's certificate, for mutual TLS.", type=FILE),
    _tls_option("--tls-key", "That certificate's key.", type=FILE),
)


def task_of(campaign: Campaign) -> str:
    return campaign.settings.task or "class"


def remote(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the connection options, and calls the command with an open `client` in their place."""

    @functools.wraps(command)
    def connected(server: str, **arguments: Any) -> None:
        tls = {name: arguments.pop(name) for name in ("tls", "tls_ca", "tls_cert", "tls_key")}
        if (tls["tls_cert"] is None) != (tls["tls_key"] is None):
            raise click.UsageError("--tls-cert and --tls-key go together")
        with Client(server, **tls) as client:
            command(client=client, **arguments)

    return add_options(connected, *_OPTIONS)
