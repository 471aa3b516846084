"""Writes the labelling config of a project that the connector makes."""

import re
from collections.abc import Collection, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pickwise_client.label_studio.api import StudioError
from pickwise_client.label_studio.controls import (
    class_of,
    find_controls,
    offered,
    option_tag,
    options,
)
from pickwise_client.label_studio.form import parse
from pickwise_client.label_studio.results import OWN_NAME
from pickwise_client.label_studio.tasks import VOTES_FIELD

# The controls that a new project can have. The first that suits a campaign is its default.
NEW_CONTROLS = {
    "Choices": (("class", "tags"), ("image", "text")),
    "TextArea": (("number",), ("image", "text")),
    "Number": (("number",), ("image", "text")),
    "Rating": (("number",), ("image", "text")),
    "RectangleLabels": (("regions",), ("image",)),
    "PolygonLabels": (("regions",), ("image",)),
    "BrushLabels": (("regions",), ("image",)),
    "Labels": (("regions",), ("text",)),
}
# Tags and regions require nothing, since an item may have none.
_ATTRIBUTES = {
    "class": {"choice": "single-radio", "required": "true", "showInline": "true"},
    "tags": {"choice": "multiple", "showInline": "true"},
    "number": {"required": "true"},
    "regions": {},
}
_ONE_LINE = {
    "rows": "1",
    "maxSubmissions": "1",
    "editable": "true",
    "placeholder": "A number",
    "requiredMessage": "Type a number first, or press Skip.",
}
_HINTS = {
    "TextArea": "Type only the number, with a point for decimals, and with no comma or unit.",
    # Label Studio 1.23.2 rewrites this field after each key, so 2.0 becomes 2 and then 2.05 is 25.
    "Number": "Typing 2.05 here gives 25, and -0.5 gives 0.5. Paste such numbers.",
}
_MOST_IN_PLAIN_VIEW = 20  # more classes get a search box
_WORD_JOINER = "\u2060"
_TEXT_STYLE = (
    ".item { padding: 12px 4px; margin-bottom: 16px; border-left: 4px solid #4c6ef5;"
    " background: rgba(76, 110, 245, 0.1) }"
    " .item .lsf-richtext__container { font-size: 20px; line-height: 1.4 }"
)


def blank_config(task: str, kinds: Sequence[str], control: str | None, review: bool) -> str:
    """It has no classes yet. `kinds` are what the items have to show, the preferred one first."""
    suited = [
        (tag, kind)
        for kind in kinds
        for tag, (tasks, shows) in NEW_CONTROLS.items()
        if task in tasks and kind in shows
    ]
    if not (chosen := [pair for pair in suited if control in (None, pair[0])]):
        raise StudioError(
            f"the campaign's task is {task!r} and its items have {' and '.join(kinds)}, so its"
            f" control must be {' or '.join(dict(suited))}, and not {control}"
        )
    (tag, kind), is_drawn = chosen[0], task == "regions"
    view = Element("View")
    _show(view, kind, is_drawn)
    # The limit keeps the item on the screen. A region's class is picked before it is drawn.
    panel = Element("View", style=f"max-height: {25 if is_drawn else 60}vh; overflow-y: auto")
    if tag in _HINTS:
        SubElement(panel, "Header", value=_HINTS[tag], size="6")
    attributes = _ATTRIBUTES[task] | (_ONE_LINE if tag == "TextArea" else {})
    SubElement(panel, tag, {"name": OWN_NAME, "toName": kind} | attributes)
    view.insert(0 if is_drawn else len(view), panel)
    if review:
        view.insert(0, Element("Header", value=f"${VOTES_FIELD}", size="5"))
    return written(view)


def _show(view: Element, kind: str, is_drawn: bool) -> None:
    if kind == "image":
        # A small image is enlarged, and a large one leaves room for the choices.
        size = {"width": "100%", "maxWidth": "100%" if is_drawn else "512px", "zoomControl": "true"}
        SubElement(view, "Image", size, name=kind, value="$image")
    else:
        SubElement(view, "Style").text = _TEXT_STYLE
        SubElement(SubElement(view, "View", className="item"), "Text", name=kind, value="$text")


def with_classes(
    config: str, task: str, classes: Sequence[str], note: str, used: Collection[str] = ()
) -> str:
    """Changes only the classes, and the comment that holds `note`. Those that are `used` stay:
    Label Studio would drop their regions from any annotation that is opened and updated."""
    view = parse(config)
    controls, _ = find_controls(view, task, classes)
    if set(offered(*controls)).isdisjoint(classes):  # then the others were added for other ends
        controls = [tag for tag in controls if tag.get("name") == OWN_NAME] or controls
    parents = {child: parent for parent in view.iter() for child in parent}
    for option in [option for control in controls for option in options(control)]:
        if class_of(option) not in classes and class_of(option) not in used:
            parents[option].remove(option)
    known = set(offered(*controls))
    # Somebody may have added a control for a few of the classes.
    most = max(len(offered(control)) for control in controls)
    fullest = [control for control in controls if len(offered(control)) == most]
    for control in fullest:
        control.extend([new_option(task, name) for name in classes if name not in known])
    if len(classes) > _MOST_IN_PLAIN_VIEW and view.find(".//Filter") is None:
        search = Element("Filter", name="search", toName=fullest[0].get("name", ""), minlength="1")
        place = next(n for n, part in enumerate(view) if fullest[0] in part.iter())
        view.insert(place, search)
    view[:] = [part for part in view if not (part.text or "").startswith(" Pickwise: ")]
    view.append(ElementTree.Comment(f" Pickwise: {note} "))
    return written(view)


def new_option(task: str, name: str) -> Element:
    if re.search(r"[\x00-\x1f\ufffe\uffff]", name):
        raise StudioError(f"Label Studio cannot show the control character in class {name!r}")
    if "$" not in name:
        return Element(option_tag(task), value=name)
    # Label Studio would fill in $word from the task. Annotations hold the alias.
    shown = name.replace("$", f"{_WORD_JOINER}${_WORD_JOINER}")
    return Element(option_tag(task), value=shown, alias=name)


def written(view: Element) -> str:
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode")
