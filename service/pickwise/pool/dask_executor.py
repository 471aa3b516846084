"""Runs work on shards as Dask tasks: one for each worker thread, over that thread's shards."""

import ctypes
import functools
import pickle
import platform
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psutil
from distributed import Client, Future, KilledWorker, get_worker

from pickwise.errors import UnavailableError
from pickwise.libraries import single_threaded_libraries
from pickwise.pool.cache import CACHE
from pickwise.pool.executor import Held, Work, shares
from pickwise.threads import CancelCheck, use_cores

_CONNECT_SECONDS = 3
_FORGET_SECONDS = 10
_POLL_SECONDS = 0.5  # between two looks at the caller and the cluster
_MEMORY_SHARE = 0.6  # Dask pauses a worker at 0.8, and a task needs room of its own
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@functools.cache
def _prepare_worker() -> None:
    single_threaded_libraries()
    use_cores(1)  # Dask gives a task one thread
    # Dask has malloc give every freed array back to the system, and refilling those pages would
    # take a third of the time.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 8 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 32 << 20)
    if limit := get_worker().memory_manager.memory_limit:
        CACHE.limit = _MEMORY_SHARE * limit - psutil.Process().memory_info().rss


def _run(sent: bytes, held: Sequence[Any] | None = None) -> list[Any]:
    """Unpacked here, so that the scheduler imports no term and a worker's error can name it."""
    try:
        function, jobs = pickle.loads(sent)
        _prepare_worker()
        return list(function(jobs) if held is None else map(function, held))
    except Exception as error:
        worker = get_worker()
        error.add_note(f"on Dask worker {worker.name} at {worker.address}")
        raise


def _forget(uid: str) -> None:
    CACHE.forget(uid)


@dataclass(frozen=True)
class _OnWorkers[Kept]:
    executor: DaskExecutor
    client: Client
    futures: Sequence[Future[list[Any]]]
    check_cancelled: CancelCheck

    def map[Out](self, function: Callable[[Kept], Out]) -> list[Out]:
        with self.executor.translating_errors(self.client):
            run = functools.partial(_run, pickle.dumps((function, None)))
            futures = self.client.map(run, self.futures, pure=False)
            while not self._have_ended(futures):
                self.check_cancelled()
                _threads(self.client)
            return [result for part in self.client.gather(futures) for result in part]

    def _have_ended(self, futures: Sequence[Future[list[Any]]]) -> bool:
        try:
            for future in futures:
                if not future.done():
                    future.exception(_POLL_SECONDS)
        except TimeoutError:
            return False
        return True


def _threads(client: Client) -> list[str]:
    """Each worker's address, once for each of its threads."""
    counts = client.nthreads()
    if not counts:
        raise UnavailableError("the Dask cluster has no workers")
    turns = sorted((turn, worker) for worker, count in counts.items() for turn in range(count))
    return [worker for _, worker in turns]


class DaskExecutor:
    """Connects when first used, and again after the scheduler was lost."""

    def __init__(self, scheduler: str) -> None:
        self._scheduler = scheduler
        self._client: Client | None = None
        self._connecting = threading.Lock()

    def hold[Job, Kept](
        self, work: Work[Job, Kept], jobs: Mapping[int, Job], check_cancelled: CancelCheck
    ) -> Held[Kept]:
        client = self._connected()
        with self.translating_errors(client):
            threads = _threads(client)
            futures = [
                client.submit(
                    _run,
                    pickle.dumps((work, share)),
                    workers=[threads[thread]],
                    allow_other_workers=True,  # should that one die
                    pure=False,
                )
                for thread, share in shares(jobs, len(threads)).items()
            ]
        return _OnWorkers(self, client, futures, check_cancelled)

    def forget(self, uid: str) -> None:
        client = self._connected()
        with self.translating_errors(client):
            client.run(_forget, uid, callback_timeout=_FORGET_SECONDS)

    def _connected(self) -> Client:
        with self._connecting:
            if self._client is not None and self._client.status == "running":
                return self._client
        self.close()
        with self.translating_errors(None):
            client = Client(self._scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        with self._connecting:
            if self._client is None:
                self._client = client
                return client
            first = self._client
        client.close()  # another call connected meanwhile
        return first

    @contextmanager
    def translating_errors(self, client: Client | None) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise UnavailableError("Dask workers keep dying: they may need more memory") from error
        except ModuleNotFoundError as error:
            where = getattr(error, "__notes__", ["on a Dask worker"])[-1]
            raise UnavailableError(f"{error.name} is not installed {where}") from error
        except Exception as error:
            is_connected = client is not None and client.status == "running"
            if isinstance(error, OSError | CancelledError) or not is_connected:
                message = f"the Dask scheduler at {self._scheduler} cannot be reached"
                raise UnavailableError(message) from error
            raise

    def close(self) -> None:
        with self._connecting:
            client, self._client = self._client, None
        if client is not None:
            client.close()
