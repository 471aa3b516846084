"""Logs as one JSON object on each line, with the id of the request that was being answered."""

import json
import logging
import os
import re
from contextvars import ContextVar
from datetime import UTC, datetime

REQUEST_ID_HEADER = "x-request-id"
REQUEST_ID: ContextVar[str] = ContextVar("request_id", default="")
_USABLE_ID = re.compile(r"[!-~]{1,128}")


def request_id(given: str = "") -> str:
    """The caller's id if it is safe to send back in a header, and otherwise a new one."""
    return given if _USABLE_ID.fullmatch(given) else os.urandom(8).hex()


class JsonFormatter(logging.Formatter):
    """Adds the entries of `extra={"fields": ...}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if REQUEST_ID.get():
            line["request_id"] = REQUEST_ID.get()
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def log_to_stderr(level: str) -> None:
    """`level` is for Pickwise's own lines. Libraries log their warnings and errors."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("pickwise").setLevel(level.upper())
