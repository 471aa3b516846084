"""Both interfaces on one engine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from pickwise.api.dispatch import Dispatcher
from pickwise.api.grpc_server import GrpcServer
from pickwise.api.http_server import HttpServer
from pickwise.campaign.engine import Engine

GRACE_SECONDS = 20


@dataclass(frozen=True)
class Addresses:
    grpc: str
    http: str


@contextmanager
def serving(
    engine: Engine, listen: str = "127.0.0.1:0", http_listen: str = "127.0.0.1:0"
) -> Iterator[Addresses]:
    """Port 0 takes any free port. On the way out, calls in flight are given time to finish."""
    dispatcher, bound = Dispatcher(engine), []
    with ExitStack() as stack:
        for kind, address in ((HttpServer, http_listen), (GrpcServer, listen)):
            server = kind(dispatcher, address)
            server.start()
            stack.callback(server.stop, GRACE_SECONDS)
            bound.append(f"{address.rpartition(':')[0]}:{server.port}")
        yield Addresses(grpc=bound[1], http=bound[0])
