"""The few calls that the connector makes on Label Studio's HTTP API."""

import itertools
import json
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.parse import quote

import httpx

from pickwise_client.errors import PickwiseError
from pickwise_client.loopback import is_loopback

type Json = dict[str, Any]
PAGE_SIZE = 100
RECORDS = "annotations", "drafts", "predictions"  # the parts of a task that name classes
_TIMEOUT_SECONDS = 60
_IMPORT_POLL_SECONDS = 0.2
# The end of an address that was copied from a browser.
_PAGE = re.compile(r"/(projects(/(?P<project>[0-9]{1,18})(/.*)?)?|user/(account|login)(/.*)?)/?$")
_CODES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}


class StudioError(PickwiseError):
    """Label Studio refused a call, or its project does not suit the campaign."""


def _filter(field: str, operator: str, kind: str, value: object) -> Json:
    return {"filter": f"filter:tasks:{field}", "operator": operator, "type": kind, "value": value}


def _read_address(url: str) -> tuple[httpx.URL, int | None]:
    """Label Studio's own address, and the project if `url` is one of a project's pages."""
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if page := _PAGE.search(parsed.path):
        parsed = parsed.copy_with(path=parsed.path[: page.start()], query=None, fragment=None)
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo or parsed.query:
        raise StudioError(
            "Label Studio's address must look like http://localhost:8080, with no password or query"
        )
    return parsed, int(page["project"]) if page and page["project"] else None


