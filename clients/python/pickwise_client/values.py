"""Labels as plain values, and as the API's messages.

A class is a string, tags are a list of strings, a number is a float, and regions are a dict of
counts by class.
"""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from pickwise_client.errors import PickwiseError
from pickwise_client.v1 import labels_pb2
from pickwise_client.v1.predictions_pb2 import ListPredictionsResponse, PredictResponse

type Label = str | list[str] | float | dict[str, int]
type LabelValue = str | Collection[str] | float | Mapping[str, int]  # as a caller may give it

LARGEST_NUMBER = 10**30
USABLE_NUMBER = f"finite and within {LARGEST_NUMBER:g} of 0"


def is_usable(number: Any) -> Any:
    """Whether the service takes a number, or each of an array's, as a label."""
    return abs(number) <= float(LARGEST_NUMBER)  # the float 1e30 is a little over 10**30


def classes_in(label: Label | None) -> set[str]:
    if isinstance(label, str):
        return {label}
    return set(label) if isinstance(label, list | dict) else set()


def fill_label(message: labels_pb2.Label, label: Any, item: str) -> None:
    """Whether the kind suits the campaign's task is for the server to say."""
    if isinstance(label, str):
        message.class_name = label
    elif _is_number(label):
        message.number = float(label)
    elif isinstance(label, Mapping) and all(map(_is_count, label.items())):
        message.regions.SetInParent()
        message.regions.counts.update({name: int(count) for name, count in label.items()})
    elif _is_list(label) and all(isinstance(name, str) for name in label):
        message.tags.SetInParent()
        message.tags.names.extend(label)
    else:
        raise PickwiseError(
            f"the label of id {item[:200]!r} must be a string, a list of strings, a number or a"
            f" dict of whole counts by class, not {label!r:.200}"
        )


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_count(pair: tuple[Any, Any]) -> bool:
    name, count = pair
    return isinstance(name, str) and _is_number(count) and count % 1 == 0 and abs(count) < 2**31


def _is_list(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1
    return isinstance(value, list | tuple | set | frozenset)


def label_value(message: labels_pb2.Label) -> Any:
    """The class, tags, number or counts in a message. None if it is empty."""
    match message.WhichOneof("value"):
        case "class_name":
            return message.class_name
        case "tags":
            return list(message.tags.names)
        case "number":
            return message.number
        case "regions":
            return dict(sorted(message.regions.counts.items()))
    return None


def predicted_labels(reply: PredictResponse | ListPredictionsResponse) -> list[Any]:
    """One for each item of the reply, whatever the task."""
    return list(reply.labels or map(label_value, reply.values))
