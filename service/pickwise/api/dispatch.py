"""The one way into the handlers, whatever the interface."""

import logging
import time
from typing import Any

from google.protobuf.message import Message

from pickwise.api.handlers import HANDLERS, Call
from pickwise.api.metrics import CALL_SECONDS, CALLS
from pickwise.campaign.engine import Engine
from pickwise.errors import NotFoundError, ServiceError
from pickwise.store.journal import LogGoneError
from pickwise.threads import Checkpoint, never_cancelled
from pickwise_client.v1 import service_pb2

SERVICE = service_pb2.DESCRIPTOR.services_by_name["SelectionService"]
logger = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def call(
        self, method: str, request: Any, token: str = "", checkpoint: Checkpoint = never_cancelled
    ) -> Message:
        """Raises only ServiceError. `request` is an iterator of messages for a streaming method."""
        start, status = time.perf_counter(), "OK"
        try:
            return self._handle(method, request, checkpoint)
        except ServiceError as error:
            status = error.status
            raise
        except Exception as error:
            status = ServiceError.status
            logger.exception("%s failed", method)
            raise ServiceError("an internal error, which the server has logged") from error
        finally:
            CALLS.labels(method, status).inc()
            CALL_SECONDS.labels(method).observe(time.perf_counter() - start)

    def _handle(self, method: str, request: Any, checkpoint: Checkpoint) -> Message:
        catalog = self.engine.catalog.journal
        before = catalog.offset
        try:
            return HANDLERS[method](Call(self.engine, checkpoint), request)
        except LogGoneError as error:
            catalog.refresh()
            if catalog.offset != before:
                raise NotFoundError("the pool or campaign was deleted during the call") from error
            raise
