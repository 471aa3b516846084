"""Every way in which the service refuses a call. `status` is the name of the gRPC status code."""

from collections.abc import Iterable, Mapping
from itertools import islice


class ServiceError(Exception):
    status = "INTERNAL"
    trailers: Mapping[str, str] = {}


class InvalidError(ServiceError):
    status = "INVALID_ARGUMENT"


class NotFoundError(ServiceError):
    status = "NOT_FOUND"


class ExistsError(ServiceError):
    status = "ALREADY_EXISTS"


class NotReadyError(ServiceError):
    """The call is sound, but not in the present state."""

    status = "FAILED_PRECONDITION"


class NewerError(NotReadyError):
    """Stored data holds something that this release does not know, and so could only misread."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what}. A newer release of Pickwise wrote it: upgrade this one")


class ExhaustedError(ServiceError):
    """The disk is full, or the server holds as many of something as it will."""

    status = "RESOURCE_EXHAUSTED"


class UnavailableError(ServiceError):
    """The same call may succeed later."""

    status = "UNAVAILABLE"


class StaleError(UnavailableError):
    """Items or files of the pool `uid` have gone since the call took its view of them."""

    def __init__(self, message: str = "", uid: str = "") -> None:
        super().__init__(message or "items were erased or reclaimed during the call: repeat it")
        self.uid = uid


class DamagedError(ServiceError):
    """Stored data is missing or is not what was written."""

    status = "DATA_LOSS"


class GoneError(DamagedError):
    """A log or file of the pool or campaign `uid` is missing: lost, or just deleted."""

    def __init__(self, message: str, uid: str = "", file: str = "") -> None:
        super().__init__(message)
        self.uid, self.file = uid, file


class CancelledError(ServiceError):
    status = "CANCELLED"


def listed(names: Iterable[str], most: int = 40) -> str:
    """Names for a message, which must stay small enough for a gRPC trailer."""
    first = list(islice(names, most + 1))
    return ", ".join(repr(name[:60]) for name in first[:most]) + (", ..." if first[most:] else "")
