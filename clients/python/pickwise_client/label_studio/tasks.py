"""A task, as the connector writes it and as it reads it back."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath

from pickwise_client.label_studio.api import Json, StudioError
from pickwise_client.label_studio.form import Form
from pickwise_client.label_studio.results import label_of
from pickwise_client.values import Label, classes_in

ID_FIELD = "pickwise_id"
UNKNOWN = "unknown"  # stands for any user who has been deleted
_VERSION = 1


@dataclass(frozen=True)
class Annotation:
    id: int
    person: str
    label: Label | None
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class Task:
    id: int
    claim: str | None  # the id of the item that it says it shows
    content: str
    answers: Mapping[str, Label | None]  # by person; None is a skip, or an annotation with no label
    annotations: tuple[Annotation, ...]
    done: bool  # Label Studio offers it to nobody else
    created_at: datetime
    updated_at: datetime
    # Only the connector's own tasks have these:
    display: int | None
    fingerprint: str | None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def fingerprint(form: Form, source: str) -> str:
    """Tells an item from a later one of the same id. An image may move to another folder."""
    return digest(source if form.kind == "text" else PurePosixPath(source).name)


def write_task(form: Form, item: str, source: str, data: Json, display: int) -> Json:
    """The id stays out of the data, which annotators see: it may name the folder of a class."""
    stamp = {"item": item, "display": display, "fingerprint": fingerprint(form, source)}
    return {"data": data, "meta": {"pickwise": {"version": _VERSION} | stamp}}


def read_task(form: Form, task: Json) -> Task:
    data, meta = task["data"], task["meta"]
    stamp = meta.get("pickwise", {}) if isinstance(meta, dict) else {}
    if stamp and stamp.get("version") != _VERSION:
        raise StudioError(f"task {task['id']} was written by another version of Pickwise")
    answers: dict[str, Label | None] = {}
    annotations = []
    for one in sorted(task["annotations"], key=lambda one: _time(one, "updated_at")):
        person, label = _person(one), _label(form, one)
        answers[person] = answers.get(person) if label is None else label
        times = _time(one, "created_at"), _time(one, "updated_at")
        annotations.append(Annotation(one["id"], person, label, *times))
    # Label Studio stores an uploaded file under this key when the project has no config yet.
    content = data.get(form.field, data.get("$undefined$", ""))
    return Task(
        task["id"],
        str(data[ID_FIELD]) if ID_FIELD in data else stamp.get("item"),
        str(content),
        answers,
        tuple(annotations),
        task["is_labeled"],
        _time(task, "created_at"),
        _time(task, "updated_at"),
        stamp.get("display"),
        stamp.get("fingerprint"),
    )


def _time(record: Json, field: str) -> datetime:
    return datetime.fromisoformat(record[field])


def _person(annotation: Json) -> str:
    """The name ends in the e-mail address and the user's number, unless the user was deleted."""
    named = re.search(r"(\S{1,200}), \d+$", annotation["created_username"])
    return named[1] if named else UNKNOWN


def _label(form: Form, annotation: Json) -> Label | None:
    if annotation["was_cancelled"]:
        return None
    results = annotation["result"] or ()
    label = label_of(results, form.task, form.controls)
    if label in ([], {}):
        # The classes were given under another control's name, so the item does not lack them.
        others = (classes_in(label_of([result], form.task)) for result in results)
        if any(names.intersection(form.classes) for names in others):
            return None
    return label
