"""The service's threads. Work is split into blocks that each run on one thread."""

import itertools
import operator
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any

import joblib
import numpy as np

from pickwise.arrays import Floats, blocks, traceable
from pickwise.libraries import limit_this_thread

# Raises CancelledError once nobody waits for the result any more.
type CancelCheck = Callable[[], None]

_ROWS = 512
_cores: int = joblib.cpu_count()  # within the process's affinity and its container's CPU quota
_helpers: set[object] = set()  # a token for each thread that is at work for a `parallel`


def cores() -> int:
    """How many threads one piece of work is split over."""
    return _cores


def use_cores(count: int) -> None:
    global _cores
    _cores = count


def never_cancelled() -> None:
    """For a caller that always waits for the result."""


def thread_pool(name: str, most: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(most, name, initializer=limit_this_thread)


type _Inbox = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]


class _SpareThreads:
    """Never makes work wait for a thread, so work that waits on other work cannot deadlock.

    Unlike a ThreadPoolExecutor, it can be used again after it is emptied, and a term that hangs on
    one of its threads does not keep Python from exiting.
    """

    def __init__(self) -> None:
        self._inboxes: dict[threading.Thread, _Inbox] = {}
        self._idle: list[tuple[threading.Thread, _Inbox]] = []
        self._lock = threading.Lock()

    def submit[Out](self, function: Callable[..., Out], *arguments: Any) -> Future[Out]:
        future = Future[Out]()
        with self._lock:
            self._free_inbox().put((future, partial(function, *arguments)))
        return future

    def dismiss(self, patience: float) -> None:
        """Ends the idle threads now, and the others once their work is done."""
        with self._lock:
            inboxes, self._inboxes, self._idle = self._inboxes, {}, []
        for inbox in inboxes.values():
            inbox.put(None)
        deadline = time.monotonic() + patience
        for thread in inboxes:
            thread.join(deadline - time.monotonic())

    def _free_inbox(self) -> _Inbox:
        while self._idle:
            thread, inbox = self._idle.pop()
            if thread.is_alive():  # none is, in a forked process
                return inbox
        inbox = SimpleQueue()
        thread = threading.Thread(None, self._serve, "pickwise", [inbox, self._idle], daemon=True)
        thread.start()
        self._inboxes[thread] = inbox
        return inbox

    @staticmethod
    def _serve(inbox: _Inbox, idle: list[tuple[threading.Thread, _Inbox]]) -> None:
        limit_this_thread()
        for future, work in iter(inbox.get, None):
            try:
                finish = partial(future.set_result, work())
            except BaseException as error:
                finish = partial(future.set_exception, error)
            idle.append((threading.current_thread(), inbox))  # first, for the caller's next work
            finish()
            del future, work, finish  # or an idle thread would keep their arrays alive


SPARE = _SpareThreads()


def parallel[In, Out](
    function: Callable[[In], Out],
    inputs: Sequence[In],
    check_cancelled: CancelCheck = never_cancelled,
    threads: int | None = None,
) -> list[Out]:
    """`map` on the caller's thread and on any cores that other such calls leave idle.

    The first error stops the rest.
    """
    results: dict[int, Out] = {}
    errors: list[Exception] = []
    turns = itertools.count()

    def work() -> None:
        try:
            while not errors and (index := next(turns)) < len(inputs):
                check_cancelled()
                results[index] = function(inputs[index])
        except Exception as error:
            errors.append(error)

    def help_out(token: object) -> None:
        try:
            work()
        finally:
            _helpers.discard(token)

    wanted = min(threads or cores(), len(inputs), cores() - len(_helpers))
    tokens = [object() for _ in range(wanted - 1)]
    _helpers.update(tokens)
    helpers = [SPARE.submit(help_out, token) for token in tokens]
    work()
    _helpers.difference_update(tokens[:1])  # this thread now only waits
    for helper in helpers:
        helper.result()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(inputs))]


def together(*calls: Callable[[], Any]) -> list[Any]:
    """The results of calls that do not depend on one another. The longest should come first."""
    return parallel(operator.call, calls)


@traceable
def by_rows(
    function: Callable[[Floats], Floats],
    matrix: Floats,
    check_cancelled: CancelCheck = never_cancelled,
) -> Floats:
    """`function(matrix)`, for one that gives a row of its result for each row of its own."""
    if len(matrix) <= _ROWS:
        return function(matrix)
    first = function(matrix[:1])
    result = np.empty((len(matrix), *first.shape[1:]), first.dtype)
    parts = list(blocks(len(matrix), _ROWS))
    parallel(lambda part: np.copyto(result[part], function(matrix[part])), parts, check_cancelled)
    return result


def in_turns[In, Out](
    function: Callable[[In], Out], inputs: Sequence[In], check_cancelled: CancelCheck
) -> Iterator[Out]:
    """`parallel` for results that are too large to be held all at once."""
    for part in blocks(len(inputs), 4 * cores()):
        yield from parallel(function, inputs[part], check_cancelled)
