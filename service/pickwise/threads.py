"""The service's threads.

Work is split into blocks that each run on one thread. The libraries' own thread pools are turned
off: NumPy's and torch's spin while idle, and starve each other and concurrent calls.
"""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

import faiss
import scipy.linalg  # noqa: F401 - it brings a BLAS of its own, which must be there to be limited
import torch
from threadpoolctl import threadpool_limits

In = TypeVar("In")
Out = TypeVar("Out")

# Raises CancelledError once nobody waits for the result any more.
Checkpoint: TypeAlias = Callable[[], None]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def never_cancelled() -> None:
    """The checkpoint of a caller without a deadline."""


def _start_thread() -> None:
    """OpenMP's setting belongs to each thread."""
    faiss.omp_set_num_threads(1)
    torch.set_num_threads(1)


def single_threaded_libraries() -> None:
    threadpool_limits(1)
    torch.set_num_threads(1)


def thread_pool(name: str, most: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(most, name, initializer=_start_thread)


# Idle threads are used again, so the bound is reached only if terms hang. It is high so that work
# which waits on other work can never deadlock.
SPARE = thread_pool("pickwise", 4096)


def parallel(
    function: Callable[[In], Out],
    inputs: Sequence[In],
    checkpoint: Checkpoint = never_cancelled,
    threads: int = CORES,
) -> list[Out]:
    """`map` on several threads, the caller's among them. The first error stops the rest."""
    results: dict[int, Out] = {}
    errors: list[Exception] = []
    turns = itertools.count()

    def work() -> None:
        try:
            while not errors and (index := next(turns)) < len(inputs):
                checkpoint()
                results[index] = function(inputs[index])
        except Exception as error:
            errors.append(error)

    helpers = [SPARE.submit(work) for _ in range(min(threads, len(inputs)) - 1)]
    work()
    for helper in helpers:
        helper.result()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(inputs))]


def in_turns(
    function: Callable[[In], Out], inputs: Sequence[In], checkpoint: Checkpoint
) -> Iterator[Out]:
    """`parallel` for results that are too large to be held all at once."""
    for start in range(0, len(inputs), 4 * CORES):
        yield from parallel(function, inputs[start : start + 4 * CORES], checkpoint)
