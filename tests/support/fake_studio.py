"""As much of Label Studio's API as the tests use. The same tests also run on the real one."""

import email
import itertools
import json
import operator
import re
import threading
import uuid
from collections import Counter, defaultdict
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

_OPERATORS = {"greater": operator.gt, "greater_or_equal": operator.ge, "equal": operator.eq}


class _RefusedError(Exception):
    """Holds a status and a reply."""


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        kind = self.headers.get("content-type", "")
        if kind.startswith("multipart"):
            message = email.message_from_bytes(f"content-type: {kind}\n\n".encode() + body)
            body = message.get_payload(0)
        elif body:
            body = json.loads(body)
        status, reply = self.server.studio.answer(
            f"{self.command} {unquote(url.path)}",
            self.headers.get("authorization"),
            dict(parse_qsl(url.query)),
            body,
        )
        self.send_response(status)
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, *arguments):
        pass


class FakeStudio:
    token = "0123456789abcdef"
    personal_token = "header.claims.signature"

    def __init__(self):
        self.projects, self.tasks, self.uploads, self.users = {}, {}, {}, {1: "a@example.com"}
        self.access_tokens, self.is_down = set(), False
        self.is_enterprise, self._jobs = False, {}
        self._ids = itertools.count(2)
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.studio = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, call, authorization, query, body):
        if self.is_down:
            return 502, b"Bad Gateway"
        if call == "POST /api/token/refresh/" and body["refresh"] == self.personal_token:
            self.access_tokens.add(f"Bearer {(access := uuid.uuid4().hex)}")
            return 200, {"access": access}
        if authorization not in {f"Token {self.token}", *self.access_tokens}:
            return 401, {"detail": "Invalid token."}
        for pattern, route in self._ROUTES.items():
            if found := re.fullmatch(pattern, call):
                try:
                    return 200, route(self, *map(int, found.groups()), query=query, body=body)
                except _RefusedError as error:
                    return error.args
                except KeyError:
                    break
        return 404, {"detail": "Not found."}

    def _list_projects(self, query, body):
        return {"next": None, "results": list(reversed(self.projects.values()))}

    def _create_project(self, query, body):
        number = next(self._ids)
        defaults = {"id": number, "description": "", "maximum_annotations": 1, "created_at": _now()}
        defaults |= {"skip_queue": "REQUEUE_FOR_OTHERS", "enable_empty_annotation": True}
        return self.projects.setdefault(number, defaults | body)

    def _project(self, number, query, body):
        self.projects[number] |= body or {}
        for task in self._tasks_of(number):
            self._count(task)
        return self.projects[number]

    def _summary(self, project, query, body):
        summary = {}
        for key, part in (("created_labels", "annotations"), ("created_labels_drafts", "drafts")):
            summary[key] = defaultdict(Counter)
            for task in self._tasks_of(project):
                for result in (result for one in task[part] for result in one["result"]):
                    if isinstance(names := result.get("value", {}).get(result["type"]), list):
                        summary[key][result["from_name"]].update(names)
        return summary

    def _delete_project(self, number, query, body):
        return self.projects.pop(number)

    def _import(self, project, query, body):
        if not self.is_enterprise:
            return self._carry_out(project, query, body)
        self._jobs[number := next(self._ids)] = self._job(project, query, body)
        return {"import": number}

    def _job(self, project, query, body):
        yield {"status": "in_progress"}
        try:
            yield {"status": "completed"} | self._carry_out(project, query, body)
        except _RefusedError as error:
            yield {"status": "failed", "error": str(error)}

    def _job_status(self, number, query, body):
        return next(self._jobs[number])

    def _carry_out(self, project, query, body):
        if isinstance(body, list):
            shown = re.findall(
                r'name="\w+" value="\$(\w+)"', self.projects[project]["label_config"]
            )
            if lacking := [key for task in body for key in shown if key not in task["data"]]:
                raise _RefusedError(400, {"detail": f'"{lacking[0]}" key is expected in task data'})
            for task in body:
                number = next(self._ids)
                fields = {"id": number, "project": project, "meta": {}, "created_at": _now()}
                self.tasks[number] = fields | task | {"draft_exists": False, "drafts": []}
                self.tasks[number]["predictions"] = []
                self._store_annotations(number, [], user=None)
            return {"task_count": len(body)}
        number = len(self.uploads) + 1
        path = f"upload/{project}/{number:08}-{body.get_filename().replace(' ', '_')}"
        if len(path) > 100:
            stem, _, suffix = path.rpartition(".")
            path = f"{stem[: 91 - len(suffix)]}_{uuid.uuid4().hex[:7]}.{suffix}"
        self.uploads[number] = path, body.get_payload(decode=True)
        if query.get("commit_to_project") != "false":
            self._carry_out(project, {}, [{"data": {"image": f"/data/{path}"}}])
        return {"file_upload_ids": [number]}

    def _upload(self, number, query, body):
        return {"file": self.uploads[number][0]}

    def _download(self, number, query, body):
        if number not in self.uploads:
            raise _RefusedError(500, {"detail": "'NoneType' object has no such attribute"})
        return self.uploads[number][1]

    def _tasks_of(self, project):
        return [task for task in self.tasks.values() if task["project"] == project]

    def _list_tasks(self, query, body):
        tasks = self._tasks_of(self.projects[int(query["project"])]["id"])
        for test in json.loads(query.get("query", "{}")).get("filters", {}).get("items", ()):
            field, bound = test["filter"].removeprefix("filter:tasks:"), test["value"]
            tasks = [task for task in tasks if _OPERATORS[test["operator"]](task[field], bound)]
        return {"total": len(tasks), "tasks": tasks[: int(query["page_size"])]}

    def _delete_task(self, number, query, body):
        return self.tasks.pop(number)

    def _store_annotations(self, number, annotations, user=1):
        task = self.tasks[number]
        task |= {"annotations": annotations, "updated_at": _now()}
        task["updated_by"] = [{"user_id": user}] if user else []
        self._count(task)

    def _count(self, task):
        project, annotations = self.projects[task["project"]], task["annotations"]
        task["total_annotations"] = sum(not one["was_cancelled"] for one in annotations)
        skips_count = project["skip_queue"] == "IGNORE_SKIPPED"
        given = len(annotations) if skips_count else task["total_annotations"]
        task["is_labeled"] = given >= project["maximum_annotations"]

    def _draft(self, number, query, body):
        self.tasks[number]["draft_exists"] = True
        self.tasks[number]["drafts"].append(body | {"id": next(self._ids), "updated_at": _now()})
        return body

    def _drafts(self, number, query, body):
        return self.tasks[number]["drafts"]

    def _predict(self, query, body):
        prediction = body | {"id": next(self._ids), "updated_at": _now()}
        self.tasks[body["task"]]["predictions"].append(prediction)
        self._store_annotations(body["task"], self.tasks[body["task"]]["annotations"])
        return body

    def _act(self, query, body):
        """The Data Manager's actions."""
        for number in body["selectedItems"]["included"]:
            if query["id"] == "delete_tasks":
                del self.tasks[number]
            else:
                self._store_annotations(number, [])
        return {"processed_items": len(body["selectedItems"]["included"])}

    def _annotate(self, task, query, body):
        user = body.get("completed_by", 1)
        annotation = body | {
            "id": next(self._ids),
            "task": task,
            "completed_by": user,
            "created_username": f" {self.users[user]}, {user}",
            "created_at": _now(),
            "updated_at": _now(),
        }
        self._store_annotations(task, [*self.tasks[task]["annotations"], annotation])
        return annotation

    def _change_annotation(self, number, query, body):
        """With no body, deletes it."""
        annotation = {a["id"]: a for t in self.tasks.values() for a in t["annotations"]}[number]
        kept = [a for a in self.tasks[annotation["task"]]["annotations"] if a is not annotation]
        edited = [annotation | body | {"updated_at": _now()}] if body else []
        self._store_annotations(annotation["task"], edited + kept)
        return annotation

    def _record(self, number, query, body):
        """A task, or any of its parts."""
        parts = ("annotations", "drafts", "predictions")
        records = {one["id"]: one for t in self.tasks.values() for p in parts for one in t[p]}
        record = (records | self.tasks)[number]
        record |= (body | {"updated_at": _now()}) if body else {}
        return record

    def _create_user(self, query, body):
        self.users[number := next(self._ids)] = body["email"]
        return {"id": number}

    _ROUTES = {  # noqa: RUF012
        r"GET /api/projects/": _list_projects,
        r"POST /api/projects/": _create_project,
        r"(?:GET|PATCH) /api/projects/(\d+)/": _project,
        r"GET /api/projects/(\d+)/summary/": _summary,
        r"DELETE /api/projects/(\d+)/": _delete_project,
        r"POST /api/projects/(\d+)/import": _import,
        r"GET /api/projects/\d+/imports/(\d+)/": _job_status,
        r"POST /api/tasks/(\d+)/drafts": _draft,
        r"GET /api/tasks/(\d+)/drafts": _drafts,
        r"GET /api/import/file-upload/(\d+)": _upload,
        r"GET /data/upload/\d+/(\d+)-.*": _download,
        r"GET /api/tasks/": _list_tasks,
        r"DELETE /api/tasks/(\d+)/": _delete_task,
        r"POST /api/tasks/(\d+)/annotations/": _annotate,
        r"(?:PATCH|DELETE) /api/annotations/(\d+)/": _change_annotation,
        r"(?:GET|PATCH) /api/(?:tasks|annotations|drafts|predictions)/(\d+)/": _record,
        r"POST /api/dm/actions/": _act,
        r"POST /api/predictions/": _predict,
        r"POST /api/users/": _create_user,
    }
