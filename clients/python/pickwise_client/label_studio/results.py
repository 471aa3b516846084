"""Reads a label from the `result` list of an annotation."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pickwise_client.values import Label

type _Result = Mapping[str, Any]

OWN_NAME = "label"  # of the control in a new project. It settles a tie in any other
SHAPES = ("RectangleLabels", "PolygonLabels", "BrushLabels", "EllipseLabels", "KeyPointLabels")
# The tags of a labelling config that give each task's labels.
CONTROLS = {
    "class": ("Choices",),
    "tags": ("Choices",),
    "number": ("Rating", "Number", "TextArea"),
    "regions": (*SHAPES, "Labels"),
}
MAY_BE_EMPTY = ("tags", "regions")  # for these tasks, an annotation with no answer is a label
_KEYS = {"TextArea": "text"}  # in a result's value. Any other control uses its own tag
_PLACES = ("x", "points", "rle", "start")  # one of these says where a region is


def label_of(
    results: Iterable[_Result] | None, task: str, control: str | Collection[str] | None = None
) -> Label | None:
    """A class, a sorted list of tags, a number, or the count of regions by class.

    With no answer, tags are `[]` and regions are `{}`, which are labels. A class is None unless
    there is exactly one, and so is a number that is absent or not finite. Typed text that is no
    number comes back as it is, for the caller to refuse. Whether the annotation is a skip is also
    for the caller to check.

    `control` has the names of the controls that count. Without it, all regions count, and any other
    task raises ValueError if several controls have answers.
    """
    names = [control] if isinstance(control, str) else control
    answers = [
        (result, result["value"][key])
        for result in results or ()
        if names is None or result.get("from_name") in names
        for key in (_KEYS.get(tag, tag.lower()) for tag in CONTROLS[task])
        if key in (result.get("value") or ())
        # Any other text is a comment.
        if key != "text" or names is not None or result.get("from_name") == OWN_NAME
    ]
    if task == "regions":
        return _counts(answers)
    # A control with perRegion="true" describes a region, and not the item.
    answers = [pair for pair in answers if pair[0]["value"].keys().isdisjoint(_PLACES)]
    if len(answered := sorted({str(result.get("from_name")) for result, _ in answers})) > 1:
        raise ValueError(f"it has answers to several controls: {', '.join(map(repr, answered))}")
    if task == "number":
        return _typed_or_number(answers[-1][1]) if answers else None
    chosen = sorted({name for _, said in answers for name in _names(said)})
    if task == "tags":
        return chosen
    return chosen[0] if len(chosen) == 1 else None


def _counts(answers: list[tuple[_Result, Any]]) -> dict[str, int]:
    """A region counts once for each of its classes. Results with one id are of one region."""
    regions = {
        (result.get("id") or place, name)
        for place, (result, said) in enumerate(answers)
        for name in _names(said)
    }
    return dict(sorted(Counter(name for _, name in regions).items()))


def _names(said: Any) -> list[str]:
    """A nested choice comes as its path, which ends in its own name."""
    paths = said if isinstance(said, list) else [said]
    names = (path[-1] if isinstance(path, list) and path else path for path in paths)
    return [str(name) for name in names if name not in (None, "", [])]


def _typed_or_number(said: Any) -> float | str | None:
    """A TextArea gives a list of texts."""
    if not isinstance(said, list):
        return _number(said)
    text = " ".join(map(str, said)).strip()
    number = _number(text.replace("\N{MINUS SIGN}", "-"))
    return (text or None) if number is None or "_" in text else number


def _number(said: Any) -> float | None:
    try:
        number = float(said)
    except TypeError, ValueError, OverflowError:
        return None
    return number if math.isfinite(number) else None
