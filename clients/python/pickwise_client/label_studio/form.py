"""What a labelling config shows annotators, and what they answer with."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from xml.etree import ElementTree

from pickwise_client.label_studio.api import StudioError
from pickwise_client.label_studio.controls import find_controls, offered


@dataclass(frozen=True)
class Form:
    task: str  # the campaign's
    kind: str
    field: str  # the key of a task's data that is shown
    controls: Mapping[str, str]  # the tag of each, by the name under which annotations hold answers
    is_required: bool  # an annotation must answer one of them
    classes: tuple[str, ...]
    extras: Mapping[str, str]  # the other keys that it shows, each with its kind
    needed: frozenset[str]  # those of them without which Label Studio refuses a task


def read_config(config: str, task: str, classes: Collection[str]) -> Form:
    view = parse(config)
    controls, shown = find_controls(view, task, classes)
    field = shown.get("value", "")[1:]
    uses = [
        (key, tag)
        for tag in view.iterfind(".//*[@value]")
        for key in re.findall(r"\$(\w+)", tag.get("value", ""))
        if key != field
    ]
    return Form(
        task,
        shown.tag.lower(),
        field,
        {control.get("name", ""): control.tag for control in controls},
        any(control.get("required") == "true" for control in controls),
        offered(*controls),
        {key: "image" if tag.tag == "Image" else "text" for key, tag in uses},
        frozenset(key for key, tag in uses if tag.get("name")),
    )


def parse(config: str) -> ElementTree.Element:
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    try:
        return ElementTree.fromstring(config, parser)
    except ElementTree.ParseError as error:
        raise StudioError(f"the project's labelling config is not XML: {error}") from None
