"""Where work on a pool's shards runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from pickwise.threads import CancelCheck, cores, parallel

# Gets one thread's share of the jobs, in their order, and gives any number of results.
type Work[Job, Kept] = Callable[[Iterable[Job]], Iterable[Kept]]


class Held[Kept](Protocol):
    """Results, left where they were made."""

    def map[Out](self, function: Callable[[Kept], Out]) -> list[Out]:
        """Applies `function` to each result where it lies, and brings back only what it returns."""


class Executor(Protocol):
    def hold[Job, Kept](
        self, work: Work[Job, Kept], jobs: Mapping[int, Job], check_cancelled: CancelCheck
    ) -> Held[Kept]:
        """Jobs of one number run in one place, whose caches they share.

        An error in `work` is raised here or by the first `map`.
        """

    def forget(self, uid: str) -> None:
        """Drops a pool from the memory of any other processes that do the work."""

    def close(self) -> None: ...


def shares[Job](jobs: Mapping[int, Job], threads: int) -> dict[int, list[Job]]:
    """The jobs of each thread that has any."""
    dealt: dict[int, list[Job]] = {}
    for number, job in jobs.items():
        dealt.setdefault(number % threads, []).append(job)
    return dealt


def run_each[Job, Out](
    executor: Executor,
    function: Callable[[Job], Out],
    jobs: Mapping[int, Job],
    check_cancelled: CancelCheck,
) -> list[Out]:
    """The result of each job, in their order."""
    numbered = {number: (number, job) for number, job in jobs.items()}
    results = dict(executor.hold(partial(_each, function), numbered, check_cancelled).map(_itself))
    return [results[number] for number in jobs]


def _each[Job, Out](
    function: Callable[[Job], Out], jobs: Iterable[tuple[int, Job]]
) -> Iterator[tuple[int, Out]]:
    return ((number, function(job)) for number, job in jobs)


def _itself[Kept](result: Kept) -> Kept:
    return result


@dataclass(frozen=True)
class _InMemory[Kept]:
    results: list[Kept]
    check_cancelled: CancelCheck
    threads: int

    def map[Out](self, function: Callable[[Kept], Out]) -> list[Out]:
        return parallel(function, self.results, self.check_cancelled, self.threads)


@dataclass(frozen=True)
class LocalExecutor:
    threads: int | None = None

    def hold[Job, Kept](
        self, work: Work[Job, Kept], jobs: Mapping[int, Job], check_cancelled: CancelCheck
    ) -> Held[Kept]:
        def while_wanted(share: Sequence[Job]) -> Iterator[Job]:
            for job in share:
                check_cancelled()
                yield job

        threads = self.threads or cores()
        dealt = list(shares(jobs, threads).values())
        found = parallel(
            lambda share: list(work(while_wanted(share))), dealt, check_cancelled, threads
        )
        return _InMemory(
            [result for results in found for result in results], check_cancelled, threads
        )

    def forget(self, uid: str) -> None:
        """Has no other processes."""

    def close(self) -> None:
        """Holds nothing."""
