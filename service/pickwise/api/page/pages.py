"""Gathers what the index and the campaign page show, and answers with them."""

import base64
import hashlib
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from pickwise.analysis.progress import Progress, measure_progress
from pickwise.api.dispatch import Dispatcher
from pickwise.api.page import figures, residuals
from pickwise.api.page.background import Background
from pickwise.api.page.picks import Picks, explain_picks
from pickwise.api.page.pool_map import PoolMap, map_pool
from pickwise.api.web.calls import token_of
from pickwise.api.web.refusals import status_of
from pickwise.campaign.answers import Answers
from pickwise.campaign.campaign import Campaign
from pickwise.errors import CancelledError, ServiceError
from pickwise.evaluation.page import STYLE, render
from pickwise.pool.cache import CACHE
from pickwise.pool.pool import pool_log
from pickwise.tasks.known import TASKS
from pickwise.threads import thread_pool
from pickwise_client.v1.campaigns_pb2 import GetCampaignRequest, ListCampaignsRequest
from pickwise_client.v1.diagnosis_pb2 import DiagnoseRequest, Diagnosis
from pickwise_client.v1.pools_pb2 import GetPoolRequest, ListPoolsRequest

PATIENCE_SECONDS = 0.1  # for the slow parts; what takes longer follows by itself
DIAGNOSIS_REST = 9  # so it runs for a tenth of the time at most
_SCRIPT = files("pickwise.api.page").joinpath("templates/refresh.js").read_text("utf-8")


def _source(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


_POLICY = (
    f"default-src 'none'; style-src {_source(STYLE)}; script-src {_source(_SCRIPT)}; img-src data:;"
    " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@dataclass(frozen=True)
class _SlowParts:
    answers: weakref.ref[Answers]  # the campaign's, which an erasure replaces
    progress: Background[Progress]
    picks: Background[Picks]
    map: Background[PoolMap | None]
    diagnosis: Background[tuple[int, Diagnosis]]  # with the number of labels that it saw
    nbytes: int = 1 << 20


class Pages:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._closed = dispatcher, threading.Event()
        self._threads = [thread_pool(f"page-{part}", 2) for part in ("quick", "map", "diagnosis")]

    def close(self) -> None:
        self._closed.set()
        for threads in self._threads:
            threads.shutdown(cancel_futures=True)

    def index(self, request: Request) -> Response:
        def gather(token: str) -> dict[str, Any]:
            campaigns = self._call("ListCampaigns", ListCampaignsRequest(), token).campaigns
            pools = self._call("ListPools", ListPoolsRequest(), token).pools
            return {
                "campaigns": campaigns,
                "pools": {pool.name: pool for pool in pools},
                "tasks": TASKS,
                "scope": self._dispatcher.tokens.holder(token).scope,
            }

        return _page("index.html", request, gather)

    def campaign(self, request: Request) -> Response:
        """The name is in the query, since no path could hold a name such as `..`."""
        name = request.query_params.get("name", "")
        return _page("campaign.html", request, lambda token: self._gather(name, token))

    def _gather(self, name: str, token: str) -> dict[str, Any]:
        summary = self._call("GetCampaign", GetCampaignRequest(campaign=name), token).campaign
        pool = self._call("GetPool", GetPoolRequest(pool=summary.pool), token).pool
        engine = self._dispatcher.engine
        campaign, entry = engine.campaign(name), engine.catalog.pool(pool.name)
        pool_changes = engine.store.read(pool_log(entry.uid), 0, 0).length  # without loading it
        history = campaign.history()
        # Every change is in one of the two logs, but for a lease that runs out.
        everything = history.events, pool_changes, summary.leased
        shown = history.version, pool_changes

        def diagnose() -> tuple[int, Diagnosis]:
            labels, request = campaign.summary().labels, DiagnoseRequest(campaign=name)
            return labels, self._call("Diagnose", request, token).diagnosis

        slow = self._slow_parts(campaign)
        work: dict[str, tuple[Background[Any], object, Callable[[], Any]]] = {
            "progress": (slow.progress, everything, lambda: measure_progress(campaign)),
            "picks": (slow.picks, everything, lambda: explain_picks(campaign)),
            "diagnosis": (slow.diagnosis, everything, diagnose),
            "map": (slow.map, shown, lambda: map_pool(campaign)),
        }
        started = [run for part, stamp, job in work.values() for run in part.renew(stamp, job)]
        wait(started, PATIENCE_SECONDS)
        results = {key: part.result for key, (part, _, _) in work.items()}
        return results | {
            "pending": [key for key, (_, stamp, _) in work.items() if results[key].stamp != stamp],
            "campaign": summary,
            "pool": pool,
            "history": history.weights,
            "colours": figures.class_colours(history.classes),
            "task": campaign.task,
            "figures": figures,
            "residuals": residuals,
        }

    def _slow_parts(self, campaign: Campaign) -> _SlowParts:
        """Results from before an erasure are never shown, whichever replica made it."""
        key, answers = (campaign.entry.uid, self), campaign.state.answers
        if (known := CACHE.peek(key)) is not None and known.answers() is not answers:
            CACHE.forget(*key)
        return CACHE.get(key, lambda: self._new_parts(answers))

    def _new_parts(self, answers: Answers) -> _SlowParts:
        quick, maps, diagnoses = self._threads
        return _SlowParts(
            weakref.ref(answers),
            Background(quick),
            Background(quick),
            Background(maps),
            Background(diagnoses, DIAGNOSIS_REST),
        )

    def _call(self, method: str, request: object, token: str) -> Any:
        return self._dispatcher.call(method, request, token, self._check_cancelled)

    def _check_cancelled(self) -> None:
        if self._closed.is_set():
            raise CancelledError("the server is shutting down")


def _page(template: str, request: Request, gather: Callable[[str], dict[str, Any]]) -> Response:
    status, headers = 200, {"Content-Security-Policy": _POLICY}
    try:
        values = gather(token_of(request))
    except ServiceError as error:
        template, status, values = "refusal.html", status_of(error), {"error": error}
        values["name"] = request.query_params.get("name", "")
    if status == 401:
        headers["WWW-Authenticate"] = 'Basic realm="Pickwise", charset="UTF-8"'
    page = render("pickwise.api.page", template, script=Markup(_SCRIPT), **values)
    return HTMLResponse(page, status, headers)
