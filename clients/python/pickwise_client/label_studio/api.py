"""The few calls that the connector makes on Label Studio's HTTP API."""

import itertools
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeAlias

import httpx

from pickwise_client.errors import PickwiseError

Json: TypeAlias = dict[str, Any]
PAGE_SIZE = 100
_TIMEOUT_SECONDS = 60
_CODES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}


class StudioError(PickwiseError):
    """Label Studio refused a call, or its project does not suit the campaign."""


def _filter(field: str, operator: str, kind: str, value: object) -> Json:
    return {"filter": f"filter:tasks:{field}", "operator": operator, "type": kind, "value": value}


def _base_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or parsed.query:
        raise StudioError(
            "Label Studio's address must look like http://localhost:8080, with no password or query"
        )
    return parsed


class Studio:
    """`token` is a personal access token or a legacy token."""

    def __init__(self, url: str, token: str) -> None:
        self._token = token.strip()
        if not re.fullmatch(r"[!-~]+", self._token):  # httpx would quote a bad header in its error
            raise StudioError("Label Studio's token must be one word of ASCII characters")
        self._is_personal = self._token.count(".") == 2  # a JSON Web Token
        self._authorization = "" if self._is_personal else f"Token {self._token}"
        self._http = httpx.Client(base_url=_base_url(url), timeout=_TIMEOUT_SECONDS)
        self.url = str(self._http.base_url).rstrip("/")

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def projects(self) -> Iterator[Json]:
        query = {"page_size": PAGE_SIZE, "include": "id,title,description"}
        for page in itertools.count(1):
            reply = self.call("GET", "/api/projects/", params=query | {"page": page})
            yield from reply["results"]
            if not reply["next"]:
                return

    def project(self, project: int) -> Json:
        return self.call("GET", f"/api/projects/{project}/")

    def create_project(self, **fields: object) -> Json:
        return self.call("POST", "/api/projects/", json=fields)

    def update_project(self, project: int, **fields: object) -> Json:
        return self.call("PATCH", f"/api/projects/{project}/", json=fields)

    def census(self, project: int) -> tuple[int, datetime]:
        """The number of tasks, and the time on Label Studio's clock."""
        query = {"project": project, "page_size": 1, "include": "id"}
        reply = self._send("GET", "/api/tasks/", params=query)
        date = reply.headers.get("date")
        return self._read(reply)["total"], parsedate_to_datetime(date) if date else datetime.now(
            UTC
        )

    def tasks(self, project: int, since: datetime | None = None) -> Iterator[Json]:
        """Pages by id: with page numbers, a deletion meanwhile would hide another task."""
        recent = []
        if since is not None:
            moment = since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            recent.append(_filter("updated_at", "greater_or_equal", "Datetime", moment))
        last = 0
        while True:
            tests = [_filter("id", "greater", "Number", last), *recent]
            query = {"filters": {"conjunction": "and", "items": tests}, "ordering": ["tasks:id"]}
            page = self.call(
                "GET",
                "/api/tasks/",
                params={
                    "project": project,
                    "page_size": PAGE_SIZE,
                    "fields": "all",
                    "omit": "drafts,predictions",
                    "resolve_uri": False,
                    "query": json.dumps(query),
                },
            )
            yield from page["tasks"]
            if not page["tasks"] or len(page["tasks"]) >= page["total"]:
                return
            last = page["tasks"][-1]["id"]

    def add_tasks(self, project: int, tasks: list[Json]) -> None:
        self.call("POST", f"/api/projects/{project}/import", json=tasks)

    def delete_task(self, task: int) -> None:
        self._send("DELETE", f"/api/tasks/{task}/")

    def upload(self, project: int, name: str, content: bytes) -> str:
        """Stores a file without making a task. Returns its address for signed-in users."""
        reply = self.call(
            "POST",
            f"/api/projects/{project}/import",
            params={"commit_to_project": False},
            files={"file": (name, content)},
        )
        stored = self.call("GET", f"/api/import/file-upload/{reply['file_upload_ids'][0]}")
        return f"{self._http.base_url.path.rstrip('/')}/data/{stored['file']}"

    def call(self, method: str, path: str, **request: Any) -> Json:
        return self._read(self._send(method, path, **request))

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        def attempt() -> httpx.Response:
            return self._request(
                method, path, headers={"Authorization": self._authorization}, **request
            )

        reply = attempt() if self._authorization else None
        if reply is None or (reply.status_code == 401 and self._is_personal):
            # A personal token only buys access tokens, which last five minutes.
            bought = self._request("POST", "/api/token/refresh/", json={"refresh": self._token})
            self._authorization = f"Bearer {self._read(self._checked(bought))['access']}"
            reply = attempt()
        return self._checked(reply)

    def _request(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            return self._http.request(method, path, **request)
        except httpx.RequestError as error:
            raise StudioError(
                f"Label Studio at {self.url} is unavailable: {error}", "UNAVAILABLE"
            ) from None

    def _checked(self, reply: httpx.Response) -> httpx.Response:
        if reply.is_success:
            return reply
        status, request = reply.status_code, reply.request
        what = "the token" if status == 401 else f"{request.method} {request.url.path}"
        reason = _reason(reply).replace(self._token, "...")[:500]
        passing = reply.is_server_error or status in (408, 429)
        raise StudioError(
            f"Label Studio at {self.url} refused {what} ({status}): {reason}",
            "UNAVAILABLE" if passing else _CODES.get(status, "INVALID_ARGUMENT"),
        )

    def _read(self, reply: httpx.Response) -> Json:
        if body := _body(reply):
            return body
        raise StudioError(f"{self.url} does not answer as Label Studio does: check the address")


def _body(reply: httpx.Response) -> Json:
    try:
        body = reply.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _reason(reply: httpx.Response) -> str:
    if reply.is_redirect:
        return f"it redirects to {reply.headers.get('location', '').partition('?')[0]}"
    body = _body(reply)
    return str(body.get("validation_errors") or body.get("detail") or reply.reason_phrase)
