"""The memory that a request must have room for before it is handled."""

from typing import Any

from pickwise import limits
from pickwise.analysis.comparing import comparison_bytes
from pickwise.analysis.footprint import export_bytes, fit_bytes
from pickwise.api import methods
from pickwise.displays.footprints import campaign_bytes, pool_bytes
from pickwise.engine.engine import Engine
from pickwise.pool.memory import MEMORY
from pickwise.tasks.task import Analysis

COPIES = 6  # of a request's bytes: parsed, as arrays, checked, and on their way to the store
_FITS = {
    "Predict": Analysis.PREDICTION,
    "ListPredictions": Analysis.PREDICTION,
    "ExportModel": Analysis.PREDICTION,
    "Diagnose": Analysis.DIAGNOSIS,
    "ReviewLabels": Analysis.REVIEW,
}


def bytes_needed(engine: Engine, method: str, request: Any, size: int) -> int:
    """0 for light calls, which never wait, and for selections, which wait with their batch."""
    own = COPIES * size
    if method == "SelectDisplay" and request.review:  # which fits the classifier, and has no batch
        method = "ReviewLabels"
    if method in methods.UPLOADS:
        return own
    if method == "SearchItems":
        return own + pool_bytes(engine.pool(request.pool))
    if method == "CompareEmbeddings":
        limits.COMPARED_POOLS.check("the number of pools", len(request.pools))
        pools = [engine.pool(name) for name in request.pools]
        return int(min(comparison_bytes(engine.campaign(request.campaign), pools), MEMORY.limit))
    if method in methods.ANALYSES or method == "TriageItems":
        campaign = engine.campaign(request.campaign)
        answering = own + campaign_bytes(campaign, predicted=_predicted(method, request, size))
        fitting = fit_bytes(campaign, _FITS[method]) if method in _FITS else 0
        fitting += export_bytes(campaign) if method == "ExportModel" else 0
        # No caller can ask for a smaller fit, so one past the limit runs alone and is not refused.
        return max(answering, int(min(own + fitting, MEMORY.limit)))
    return 0


def _predicted(method: str, request: Any, size: int) -> int:
    if method == "Predict":
        return len(request.ids) or size // (4 * max(request.vectors.dim, 1))
    if method == "ListPredictions":
        return int(request.page_size) or limits.PAGE_SIZE.most
    return 0
