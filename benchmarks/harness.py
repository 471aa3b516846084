"""What the speed benchmarks share: a real server, a made-up pool of any size, and a stopwatch."""

import platform
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from tests.support.processes import Process, Redis, Server
from threadpoolctl import threadpool_info

from pickwise.threads import cores
from pickwise_client import Client

SIZE = 100  # labels in and items out, in one round
_CHUNK_NUMBERS = 2**24
_BLAS = "libscipy_openblas"  # NumPy's and SciPy's


@dataclass(frozen=True)
class Mixture:
    """Overlapping Gaussian classes. An item's id is its row, and the row gives its class."""

    items: int
    dim: int = 384
    classes: int = 10

    @cached_property
    def _centres(self) -> np.ndarray:
        return np.random.default_rng(0).standard_normal((self.classes, self.dim), "f4")

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        vectors = np.random.default_rng(rows[0] + 1).random((len(rows), self.dim), "f4")
        vectors *= self.dim**0.5  # the classes overlap about as much in any dimension
        vectors += self._centres[rows % self.classes]
        return vectors

    def add(self, client: Client, pool: str, rows: range, placed: bool = False) -> float:
        """Returns the seconds spent in the client. `placed` items have a position and a group."""
        seconds, step = 0.0, _CHUNK_NUMBERS // self.dim
        for start in range(0, len(rows), step):
            part = np.array(rows[start : start + step])
            place = {"x": part % 1000, "y": part // 1000, "group": part // 50} if placed else None
            ids, vectors = list(map(str, part.tolist())), self.vectors(part)
            seconds += timed(client.add_items, pool, ids, vectors, place)
        return seconds

    def upload(self, client: Client, pool: str, placed: bool = False) -> float:
        client.create_pool(pool, dim=self.dim)
        return self.add(client, pool, range(self.items), placed)

    def labels(self, ids: Iterable[object]) -> dict[str, str]:
        return {item: f"class {int(item) % self.classes}" for item in map(str, ids)}

    def label_first(self, client: Client, campaign: str, count: int) -> None:
        for start in range(0, count, 20_000):
            client.submit_labels(campaign, self.labels(range(start, min(start + 20_000, count))))

    def round_seconds(
        self, client: Client, campaign: str, size: int = SIZE, rounds: int = 5, warm: int = 2
    ) -> float:
        """The median time to submit a display's labels and get the next display."""
        ids, times = client.select_display(campaign, size).ids, []
        for _ in range(warm + rounds):
            labels, start = self.labels(ids), time.perf_counter()
            client.submit_labels(campaign, labels)
            display = client.select_display(campaign, size)
            times.append(time.perf_counter() - start)
            ids = display.ids
            assert len(ids) == size and not display.failed, display
        return float(np.median(times[warm:]))


def timed(call: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def peak_bytes(process: Process) -> int:
    status = Path(f"/proc/{process.process.pid}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", status)[0])


@contextmanager
def serving(*flags: str, store: str = "sqlite") -> Iterator[tuple[Server, Client]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if store == "redis":
            flags += ("--redis-url", stack.enter_context(Redis(folder / "redis")).url)
        server = stack.enter_context(Server(folder, *flags))
        yield server, stack.enter_context(Client(server.address))


def processor() -> str:
    """The instructions that the processor admits to, and those that the libraries were held to."""
    known = torch.cpu.get_capabilities()
    names = ("avx2", "avx_vnni", "avx512_f", "avx512_vnni", "amx_int8", "neon", "dot", "i8mm")
    kernels = {pool.get("architecture") for pool in threadpool_info() if pool["prefix"] == _BLAS}
    return (
        f"{cores()} cores, {platform.machine()} with {', '.join(filter(known.get, names))}."
        f" torch uses {torch.backends.cpu.get_cpu_capability()}, and OpenBLAS {', '.join(kernels)}."
    )


def row(*cells: object, header: bool = False) -> None:
    """Prints a line of a Markdown table. A float is a time in seconds."""

    def text(cell: object) -> str:
        if isinstance(cell, float):
            return f"{cell:.2f} s" if cell >= 1 else f"{1000 * cell:.{0 if cell > 0.01 else 1}f} ms"
        return f"{cell:,}" if isinstance(cell, int) else str(cell)

    line = f"| {' | '.join(map(text, cells))} |"
    print(f"\n{processor()}\n\n{line}\n|{'---|' * len(cells)}" if header else line, flush=True)
