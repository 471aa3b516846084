"""What a display records of the predictions for its items, to compare their labels with later."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pickwise.arrays import blocks
from pickwise.pool.view import MOST_FLOATS
from pickwise.terms import Context, Items

_LIKELIEST, _LIKELIEST_TAGS = 5, 16


class Forecast(NamedTuple):
    """The fields are those of a Slot."""

    probabilities: Mapping[str, float] = {}  # of the likeliest classes
    value: float | None = None
    deviation: float = 0.0


def forecasts(items: Items, context: Context) -> list[Forecast]:
    if not context.predicts or not len(items):
        return [Forecast()] * len(items)
    if not context.classes:
        numbers = zip(items.values.tolist(), items.deviations.tolist(), strict=True)
        return [Forecast({}, value, deviation) for value, deviation in numbers]
    most = min(_LIKELIEST if context.exclusive else _LIKELIEST_TAGS, len(context.classes))
    classes, found = np.array(context.classes, object), list[Forecast]()
    for part in bounded_parts(items, context):
        best = np.argpartition(part.probabilities, -most, axis=1)[:, -most:]
        chances = np.take_along_axis(part.probabilities, best, 1).tolist()
        pairs = zip(classes[best].tolist(), chances, strict=True)
        found += (Forecast(dict(zip(*pair, strict=True))) for pair in pairs)
    return found


def bounded_parts(items: Items, context: Context) -> Iterable[Items]:
    """Small enough for their vectors, or their probabilities, to be held at once."""
    most = MOST_FLOATS // max(context.centroids.shape[1], len(context.classes))
    return [items] if len(items) <= most else (items[part] for part in blocks(len(items), most))
