"""Where work on a pool's shards runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pickwise.threads import CORES, Checkpoint, parallel

Job = TypeVar("Job")
Kept = TypeVar("Kept")
Kept_co = TypeVar("Kept_co", covariant=True)
Out = TypeVar("Out")


class Held(Protocol[Kept_co]):
    """A result for each shard, left where it was made."""

    def map(self, function: Callable[[Kept_co], Out]) -> list[Out]:
        """Applies `function` to each result where it lies, and brings back only what it returns."""


class Executor(Protocol):
    def hold(
        self, function: Callable[[Job], Kept], jobs: Mapping[int, Job], checkpoint: Checkpoint
    ) -> Held[Kept]:
        """Jobs of one number run in one place, whose caches they share.

        An error in `function` is raised here or by the first `map`.
        """

    def close(self) -> None: ...


def itself(result: Kept) -> Kept:
    return result


@dataclass(frozen=True)
class _InMemory(Generic[Kept]):
    results: list[Kept]
    checkpoint: Checkpoint
    threads: int

    def map(self, function: Callable[[Kept], Out]) -> list[Out]:
        return parallel(function, self.results, self.checkpoint, self.threads)


@dataclass(frozen=True)
class LocalExecutor:
    threads: int = CORES

    def hold(
        self, function: Callable[[Job], Kept], jobs: Mapping[int, Job], checkpoint: Checkpoint
    ) -> Held[Kept]:
        results = parallel(function, list(jobs.values()), checkpoint, self.threads)
        return _InMemory(results, checkpoint, self.threads)

    def close(self) -> None:
        """Holds nothing."""
