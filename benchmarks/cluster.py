"""The pool-wide stage on Dask workers beside the local path, and a pool larger than any process.

python -m benchmarks.cluster speed [--items N]
python -m benchmarks.cluster memory [--items N] [--dim N] [--limit GB]
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click
import httpx
from benchmarks.harness import Mixture, peak_bytes, row, serving, timed
from prometheus_client.parser import text_string_to_metric_families
from tests.support.cluster import Scheduler, Worker
from tests.support.processes import Server

from pickwise_client import Client

ROUNDS = 15
AS_UNDER_A_NANNY = {"MALLOC_TRIM_THRESHOLD_": "65536"}  # the workers run without, to be measured


@contextmanager
def cluster(workers: int, memory_limit: float = 0) -> Iterator[tuple[Scheduler, list[Worker]]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        scheduler, limit = stack.enter_context(Scheduler(folder)), int(memory_limit)
        started = (
            Worker(folder, scheduler, number, "--memory-limit", limit, env=AS_UNDER_A_NANNY)
            for number in range(workers)
        )
        yield scheduler, [stack.enter_context(worker) for worker in started]


def scoring_seconds(server: Server) -> float:
    families = text_string_to_metric_families(httpx.get(f"http://{server.http}/metrics").text)
    return next(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == "pickwise_stage_seconds_sum" and sample.labels["stage"] == "score"
    )


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/rx_bytes").read_text())


def measure(title: str, pool: Mixture, server: Server) -> None:
    with Client(server.address) as client:
        client.create_campaign(title, pool="p")
        pool.round_seconds(client, title, warm=0)
        stage, moved = scoring_seconds(server), loopback_bytes()
        seconds = pool.round_seconds(client, title, rounds=ROUNDS - 1, warm=0)
        moved = (loopback_bytes() - moved) // ROUNDS // 1000
        row(pool.items, title, (scoring_seconds(server) - stage) / ROUNDS, seconds, f"{moved:,} kB")


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--items", multiple=True, default=[1_000_000, 4_000_000])
def speed(items: tuple[int, ...]) -> None:
    row("Items", "Where", "Pool-wide stage", "Round", "Loopback traffic a round", header=True)
    for pool in map(Mixture, items):
        with serving() as (server, client):
            pool.upload(client, "p")
            measure("Local, 2 threads", pool, server)
            server.kill()
            for workers in (1, 2):
                with (
                    cluster(workers) as (scheduler, _),
                    Server(server.data_dir.parent, "--dask-scheduler", scheduler.address) as front,
                ):
                    measure(f"Workers: {workers}", pool, front)


@main.command()
@click.option("--items", default=1_000_000)
@click.option("--dim", default=1024)
@click.option("--limit", default=1.0, help="For each process, in GB.")
def memory(items: int, dim: int, limit: float) -> None:
    pool, caches = Mixture(items, dim), f"{limit / 2}GB"
    with (
        cluster(2, limit * 1e9) as (scheduler, workers),
        serving("--dask-scheduler", scheduler.address, "--memory-limit", caches) as (
            server,
            client,
        ),
    ):
        first = pool.upload(client, "c")
        client.create_campaign("c", pool="c")
        first += timed(client.select_display, "c", 1)
        seconds = pool.round_seconds(client, "c")
        row("Vectors", "To the first display", "Round", "Server", "Worker", "Worker", header=True)
        peaks = (f"{peak_bytes(process) / 1e9:.2f} GB" for process in (server, *workers))
        row(f"{4 * items * dim / 1e9:.1f} GB", first, seconds, *peaks)


if __name__ == "__main__":
    main()