class Studio:
    """`url` may be that of a project. `token` is a personal access token or a legacy token."""

    def __init__(self, url: str, token: str) -> None:
        self._token = token.strip()
        if not re.fullmatch(r"[!-~]+", self._token):  # httpx would quote a bad header in its error
            raise StudioError("Label Studio's token must be one word of ASCII characters")
        self._is_personal = self._token.count(".") == 2  # a JSON Web Token
        self._authorization = "" if self._is_personal else f"Token {self._token}"
        base, self.named_project = _read_address(url)
        # With a transport of its own, httpx takes no proxy from the environment.
        direct = httpx.HTTPTransport() if is_loopback(base.host) else None
        self._http = httpx.Client(base_url=base, timeout=_TIMEOUT_SECONDS, transport=direct)
        self.url = str(self._http.base_url).rstrip("/")

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def projects(self) -> Iterator[Json]:
        query = {"page_size": PAGE_SIZE, "include": "id,title,description,created_at"}
        for page in itertools.count(1):
            reply = self.call("GET", "/api/projects/", params=query | {"page": page})
            yield from reply["results"]
            if not reply["next"]:
                return

    def project(self, project: int) -> Json:
        reply = self._signed("GET", f"/api/projects/{project}/")
        if reply.status_code == 404:
            raise StudioError(f"{self.url} has no project {project} (404)", "NOT_FOUND")
        return self._read(self._checked(reply))

    def create_project(self, **fields: object) -> Json:
        return self.call("POST", "/api/projects/", json=fields)

    def update_project(self, project: int, **fields: object) -> Json:
        return self.call("PATCH", f"/api/projects/{project}/", json=fields)

    def used_classes(self, project: int) -> set[str]:
        """Those that any annotation or draft has."""
        summary = self.call("GET", f"/api/projects/{project}/summary/")
        tallies = (summary[key] or {} for key in ("created_labels", "created_labels_drafts"))
        return {name for tally in tallies for counts in tally.values() for name in counts}

    def census(self, project: int) -> tuple[int, datetime]:
        """The number of tasks, and the time on Label Studio's clock."""
        query = {"project": project, "page_size": 1, "include": "id"}
        reply = self._send("GET", "/api/tasks/", params=query)
        date = reply.headers.get("date")
        now = parsedate_to_datetime(date) if date else datetime.now(UTC)
        return self._read(reply)["total"], now

    def tasks(
        self, project: int, since: datetime | None = None, whole: bool = False
    ) -> Iterator[Json]:
        """Only `whole` tasks have their drafts and predictions."""
        recent = []
        if since is not None:
            moment = since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            recent.append(_filter("updated_at", "greater_or_equal", "Datetime", moment))
        tasks = self._tasks(
            project, recent, fields="all", omit="drafts" if whole else "drafts,predictions"
        )
        return self._with_drafts(project, recent, tasks) if whole else tasks

    def _with_drafts(
        self, project: int, tests: list[Json], tasks: Iterator[Json]
    ) -> Iterator[Json]:
        """A list of tasks would have only the drafts of the token's own user."""
        tests = [*tests, _filter("draft_exists", "equal", "Boolean", True)]
        drafted = {task["id"] for task in self._tasks(project, tests, include="id")}
        for task in tasks:
            path = f"/api/tasks/{task['id']}/drafts"
            yield task | {"drafts": self._send("GET", path).json() if task["id"] in drafted else []}

    def record(self, path: str, **changes: object) -> Json | None:
        """Reads or changes a record such as `drafts/7`. None if it has been deleted."""
        method = "PATCH" if changes else "GET"
        reply = self._signed(method, f"/api/{path}/", json=changes or None)
        return None if reply.status_code == 404 else self._read(self._checked(reply))

    def drafted(self, project: int) -> set[int]:
        """The unanswered tasks that somebody has begun or postponed."""
        return self._unanswered(project, has_draft=True)

    def blank(self, project: int) -> set[int]:
        """The tasks that hold nobody's work."""
        return self._unanswered(project, has_draft=False)

    def _unanswered(self, project: int, has_draft: bool) -> set[int]:
        tests = [
            _filter("draft_exists", "equal", "Boolean", has_draft),
            _filter("total_annotations", "equal", "Number", 0),
        ]
        return {task["id"] for task in self._tasks(project, tests, include="id")}

    def _tasks(self, project: int, tests: list[Json], **fields: str) -> Iterator[Json]:
        """Pages by id: with page numbers, a deletion meanwhile would hide another task."""
        last, params = 0, {"project": project, "page_size": PAGE_SIZE, "resolve_uri": False}
        while True:
            items = [_filter("id", "greater", "Number", last), *tests]
            query = {"filters": {"conjunction": "and", "items": items}, "ordering": ["tasks:id"]}
            page = self.call(
                "GET", "/api/tasks/", params=params | fields | {"query": json.dumps(query)}
            )
            yield from page["tasks"]
            if not page["tasks"] or len(page["tasks"]) >= page["total"]:
                return
            last = page["tasks"][-1]["id"]

    def add_tasks(self, project: int, tasks: list[Json]) -> None:
        self._import(project, json=tasks)

    def delete_task(self, task: int) -> None:
        self._send("DELETE", f"/api/tasks/{task}/")

    def upload(self, project: int, name: str, content: bytes) -> str:
        """Stores a file without making a task. Returns its address for signed-in users."""
        reply = self._import(
            project, params={"commit_to_project": False}, files={"file": (name, content)}
        )
        stored = self.call("GET", f"/api/import/file-upload/{reply['file_upload_ids'][0]}")
        return f"{self._http.base_url.path.rstrip('/')}/data/{stored['file']}"

    def download(self, path: str) -> bytes | None:
        """An uploaded file, if Label Studio still has it."""
        reply = self._signed("GET", f"/data/{quote(path)}")
        return None if reply.status_code in (403, 404, 500) else self._checked(reply).content

    def _import(self, project: int, **request: Any) -> Json:
        """The Enterprise edition answers at once, and imports in the background."""
        reply = self.call("POST", f"/api/projects/{project}/import", **request)
        if "import" not in reply:
            return reply
        path = f"/api/projects/{project}/imports/{reply['import']}/"
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while (job := self.call("GET", path))["status"] != "completed":
            what = f"import {reply['import']} in Label Studio at {self.url}"
            if job["status"] == "failed":
                raise StudioError(f"{what} failed: {str(job['error'])[:500]}", "INVALID_ARGUMENT")
            if time.monotonic() > deadline:
                raise StudioError(f"{what} has not finished", "DEADLINE_EXCEEDED")
            time.sleep(_IMPORT_POLL_SECONDS)
        return job

    def call(self, method: str, path: str, **request: Any) -> Json:
        return self._read(self._send(method, path, **request))

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        return self._checked(self._signed(method, path, **request))

    def _signed(self, method: str, path: str, **request: Any) -> httpx.Response:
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
        return reply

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
        if status == 404 and request.url.path.endswith(("/api/projects/", "/api/token/refresh/")):
            raise self._stranger()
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
        raise self._stranger()

    def _stranger(self) -> StudioError:
        return StudioError(f"{self.url} does not answer as Label Studio does: check the address")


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
