"""A real Label Studio, and the things that people do in one."""

import csv
import functools
import os
import shutil
import socket
import uuid
from pathlib import Path
from xml.etree import ElementTree

import httpx
import numpy as np
from PIL import Image

from support.docs import code_blocks
from support.processes import Process, free_port, wait_until

GUIDE = "docs/label-studio.md"
COLOURS = {"red": (200, 30, 30), "green": (30, 160, 60), "blue": (30, 60, 200)}
_S3_PARTS = ("master", "volume", "filer", "s3")
_S3_ACCESS = {
    "AWS_ACCESS_KEY_ID": "test-key",
    "AWS_SECRET_ACCESS_KEY": "test-secret",
    "AWS_EC2_METADATA_DISABLED": "true",
}
# The config of a project that the connector did not make.
THEIRS = """<View><Text name="text" value="$review"/><Choices name="mood" toName="text">
<Choice value="0"/><Choice value="one" alias="1"/></Choices></View>"""


def guide_block(words):
    (block,) = (block for block in code_blocks(GUIDE, "sh") if words in block)
    return block


def draw_tiles(folder, count):
    """Noisy squares of three colours, in a folder for each."""
    rng = np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (folder / name).mkdir(parents=True)
        for number in range(count):
            pixels = np.clip(colour + rng.normal(0, 8, (64, 64, 3)), 0, 255)
            Image.fromarray(pixels.astype("u1")).save(folder / name / f"{name} {number}.png")


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class S3Store(Process):
    """SeaweedFS, which answers only signed requests on `port`."""

    def __init__(self, folder, port):
        assert shutil.which("weed"), "run these tests with `make test-label-studio`"
        parts = [f"{part}.port{kind}" for part in _S3_PARTS for kind in ("", ".grpc")]
        self._ports = {part: free_port() for part in parts} | {"s3.port": port}
        flags = [f"-{part}={number}" for part, number in self._ports.items()]
        flags += ["-ip=127.0.0.1", "-master.telemetry=false", "-s3", "-s3.port.iceberg=0"]
        flags += ["-dir=.", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
        flags += ["-master.volumeSizeLimitMB=16"]
        super().__init__(["weed", "server", *flags], folder / "log", _S3_ACCESS, folder)

    def is_ready(self):
        return _is_listening(self._ports["s3.port"])

    def put(self, bucket, key, content):
        url = f"http://127.0.0.1:{self._ports['filer.port']}/buckets/{bucket}/{key}"
        httpx.put(url, content=content, timeout=60).raise_for_status()
        return f"s3://{bucket}/{key}"


class RealStudio(Process):
    """Started as the guide says, from the environment that LABEL_STUDIO_VENV names."""

    email, password, token = "a@example.com", "a long enough password", "0123456789abcdef"

    def __init__(self, folder):
        environment = os.environ.get("LABEL_STUDIO_VENV")
        assert environment, "run these tests with `make test-label-studio`"
        (folder / "label-studio-env").symlink_to(Path(environment).resolve())
        self.port, self.s3_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        start = f'exec env {guide_block("label-studio start").strip()} "$@"'
        flags = ["--no-browser", "--port", self.port, "--enable-legacy-api-token"]
        user = ["--username", self.email, "--password", self.password, "--user-token", self.token]
        settings = {
            "LABEL_STUDIO_BASE_DATA_DIR": str(folder / "data"),
            "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true",
            "PYTHONPATH": "",
            "S3_ENDPOINT": f"http://127.0.0.1:{self.s3_port}",
        } | _S3_ACCESS
        super().__init__(["sh", "-c", start, "sh", *flags, *user], folder / "log", settings, folder)

    def is_ready(self):
        """Waits longer than for other servers, since the first start builds a database."""
        return wait_until(lambda: self.process.poll() is not None or _is_listening(self.port), 900)

    @functools.cached_property
    def personal_token(self):
        """A user may have only one."""
        headers = {"Authorization": f"Token {self.token}"}
        return httpx.post(f"{self.url}/api/token/", json={}, headers=headers).json()["token"]


class People:
    """Uses Label Studio's API without any of the connector's code."""

    def __init__(self, site):
        headers = {"Authorization": f"Token {site.token}"}
        self.http = httpx.Client(base_url=site.url, headers=headers, timeout=60)

    def call(self, method, path, **request):
        reply = self.http.request(method, path, **request)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def join(self):
        """Returns a new user's number and address."""
        address = f"{uuid.uuid4().hex[:8]}@example.com"
        user = self.call("POST", "/api/users/", json={"email": address, "username": address})
        return user["id"], address

    def projects(self):
        return self.call("GET", "/api/projects/")["results"]

    def create_project(self, config, tasks=()):
        fields = {"title": "Ours", "label_config": config}
        project = self.call("POST", "/api/projects/", json=fields)["id"]
        if tasks:
            self.add_tasks(project, [{"data": data} for data in tasks])
        return project

    def add_tasks(self, project, tasks):
        self.call("POST", f"/api/projects/{project}/import", json=tasks)

    def delete_projects(self):
        for project in self.projects():
            self.call("DELETE", f"/api/projects/{project['id']}/")

    def tasks(self, project):
        query = {"project": project, "page_size": 1000, "fields": "all"}
        tasks = self.call("GET", "/api/tasks/", params=query)["tasks"]
        return sorted(tasks, key=lambda task: task["id"])

    def waiting(self, project):
        return [task for task in self.tasks(project) if not task["annotations"]]

    def answer(self, task, label, *, skip=False, control="label", **fields):
        """A label of None is an empty submission."""
        return self.submit(task, _result(label, control), skip=skip, **fields)

    def submit(self, task, result, *, skip=False, **fields):
        fields |= {"result": result, "was_cancelled": skip}
        return self.call("POST", f"/api/tasks/{task['id']}/annotations/", json=fields)["id"]

    def postpone(self, task):
        self.call(
            "POST", f"/api/tasks/{task['id']}/drafts", json={"result": [], "was_postponed": True}
        )

    def draft(self, task, result):
        self.call("POST", f"/api/tasks/{task['id']}/drafts", json={"result": result})

    def predict(self, task, result=()):
        self.call("POST", "/api/predictions/", json={"task": task["id"], "result": list(result)})

    def upload(self, project, name, content):
        self.call("POST", f"/api/projects/{project}/import", files={"file": (name, content)})

    def choices(self, project):
        config = ElementTree.fromstring(
            self.call("GET", f"/api/projects/{project}/")["label_config"]
        )
        return [tag.get("value") for tag in config.iter() if tag.tag in ("Choice", "Label")]

    def edit(self, annotation, label):
        self.update(annotation, _result(label))

    def update(self, annotation, result):
        self.call("PATCH", f"/api/annotations/{annotation}/", json={"result": result})

    def delete_annotation(self, annotation):
        self.call("DELETE", f"/api/annotations/{annotation}/")

    def act(self, action, project, tasks):
        """As from the Actions menu."""
        chosen = {"selectedItems": {"all": False, "included": [task["id"] for task in tasks]}}
        self.call(
            "POST", "/api/dm/actions/", params={"id": action, "project": project}, json=chosen
        )

    def edit_config(self, project, old, new):
        config = self.call("GET", f"/api/projects/{project}/")["label_config"]
        assert old in config
        fields = {"label_config": config.replace(old, new)}
        self.call("PATCH", f"/api/projects/{project}/", json=fields)

    def delete_task(self, task):
        self.call("DELETE", f"/api/tasks/{task['id']}/")


def _result(label, control="label"):
    choice = {"from_name": control, "to_name": "text", "type": "choices"}
    return [choice | {"value": {"choices": [label]}}] if label else []


def item_of(task):
    return task["meta"]["pickwise"]["item"]


def exported(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["id"]: row["label"] for row in csv.DictReader(file)}
