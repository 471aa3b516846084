import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class PickwiseError(Exception):
    """A refusal. `code` is the name of its gRPC status, such as NOT_FOUND.

    After a refused upload, `stored` is how many of the items, from the first on, were stored.
    """

    def __init__(self, message: str, code: str = "INVALID_ARGUMENT", stored: int = 0) -> None:
        super().__init__(message)
        self.code, self.stored = code, stored


def refusing(method: Callable[P, T]) -> Callable[P, T]:
    """Arguments that do not fit into a request are refused like any other bad input."""

    @functools.wraps(method)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return method(*args, **kwargs)
        except (TypeError, ValueError, OverflowError) as error:
            raise PickwiseError(f"{method.__name__}: {error}") from error

    return wrapper
