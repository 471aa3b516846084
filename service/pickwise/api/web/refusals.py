"""Errors as HTTP replies, with the codes and statuses of the Connect protocol."""

from collections.abc import Mapping

from starlette.responses import JSONResponse, Response

from pickwise.errors import InvalidError, ServiceError

STATUSES = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "RESOURCE_EXHAUSTED": 429,
    "CANCELLED": 499,
    "INTERNAL": 500,
    "DATA_LOSS": 500,
    "UNIMPLEMENTED": 501,
    "UNAVAILABLE": 503,
}
_LONGEST_MESSAGE = 2400


class HttpError(InvalidError):
    """A fault that HTTP has its own status for."""

    def __init__(self, http_status: int, message: str, headers: Mapping[str, str] = {}) -> None:
        super().__init__(message)
        self.http_status, self.headers = http_status, headers


class UnimplementedError(HttpError):
    """A method or an encoding that this port does not have."""

    status = "UNIMPLEMENTED"


def status_of(error: ServiceError) -> int:
    return error.http_status if isinstance(error, HttpError) else STATUSES[error.status]


def code_of(status: str) -> str:
    return "canceled" if status == "CANCELLED" else status.lower()


def refusal(error: ServiceError) -> Response:
    code = code_of(error.status)
    message = str(error)[:_LONGEST_MESSAGE].encode(errors="replace").decode()
    headers = dict(error.headers if isinstance(error, HttpError) else error.trailers)
    if error.status == "UNAVAILABLE":
        headers["Retry-After"] = "1"
    if error.status == "UNAUTHENTICATED":
        headers["WWW-Authenticate"] = 'Bearer realm="Pickwise"'
    return JSONResponse({"code": code, "message": message}, status_of(error), headers)
