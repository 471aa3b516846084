"""A handler converts a request, calls the engine once and converts the answer back."""

from pickwise.api.handlers import (
    campaigns,
    changes,
    displays,
    labels,
    models,
    outputs,
    pools,
    predictions,
)
from pickwise.api.handlers.handler import HANDLERS, Call

__all__ = [
    "HANDLERS",
    "Call",
    "campaigns",
    "changes",
    "displays",
    "labels",
    "models",
    "outputs",
    "pools",
    "predictions",
]
