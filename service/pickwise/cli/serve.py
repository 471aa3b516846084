import os
import re
import signal
import threading
from contextlib import closing
from pathlib import Path

import click

from pickwise.api.server import serving
from pickwise.campaign.engine import Engine
from pickwise.cli.options import plugin_option, setting
from pickwise.cli.resources import memory_limit, open_executor, use_device
from pickwise.cli.terms import load_registry
from pickwise.pool.cache import CACHE
from pickwise.pool.epochs import EXACT_ITEMS
from pickwise.selection.assessment import Toolkit
from pickwise.store.base import Store
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from pickwise.terms.scoring import TERM_SECONDS
from pickwise.threads import single_threaded_libraries


def _address(ctx: click.Context, param: click.Parameter, value: str) -> str:
    match = re.fullmatch(r".+:(\d{1,5})", value)
    if not match or int(match[1]) > 65535:
        raise click.BadParameter("must be HOST:PORT")
    return value


@click.command()
@setting(
    "--listen", default="127.0.0.1:50051", callback=_address, metavar="HOST:PORT", help="For gRPC."
)
@setting(
    "--http-listen",
    default="127.0.0.1:8051",
    callback=_address,
    metavar="HOST:PORT",
    help="For HTTP.",
)
@setting(
    "--data-dir",
    default="pickwise-data",
    type=click.Path(file_okay=False, path_type=Path),
    help="Holds the vectors, and without --redis-url all other state.",
)
@setting("--redis-url", metavar="URL", help="Keep state in Redis in place of SQLite.")
@setting(
    "--redis-managed",
    is_flag=True,
    help="Trust a managed, replicated Redis without checking its settings.",
)
@setting("--dask-scheduler", metavar="ADDRESS", help="Run pool-wide work on this Dask cluster.")
@setting(
    "--device", default="cpu", help="The torch device for the head and the pass over the pool."
)
@setting(
    "--memory-limit",
    "memory",
    metavar="SIZE",
    help="For pools and models held in memory, such as 8GB.  [default: 60% of what there is]",
)
@setting(
    "--exact-items",
    default=EXACT_ITEMS,
    type=click.IntRange(0, 32767),
    help="Larger pools take the approximate path.",
)
@setting(
    "--term-timeout",
    default=TERM_SECONDS,
    type=click.FloatRange(0, 86400, min_open=True),
    help="Seconds that one call to a term may take.",
)
@plugin_option
def serve(
    listen: str,
    http_listen: str,
    data_dir: Path,
    redis_url: str | None,
    redis_managed: bool,
    dask_scheduler: str | None,
    device: str,
    memory: str | None,
    exact_items: int,
    term_timeout: float,
    plugins: tuple[str, ...],
) -> None:
    """Run the service until SIGTERM or Ctrl-C."""
    single_threaded_libraries()
    use_device(device)
    CACHE.limit = memory_limit(memory)
    toolkit = Toolkit(load_registry(plugins), term_timeout)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    store: Store = (
        RedisStore(redis_url, managed=redis_managed) if redis_url else SqliteStore(data_dir)
    )
    engine = Engine(store, data_dir, toolkit, open_executor(dask_scheduler), exact_items)
    with closing(engine), serving(engine, listen, http_listen) as addresses:
        click.echo(f"Serving gRPC on {addresses.grpc} and HTTP on {addresses.http}")
        stopping.wait()
    os._exit(0)  # a normal exit would wait for any term that hangs
