"""Which controls of a labelling config give the campaign's labels."""

import re
from collections.abc import Collection
from xml.etree.ElementTree import Element

from pickwise_client.label_studio.api import StudioError
from pickwise_client.label_studio.results import CONTROLS, OWN_NAME

KINDS = ("image", "text")  # each names an item's attribute, and a tag of the config
_WANTED = {
    "class": "one single-choice <Choices> with the campaign's classes",
    "tags": 'one <Choices choice="multiple"> with the campaign\'s classes',
    "number": f"one <Rating> or <Number>, or a <TextArea> named {OWN_NAME!r}",
    "regions": "a <RectangleLabels>, <PolygonLabels>, <BrushLabels> or <Labels>",
}


def find_controls(
    view: Element, task: str, classes: Collection[str]
) -> tuple[list[Element], Element]:
    """The controls that count, and the tag that shows the item. Only regions may have several."""
    shown = {
        tag.get("name"): tag
        for kind in KINDS
        for tag in view.iter(kind.title())
        if re.fullmatch(r"\$\w+", tag.get("value", ""))
        and (kind == "image" or tag.get("valueType") != "url")
    }
    controls = [
        tag
        for tag in view.iter()
        if tag.tag in CONTROLS[task] and tag.get("toName") in shown and not _is_per_region(tag)
    ]
    if task == "number":  # most text fields are for comments
        typed = [tag for tag in controls if tag.get("name") == OWN_NAME]
        controls = [tag for tag in controls if tag.tag != "TextArea"] or typed
    fits = {
        tag: (len(set(offered(tag)) & set(classes)), _suits(tag, task), tag.get("name") == OWN_NAME)
        for tag in controls
    }
    best = [tag for tag, fit in fits.items() if fit == max(fits.values())]
    rivals = {tag.get("toName") for tag in best} if task == "regions" else best
    if len(rivals) != 1 or not _suits(best[0], task):
        raise StudioError(_refusal(view, task, is_tie=len(rivals) > 1 and _suits(best[0], task)))
    target = best[0].get("toName")
    if task == "regions":  # a class may be drawn as a box on one item and as a mask on the next
        beside = [tag for tag in controls if tag.get("toName") == target]
        has_classes = any(fits[tag][0] for tag in beside)
        best = [tag for tag in beside if fits[tag][0] or not has_classes]
    return best, shown[target]


def option_tag(task: str) -> str:
    return "Label" if task == "regions" else "Choice"


def options(control: Element) -> list[Element]:
    return [tag for tag in control.iter() if tag.tag in ("Choice", "Label")]


def class_of(option: Element) -> str:
    return option.get("alias") or option.get("value", "")


def offered(*controls: Element) -> tuple[str, ...]:
    return tuple(dict.fromkeys(class_of(one) for control in controls for one in options(control)))


def _suits(control: Element, task: str) -> bool:
    return control.tag != "Choices" or _is_single(control) == (task == "class")


def _is_single(control: Element) -> bool:
    return control.get("choice", "single").startswith("single")


def _is_per_region(control: Element) -> bool:
    return control.get("perRegion") == "true"


def _refusal(view: Element, task: str, is_tie: bool) -> str:
    tags = {tag.get("name"): tag for tag in view.iterfind(".//*[@name]")}
    found = [
        _described(tag, tags[tag.get("toName")])
        for tag in tags.values()
        if tag.get("toName", "") in tags and tag.tag != "Filter"
    ]
    return (
        f"the campaign's task is {task!r}, so the project's labelling config must have"
        f" {_WANTED[task]}, on an <Image> or a <Text>. It has {', '.join(found) or 'no control'}"
        + (f". Give the one that counts the name {OWN_NAME!r}" if is_tie else "")
    )


def _described(control: Element, target: Element) -> str:
    traits = "per-region " if _is_per_region(control) else ""
    if control.tag == "Choices":
        traits += "single-choice " if _is_single(control) else "multiple-choice "
    source = ' valueType="url"' if target.tag == "Text" and target.get("valueType") == "url" else ""
    return f"{traits}<{control.tag}> {control.get('name')!r} on <{target.tag}{source}>"
