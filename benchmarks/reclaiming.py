"""What a pool costs once many items have passed through it, and how long an erasure takes.

python -m benchmarks.reclaiming window
python -m benchmarks.reclaiming erase --items 1000000
"""

import random
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import psutil
from benchmarks.harness import Mixture, row, serving, timed
from tests.support.processes import Server

from pickwise_client import Client

_BATCH = 1000
_LABELS, _ROUND_EVERY = 20, 5  # the campaign labels so many items after so many batches
_STORES = click.Choice(["sqlite", "redis"])


def _sizes(server: Server) -> dict[Path, int]:
    """Of the data folder's files, and of Redis's."""
    paths = server.data_dir.parent.rglob("*")
    return {p: p.stat().st_size for p in paths if p.is_file() and p.suffix != ".log"}


def _megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB"


def _add(client: Client, pool: Mixture, rows: list[int], version: int = 0) -> None:
    texts = [f"the text of item {item}, in its version {version}" for item in rows]
    vectors = pool.vectors(np.array(rows)) + np.float32(version / 100)
    client.add_items("p", list(map(str, rows)), vectors, {"text": texts}, replace=True)


def _run(name: str, pool: Mixture, store: str, change: Callable[[Client, int], None], steps: int):
    with serving(store=store) as (server, client):
        client.create_pool("p", dim=pool.dim)
        client.create_campaign("c", "p")
        for start in range(0, pool.items, _BATCH):
            _add(client, pool, list(range(start, start + _BATCH)))
        most, slowest = 0, 0.0
        for step in range(steps):
            slowest = max(slowest, timed(change, client, step))
            if step % _ROUND_EVERY == 0:
                client.submit_labels("c", pool.labels(client.select_display("c", _LABELS).ids))
            most = max(most, sum(_sizes(server).values()))
        for _ in range(3):
            client.submit_labels("c", pool.labels(client.select_display("c", _LABELS).ids))
        disk = sum(_sizes(server).values())
        memory = psutil.Process(server.process.pid).memory_info().rss
        server.kill()
        start = timed(server.start)
        with Client(server.address) as again:
            opening = timed(again.get_items, "p", [])
            again.select_display("c", _LABELS)
        restarted = psutil.Process(server.process.pid).memory_info().rss
        sizes = map(_megabytes, (disk, max(most, disk), memory, restarted))
        row(name, *sizes, start, opening, slowest or "")


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--items", default=10_000)
@click.option("--passing", default=300_000)
@click.option("--dim", default=384)
@click.option("--store", default="sqlite", type=_STORES)
def window(items: int, passing: int, dim: int, store: str) -> None:
    pool, live, rng = Mixture(items, dim), set(range(items)), random.Random(0)

    def arriving(client: Client, step: int) -> list[int]:
        _add(client, pool, rows := list(range(items + step * _BATCH, items + (step + 1) * _BATCH)))
        return rows

    def oldest_go(client: Client, step: int) -> None:
        client.remove_items("p", [str(item - items) for item in arriving(client, step)])

    def any_go(client: Client, step: int) -> None:
        live.difference_update(gone := rng.sample(list(live), _BATCH))
        live.update(arriving(client, step))
        client.remove_items("p", list(map(str, gone)))

    def replaced(client: Client, step: int) -> None:
        _add(client, pool, rng.sample(range(items), _BATCH), step + 1)

    columns = "Disk", "Most disk", "Memory", "Restarted", "Start", "Opening", "Slowest batch"
    row("Pool", *columns, header=True)
    _run("Fresh", pool, store, oldest_go, 0)
    changes = {"The oldest go": oldest_go, "Random items go": any_go, "Ids are replaced": replaced}
    for name, change in changes.items():
        _run(name, pool, store, change, (passing - items) // _BATCH)


@main.command()
@click.option("--items", default=1_000_000)
@click.option("--dim", default=384)
@click.option("--store", default="sqlite", type=_STORES)
def erase(items: int, dim: int, store: str) -> None:
    pool = Mixture(items, dim)
    with serving(store=store) as (server, client):
        pool.upload(client, "p")
        client.create_campaign("c", "p")
        pool.label_first(client, "c", 1000)
        client.select_display("c", _LABELS)
        row("Erased", "Time", "New files", "Next display", header=True)
        scattered = random.Random(0).sample(range(items), 100)
        cases = {"The first item": [items // 2], "Another": [items // 3], "A labelled one": [5]}
        for name, rows in (cases | {"100 scattered items": scattered}).items():
            before = _sizes(server)
            seconds = timed(client.erase_items, "p", list(map(str, rows)))
            written = sum(size for path, size in _sizes(server).items() if path not in before)
            row(name, seconds, _megabytes(written), timed(client.select_display, "c", _LABELS))


if __name__ == "__main__":
    main()
