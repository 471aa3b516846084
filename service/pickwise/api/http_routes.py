"""The paths of the HTTP port."""

from collections.abc import Callable
from importlib.resources import files

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from pickwise.api.dispatch import Dispatcher
from pickwise.api.methods import SERVICE
from pickwise.api.page.pages import Pages
from pickwise.api.web.calls import Calls, on_thread, token_of
from pickwise.api.web.connections import MOST_CONNECTIONS
from pickwise.api.web.origins import SameOriginOnly
from pickwise.api.web.refusals import HttpError, UnimplementedError, refusal
from pickwise.errors import NotFoundError, ServiceError
from pickwise.threads import thread_pool

_CALLS = f"/{SERVICE.full_name}"
_OPENAPI = files("pickwise.api.web").joinpath("openapi.json").read_bytes()


class Application:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._threads = dispatcher, thread_pool("http", MOST_CONNECTIONS)
        calls = Calls(dispatcher, self._threads)
        self._pages = Pages(dispatcher)
        app = Starlette(
            routes=[
                Route(_CALLS + "/{method}", calls.answer, methods=["POST"]),
                Route("/healthz", _health),
                self._get("/openapi.json", self._description),
                self._get("/readyz", self._readiness),
                self._get("/metrics", self._metrics),
                self._get("/", self._pages.index),
                self._get("/campaign", self._pages.campaign),
            ],
            exception_handlers={ServiceError: _refuse, HTTPException: _refuse},
        )
        app.router.redirect_slashes = False
        self.asgi = SameOriginOnly(app, any_host=dispatcher.tokens.required)

    def close(self) -> None:
        self._pages.close()
        self._dispatcher.close()
        self._threads.shutdown(wait=False)  # a term that hangs must not hold up the exit

    def _get(self, path: str, reply: Callable[[Request], Response]) -> Route:
        async def endpoint(request: Request) -> Response:
            return await on_thread(self._threads, lambda: reply(request))

        return Route(path, endpoint)

    def _metrics(self, request: Request) -> Response:
        return Response(self._dispatcher.metrics(token_of(request)), media_type=CONTENT_TYPE_LATEST)

    def _description(self, request: Request) -> Response:
        self._dispatcher.tokens.holder(token_of(request))  # any token will do, as for reflection
        return Response(_OPENAPI, media_type="application/json")

    def _readiness(self, request: Request) -> Response:
        problem = self._dispatcher.readiness.problem()
        return PlainTextResponse(problem or "ready", 503 if problem else 200)


async def _health(request: Request) -> Response:
    return PlainTextResponse("alive")


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, ServiceError):
        return refusal(error)
    if isinstance(error, HTTPException) and error.status_code == 405 and error.headers:
        allowed = error.headers["Allow"]
        return refusal(HttpError(405, f"this path takes only {allowed}", error.headers))
    message = f"there is no such path; the API is at POST {_CALLS}/METHOD"
    is_call = request.method == "POST"  # to a service that is not here
    return refusal(UnimplementedError(501, message) if is_call else NotFoundError(message))
