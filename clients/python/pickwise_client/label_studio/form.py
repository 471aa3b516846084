"""The labelling config: what annotators see, and what they choose from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from pickwise_client.label_studio.api import StudioError

KINDS = ("image", "text")  # each names an item's attribute, and a tag of the config
_MOST_IN_PLAIN_VIEW = 20  # more classes get a search box
_WORD_JOINER = "\u2060"


@dataclass(frozen=True)
class Form:
    kind: str
    field: str  # the key of a task's data that is shown
    control: str  # the name under which annotations hold the choice
    classes: tuple[str, ...]


def write_config(kind: str, classes: Sequence[str]) -> str:
    view = ElementTree.Element("View")
    # A small image is enlarged, and a large one leaves room for the choices.
    size = {"width": "100%", "maxWidth": "512px", "zoomControl": "true"} if kind == "image" else {}
    ElementTree.SubElement(view, kind.title(), size, name=kind, value=f"${kind}")
    if len(classes) > _MOST_IN_PLAIN_VIEW:
        ElementTree.SubElement(view, "Filter", name="search", toName="label", minlength="1")
    choices = ElementTree.SubElement(
        view,
        "Choices",
        name="label",
        toName=kind,
        choice="single-radio",
        required="true",
        showInline="true",
    )
    for name in classes:
        if re.search(r"[\x00-\x1f\ufffe\uffff]", name):
            raise StudioError(f"Label Studio cannot show the control character in class {name!r}")
        choice = ElementTree.SubElement(choices, "Choice", value=name)
        if (
            "$" in name
        ):  # Label Studio would fill in $word from the task; annotations hold the alias
            choice.set("value", name.replace("$", f"{_WORD_JOINER}${_WORD_JOINER}"))
            choice.set("alias", name)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode")


def read_config(config: str) -> Form:
    try:
        view = ElementTree.fromstring(config)
    except ElementTree.ParseError as error:
        raise StudioError(f"the project's labelling config is not XML: {error}") from None
    shown = {
        tag.get("name"): (kind, tag.get("value", "")[1:])
        for kind in KINDS
        for tag in view.iter(kind.title())
        if re.fullmatch(r"\$\w+", tag.get("value", ""))
        and (kind == "image" or tag.get("valueType") != "url")
    }
    forms = [
        Form(
            *shown[tag.get("toName")],
            tag.get("name", ""),
            tuple(choice.get("alias") or choice.get("value", "") for choice in tag.iter("Choice")),
        )
        for tag in view.iter("Choices")
        if tag.get("toName") in shown
        and tag.get("choice", "single").startswith("single")
        and tag.get("perRegion") != "true"
    ]
    if len(forms) != 1:
        raise StudioError(
            "the project's labelling config must have one single-choice <Choices> on an <Image> or"
            f" a <Text>, and it has {len(forms)}"
        )
    return forms[0]
