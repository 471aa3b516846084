"""Overlaps the reading of one chunk with the use of the one before."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def read_ahead(chunks: Iterable[T]) -> Iterator[T]:
    source = iter(chunks)

    def following() -> T | None:
        return next(source, None)

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(following)
        while (chunk := coming.result()) is not None:
            coming = thread.submit(following)
            yield chunk
