"""Keeps pages on other origins out. A browser carries their requests to any port, loopback too."""

import ipaddress
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pickwise.api.permissions import DeniedError
from pickwise.api.web.refusals import refusal

_REPLY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class SameOriginOnly:
    """Without tokens, set `any_host` off: a page's owner can point its name at this machine."""

    def __init__(self, app: ASGIApp, any_host: bool) -> None:
        self._app, self._any_host = app, any_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _REPLY_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        app, headers = self._app, Headers(scope=scope)
        if not (self._any_host or is_loopback(headers.get("host", "localhost"))):
            reason = "a server without tokens answers only as localhost or a loopback address"
            app = refusal(DeniedError(reason))
        elif _from_elsewhere(headers) and not _follows_link(scope["method"], headers):
            app = refusal(DeniedError("a page on another origin cannot use this server"))
        await app(scope, receive, send_with_headers)


def is_loopback(host: str) -> bool:
    """`host` may have a port. Of names only localhost counts: another may resolve elsewhere."""
    name = re.sub(r":\d+$", "", host).strip("[]")
    try:
        return name.lower() == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _from_elsewhere(headers: Headers) -> bool:
    """Browsers send Sec-Fetch-Site only to loopback and over TLS, but Origin with every POST."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _follows_link(method: str, headers: Headers) -> bool:
    return method == "GET" and headers.get("sec-fetch-dest") == "document"
