"""A task, as the connector writes it and as it reads it back."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath

from pickwise_client.label_studio.api import Json, StudioError
from pickwise_client.label_studio.digests import digest
from pickwise_client.label_studio.form import Form
from pickwise_client.label_studio.history import ClassHistory, saved_at
from pickwise_client.label_studio.results import label_of
from pickwise_client.values import Label, classes_in

ID_FIELD = "pickwise_id"
VOTES_FIELD = "pickwise_votes"  # what a reviewer is told
UNKNOWN = "unknown"  # stands for any user who has been deleted
_VERSION = 1


@dataclass(frozen=True)
class Annotation:
    id: int
    person: str
    label: Label | None
    created_at: datetime
    updated_at: datetime
    is_misnamed: bool  # Label Studio has it under a class's former name


@dataclass(frozen=True)
class Task:
    id: int
    claim: str | None  # the id of the item that it says it shows
    content: str
    annotations: tuple[Annotation, ...]
    done: bool  # Label Studio offers it to nobody else
    created_at: datetime
    updated_at: datetime
    # Only the connector's own tasks have these:
    display: int | None
    fingerprint: str | None
    is_outdated: bool  # a split has undone some of its annotations, which are left out
    is_erased: bool  # its item has left the pool for good
    misnamed: tuple[str, ...]  # the paths of its drafts and predictions with a former name

    @cached_property
    def answers(self) -> dict[str, Label | None]:
        """By person. None is a skip, or an annotation with no label."""
        answers: dict[str, Label | None] = {}
        for one in self.annotations:
            answers[one.person] = answers.get(one.person) if one.label is None else one.label
        return answers

    @property
    def is_untouched(self) -> bool:
        return not (self.annotations or self.is_outdated)


def fingerprint(form: Form, source: str) -> str:
    """Tells an item from a later one of the same id. An image may move to another folder."""
    return digest(source if form.kind == "text" else PurePosixPath(source).name)


def write_task(form: Form, item: str, source: str, data: Json, display: int) -> Json:
    """The id stays out of the data, which annotators see: it may name the folder of a class."""
    stamp = {"item": item, "display": display, "fingerprint": fingerprint(form, source)}
    return {"data": data, "meta": {"pickwise": {"version": _VERSION} | stamp}}


def read_task(form: Form, history: ClassHistory, task: Json) -> Task:
    """Its labels have the classes' present names, and it lacks those whose class has been split."""
    data, stamp = task["data"], _stamp(task)
    if stamp and stamp.get("version") != _VERSION:
        raise StudioError(f"task {task['id']} was written by another version of Pickwise")
    annotations = [
        Annotation(
            one["id"],
            _person(one),
            None if one["was_cancelled"] else _label(form, history, results, saved_at(one)),
            _time(one, "created_at"),
            saved_at(one),
            results != (one["result"] or []),
        )
        for one in sorted(task["annotations"], key=saved_at)
        if (results := history.results(one, form.controls)) is not None
    ]
    # Label Studio stores an uploaded file under this key when the project has no config yet.
    content = data.get(form.field, data.get("$undefined$", ""))
    return Task(
        task["id"],
        str(data[ID_FIELD]) if ID_FIELD in data else stamp.get("item"),
        str(content),
        tuple(annotations),
        task["is_labeled"],
        _time(task, "created_at"),
        _time(task, "updated_at"),
        stamp.get("display"),
        stamp.get("fingerprint"),
        is_outdated=len(annotations) < len(task["annotations"]),
        is_erased=stamp.get("erased", False),
        misnamed=tuple(
            f"{kind}/{one['id']}"
            for kind in ("drafts", "predictions")
            for one in task.get(kind, ())
            if history.results(one, form.controls) not in (None, one["result"] or [])
        ),
    )


def erased_meta(task: Json) -> Json:
    meta = task["meta"] if isinstance(task["meta"], dict) else {}
    return meta | {"pickwise": {"version": _VERSION, "erased": True}}


def _stamp(task: Json) -> Json:
    return task["meta"].get("pickwise", {}) if isinstance(task["meta"], dict) else {}


def _time(record: Json, field: str) -> datetime:
    return datetime.fromisoformat(record[field])


def _person(annotation: Json) -> str:
    """The name ends in the e-mail address and the user's number, unless the user was deleted."""
    named = re.search(r"(\S{1,200}), \d+$", annotation["created_username"])
    return named[1] if named else UNKNOWN


def _label(form: Form, history: ClassHistory, results: list[Json], saved: datetime) -> Label | None:
    label = label_of(results, form.task, form.controls)
    if label in ([], {}):
        # The classes were given under another control's name, so the item does not lack them.
        others = (name for one in results for name in classes_in(label_of([one], form.task)))
        if any(history.present(name, saved) in form.classes for name in others):
            return None
    return label
