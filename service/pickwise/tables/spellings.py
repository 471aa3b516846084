"""Keeps a slip of the hand from becoming a class of its own."""

import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

from pickwise.errors import InvalidError
from pickwise.tables.columns import Columns


def _composed(label: str) -> str:
    return unicodedata.normalize("NFC", label)


def _loosely(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".") or label


def unified(
    labels: Sequence[str], path: Path, columns: Columns, known: Collection[str] = ()
) -> list[str]:
    """Gives one spelling to labels that differ only in how their accents are encoded.

    Labels that differ in letter case or a final period may or may not be one class, so they are
    refused, unless both are among the `known` classes.
    """
    if columns.exact_labels:
        return list(labels)
    spelling = {_composed(label): label for label in known} | {label: label for label in known}
    seen = {_loosely(label): label for label in known}
    for label in dict.fromkeys(labels):
        if label in spelling:
            continue
        spelling[label] = spelling.get(_composed(label), _composed(label))
        other = seen.setdefault(_loosely(label), spelling[label])
        if other != spelling[label] and spelling[label] not in known:
            raise InvalidError(
                f"{path}: the labels {other!r} and {label!r} look like one class. Spell them"
                " alike, or give --exact-labels if they are two"
            )
    return [spelling[label] for label in labels]
