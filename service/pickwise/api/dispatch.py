"""The one way into the handlers, whatever the interface."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from pickwise.api import logs
from pickwise.api.handlers import HANDLERS, Call
from pickwise.api.lanes import Lane, OverloadedError, lanes_by_method
from pickwise.api.methods import AUDITED, SERVICE, STREAMS
from pickwise.api.metrics import CALL_SECONDS, CALLS, Exposition
from pickwise.api.needs import COPIES, bytes_needed
from pickwise.api.permissions import Fence, check_metrics, check_request, check_role
from pickwise.api.readiness import Readiness
from pickwise.api.tokens import Holder, Tokens
from pickwise.engine.engine import Engine
from pickwise.errors import InvalidError, ServiceError
from pickwise.pool.memory import MEMORY
from pickwise.threads import CancelCheck, never_cancelled

__all__ = ["SERVICE", "AdmittedCall", "Dispatcher"]

logger = logging.getLogger(__name__)
logger.addHandler(logging.NullHandler())  # a local client's caller sees the error itself
_LEVELS = {
    "INTERNAL": logging.ERROR,
    "DATA_LOSS": logging.ERROR,
    "UNAVAILABLE": logging.WARNING,
    "RESOURCE_EXHAUSTED": logging.WARNING,
    "UNAUTHENTICATED": logging.INFO,
    "PERMISSION_DENIED": logging.INFO,
}


@dataclass
class AdmittedCall:
    """A call that has been let in. Its request has not been read yet."""

    engine: Engine
    method: str
    holder: Holder
    lane: Lane
    fields: dict[str, Any] = field(repr=False)  # of its line in the log
    size: int = 0  # of its request

    def holding(self, size: int) -> AbstractContextManager[None]:
        """Counts a request's bytes against the limit on those in flight."""
        self.size += size
        return self.lane.room(size=size)

    def answer(self, request: Any, check_cancelled: CancelCheck = never_cancelled) -> Message:
        """`request` is an iterator of messages for a streaming method."""
        for name in ("pool", "campaign"):
            if value := getattr(request, name, ""):
                self.fields[name] = value[:256]
        check_request(self.holder, self.method, request)
        if self.holder.scope is None:
            return self._handle(request, check_cancelled)
        fence, method = Fence(self.holder.scope, self.engine.catalog), self.method
        if isinstance(request, Message):
            allowed = fence.checked(method, request)
        else:
            allowed = (fence.checked(method, chunk) for chunk in request)
        response: Message = fence.narrowed(method, self._handle(allowed, check_cancelled))
        return response

    def answer_serialised(self, chunks: Iterator[bytes], check_cancelled: CancelCheck) -> Message:
        """`chunks` are the request's messages, of which a unary method has one."""

        def with_room() -> Generator[Message]:
            for chunk in chunks:
                with MEMORY.room(COPIES * len(chunk), check_cancelled):
                    yield self._parse(chunk)

        if self.method in STREAMS:
            with closing(with_room()) as messages:
                return self.answer(messages, check_cancelled)
        data = next(chunks, None)
        if data is None:
            raise InvalidError(f"{self.method} needs a request")
        with self.holding(len(data)):
            return self.answer(self._parse(data), check_cancelled)

    def _parse(self, data: bytes) -> Message:
        """gRPC's own parsing would answer a malformed request with INTERNAL."""
        kind = SERVICE.methods_by_name[self.method].input_type
        try:
            return GetMessageClass(kind).FromString(data)
        except DecodeError as error:
            raise InvalidError(f"the request is not a valid {kind.name}") from error

    def _handle(self, request: Any, check_cancelled: CancelCheck) -> Message:
        with self.engine.deletions_as_not_found():
            needed = bytes_needed(self.engine, self.method, request, self.size)
        with MEMORY.room(needed, check_cancelled):
            return HANDLERS[self.method](Call(self.engine, check_cancelled), request)


class Dispatcher:
    """Its methods raise only ServiceError."""

    def __init__(self, engine: Engine, tokens: Tokens | None = None) -> None:
        self.engine, self.tokens = engine, tokens or Tokens()
        self.readiness = Readiness(engine)
        self.lanes = lanes_by_method()
        self._exposition = Exposition(engine, self.readiness)

    def close(self) -> None:
        self._exposition.close()

    def metrics(self, token: str = "") -> bytes:
        check_metrics(self.tokens.holder(token))
        return self._exposition.render()

    def call(
        self,
        method: str,
        request: Any,
        token: str = "",
        check_cancelled: CancelCheck = never_cancelled,
        request_id: str = "",
    ) -> Message:
        with self.admit(method, token, request_id) as admitted:
            return admitted.answer(request, check_cancelled)

    @contextmanager
    def admit(self, method: str, token: str = "", request_id: str = "") -> Iterator[AdmittedCall]:
        """Checks the token and the load first, so that a refused request is never read."""
        start, lane = time.perf_counter(), self.lanes[method]
        fields: dict[str, Any] = {"rpc": method, "status": "OK"}
        level, cause = logging.INFO if method in AUDITED else logging.DEBUG, None
        outer = logs.REQUEST_ID.set(logs.request_id(request_id))
        try:
            holder = self.tokens.holder(token)
            fields["token"] = holder.name
            check_role(holder, method)
            with lane.room(calls=1):
                yield AdmittedCall(self.engine, method, holder, lane, fields)
            if "campaign" in fields:
                self._exposition.campaigns.note_use(fields["campaign"])
        except ServiceError as error:
            fields.update(status=error.status, error=str(error)[:1000])
            shed = isinstance(error, OverloadedError)  # a line for each would add to the load
            level = logging.DEBUG if shed else _LEVELS.get(error.status, logging.DEBUG)
            raise
        except Exception as error:
            fields["status"], level, cause = ServiceError.status, logging.ERROR, error
            raise ServiceError(
                f"an internal error, which the server has logged as {logs.REQUEST_ID.get()}"
            ) from error
        finally:
            seconds = time.perf_counter() - start
            CALLS.labels(method, fields["status"]).inc()
            CALL_SECONDS.labels(method).observe(seconds)
            fields["seconds"] = round(seconds, 6)
            logger.log(level, "call", exc_info=cause, extra={"fields": fields})
            logs.REQUEST_ID.reset(outer)
