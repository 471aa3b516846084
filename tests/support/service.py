"""A real gRPC and HTTP server inside the test's own process."""

import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache

from pickwise.api.server import Addresses, serving
from pickwise.engine.engine import Engine
from pickwise.selection.toolkit import Toolkit
from pickwise.store.sqlite import SqliteStore
from pickwise.terms.registry import Registry
from pickwise.terms.scoring import TERM_SECONDS
from pickwise_client import Client


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


@dataclass
class Service:
    engine: Engine
    addresses: Addresses
    client: Client


@cache
def _installed(path):
    """Once for each `sys.path`, since finding the plugins takes longer than starting a server."""
    return Registry()


@contextmanager
def running(folder, store=None, plugins=(), term_seconds=TERM_SECONDS, **engine_options):
    toolkit = Toolkit(Registry(plugins) if plugins else _installed(tuple(sys.path)), term_seconds)
    with (
        closing(Engine(store or SqliteStore(folder), folder, toolkit, **engine_options)) as engine,
        serving(engine) as addresses,
        Client(addresses.grpc, retry_seconds=0) as client,
    ):
        yield Service(engine, addresses, client)
