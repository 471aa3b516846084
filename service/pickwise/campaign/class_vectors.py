"""Checks changes to a campaign's class vectors, and puts them into and out of its log."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from pickwise import limits
from pickwise.arrays import Floats, pack
from pickwise.campaign.settings import Settings
from pickwise.errors import InvalidError
from pickwise.store.events.campaign_pb2 import ClassVectorsStored
from pickwise.tasks.class_vectors import ClassVectors


def stored(rows: Mapping[str, Floats], clear: bool = False) -> ClassVectorsStored | None:
    """The change that gives those classes those rows. None if it would change nothing."""
    if not (rows or clear):
        return None
    dim = max((matrix.shape[1] for matrix in rows.values()), default=0)
    packed = {name: pack(matrix, "<f4") for name, matrix in rows.items()}
    return ClassVectorsStored(clear=clear, dim=dim, rows=packed)


def after(old: ClassVectors, change: ClassVectorsStored, classes: Collection[str]) -> ClassVectors:
    """A class that has left the closed list of `classes` loses its vectors."""
    left = set(old.classes) - set(classes) if classes else set()
    if not (left or change.clear or change.rows):
        return old
    rows = {} if change.clear else old.by_class()
    for name, packed in change.rows.items():
        rows[name] = np.frombuffer(packed, "<f4").reshape(-1, change.dim)
    return ClassVectors.of({name: rows[name] for name in rows.keys() - left})


def renamed(old: ClassVectors, names: Mapping[str, str]) -> ClassVectors:
    """A merged class has the vectors of all its parts."""
    if names.keys().isdisjoint(old.classes):
        return old
    parts = defaultdict[str, list[Floats]](list)
    for name, rows in old.by_class().items():
        parts[names.get(name, name)].append(rows)
    return ClassVectors.of({name: np.concatenate(rows) for name, rows in parts.items()})


def check_change(old: ClassVectors, change: ClassVectorsStored, settings: Settings) -> None:
    if change.rows and not settings.rules.has_classes:
        raise InvalidError(
            f"a campaign whose task is {settings.task!r} has no classes, so it takes no"
            " class_vectors"
        )
    settings.check_classes(list(change.rows))
    new = after(old, change, settings.classes)
    limits.CLASSES.check("the number of classes with class_vectors", len(new.classes))
    limits.CLASS_VECTORS.check("the number of class_vectors", len(new))
    limits.CLASS_NUMBERS.check("the number of class_vectors times their dimension", new.raw.size)
