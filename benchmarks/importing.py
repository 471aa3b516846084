"""`pickwise import` from npy and Parquet, against `add_items` on vectors already in memory.

Each run gets a server of its own. The command's time includes its start; that of `add_items` is
the call alone. Run as `python -m benchmarks.importing`.
"""

import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tests.support.processes import PICKWISE, Server

from pickwise_client import Client

MEMORY = "add_items"


def apart(function, *arguments):
    """In another process, since a command started from this one would inherit its peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def write_files(folder, rows, dim):
    vectors = np.random.default_rng(0).standard_normal((rows, dim), np.float32)
    np.save(folder / "items.npy", vectors)
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), dim)
    table = pa.table({"id": [str(row) for row in range(rows)], "vector": lists})
    pq.write_table(table, folder / "items.parquet")


def add_from_memory(address, file):
    vectors = np.load(file)
    ids = [str(row) for row in range(len(vectors))]
    with Client(address) as client:
        client.create_pool("items", vectors.shape[1])
        began, cpu = time.perf_counter(), time.process_time()
        client.add_items("items", ids, vectors)
        return time.perf_counter() - began, time.process_time() - cpu, float("nan")


def run_import(address, file):
    command = [PICKWISE, "import", file, "--pool", "items", "--server", address]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(way, folder, rows):
    with tempfile.TemporaryDirectory() as data, Server(Path(data)) as server:
        if way == MEMORY:
            result = apart(add_from_memory, server.address, folder / "items.npy")
        else:
            result = run_import(server.address, folder / f"items.{way}")
        with Client(server.address) as client:
            assert client.get_pool("items").size == rows
        return result


@click.command()
@click.option("--rows", default=1_000_000, show_default=True)
@click.option("--dim", default=384, show_default=True)
@click.option("--repeats", default=3, show_default=True)
def main(rows, dim, repeats):
    runs = {MEMORY: [], "npy": [], "parquet": []}
    with tempfile.TemporaryDirectory() as folder:
        apart(write_files, Path(folder), rows, dim)
        os.sync()
        for _ in range(repeats):
            for way, results in runs.items():
                results.append(measure(way, Path(folder), rows))
    medians = {way: [*map(statistics.median, zip(*runs[way], strict=True))] for way in runs}
    print(f"{rows:,} x {dim}, median of {repeats}")
    print(f"{'':10} {'seconds':>8} {'ratio':>6} {'client CPU':>11} {'peak MiB':>9}")
    for way, (seconds, cpu, peak) in medians.items():
        ratio, memory = seconds / medians[MEMORY][0], "" if way == MEMORY else f"{peak:.0f}"
        print(f"{way:10} {seconds:8.1f} {ratio:6.2f} {cpu:11.1f} {memory:>9}")


if __name__ == "__main__":
    main()
