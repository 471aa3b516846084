"""Brings the campaign's class changes into a project's labelling config and its records."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from xml.etree.ElementTree import Comment, Element

from pickwise_client.label_studio.api import RECORDS, Studio, StudioError
from pickwise_client.label_studio.controls import class_of, offered, options
from pickwise_client.label_studio.form import Form, parse
from pickwise_client.label_studio.history import NEVER, NOTE, ClassHistory, note_of, saved_at
from pickwise_client.label_studio.layout import new_option, written
from pickwise_client.v1.campaigns_pb2 import Campaign, ClassChange

_CONDITIONS = "whenChoiceValue", "whenLabelValue"


def last_saved(studio: Studio, project: int) -> datetime:
    tasks = studio.tasks(project, whole=True)
    records = (record for task in tasks for kind in RECORDS for record in task[kind])
    return max(map(saved_at, records), default=NEVER)


def changed_config(
    config: str, form: Form, changes: Iterable[ClassChange], dates: Mapping[str, datetime]
) -> str:
    """Changes only the controls that count, and the conditions that refer to them."""
    view = parse(config)
    controls = [tag for tag in view.iter() if form.controls.get(tag.get("name", "")) == tag.tag]
    conditional = [tag for tag in view.iter() if tag.get("whenTagName") in (None, *form.controls)]
    for change in changes:
        successors = _successors(change)
        for control in controls:
            _replace_options(control, form.task, successors)
        for tag in conditional:
            for condition in tag.attrib.keys() & _CONDITIONS:
                names = (new for old in tag.attrib[condition].split(",") for new in successors(old))
                tag.set(condition, ",".join(dict.fromkeys(names)))
    view[:] = [part for part in view if not (part.text or "").startswith(f" {NOTE}")]
    view.append(Comment(f" {note_of(dates)} "))
    return written(view)


def changes_away(campaign: Campaign) -> list[ClassChange]:
    """The campaign's changes, as far as they concern names that are out of use."""
    former = ClassHistory.of(campaign, {}).successors
    return [
        ClassChange(
            names={old: new for old, new in change.names.items() if old in former},
            split=change.split if change.split in former else None,
            into=change.into,
        )
        for change in campaign.class_changes
    ]


def _successors(change: ClassChange) -> Callable[[str], Sequence[str]]:
    return lambda name: change.into if name == change.split else [change.names.get(name, name)]


def _replace_options(
    control: Element, task: str, successors: Callable[[str], Sequence[str]]
) -> None:
    """A renamed option keeps its place, colour and hotkey. One that is merged away loses them."""
    taken = {name for name in offered(control) if name in successors(name)}
    parents = {child: parent for parent in control.iter() for child in parent}
    for option in reversed(options(control)):  # so that a nested one comes before its parent
        old = class_of(option)
        names = [name for name in dict.fromkeys(successors(old)) if name not in taken]
        taken.update(names)
        parts = [new_option(task, name) for name in names]
        if old in successors(old):
            parts.insert(0, option)
        elif parts and len(successors(old)) == 1:
            _rename(option, parts[0])
            parts = [option]
        else:
            parts += list(option)
        place = list(parents[option]).index(option)
        parents[option][place : place + 1] = parts


def _rename(option: Element, new: Element) -> None:
    if "alias" in option.attrib and "$" not in class_of(option):  # its wording is somebody's own
        option.set("alias", class_of(new))
    else:
        option.attrib.pop("alias", None)
        option.attrib.update(new.attrib)


def rewrite(studio: Studio, path: str, form: Form, history: ClassHistory) -> str | None:
    """Returns the reason if Label Studio refuses, as it does for an invalid prediction."""
    try:
        if record := studio.record(path):  # somebody may have edited it since it was read
            results = history.results(record, form.controls)
            if results and results != record["result"]:
                studio.record(path, result=results)
    except StudioError as error:
        if error.code not in ("INVALID_ARGUMENT", "PERMISSION_DENIED"):
            raise
        return str(error)
    return None
