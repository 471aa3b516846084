"""Reads a column of labels, and gives each class one name however the file spells it."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from decimal import Decimal
from pathlib import Path

import pyarrow.compute as pc

from pickwise.errors import InvalidError, listed
from pickwise.tables.columns import Columns
from pickwise.tables.rows import Rows, is_list

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,20})(\.[0-9]+([eE][-+]?[0-9]{1,2})?)?")
_BLANKS_AMONG_NUMBERS = ("NA", "NaN", "nan", "<NA>")  # as R, NumPy and pandas write them
_BOOLEANS = ("true", "false")  # each format writes them in its own letter case
_ELEMENT = r"""'([^']*)'|"([^"]*)"|(-?[0-9.]+)(?![-0-9.])"""
# A list as Python, NumPy, JSON or Label Studio's CSV writes one.
_WRITTEN_LIST = re.compile(rf"""(?:\{{"choices": ?)?(\[(?:[,\s]*(?:{_ELEMENT}))*\s*\])\}}?""")
_ESCAPE = re.compile(r"\\u([0-9a-ce-f][0-9a-f]{3})")
_JOINERS = "#|;,"
_ONE_LABEL = "an item takes one"
_EXACT = "give --exact-labels if"


def read_labels(rows: Rows, name: str | None) -> list[str]:
    """The empty text stands for no label. A list of one is that label, and an empty one none."""
    if name is None or rows.columns.no_labels:
        return [""] * len(rows)
    if not is_list(cells := rows.cells[name]):
        return rows.texts(name)
    labels = [""] * len(rows)
    owners = pc.list_parent_indices(cells).to_pylist()
    for row, label in zip(owners, rows.texts(name, cells.flatten()), strict=True):
        if label and labels[row] not in ("", label):
            several = listed((labels[row], label))
            raise rows.error(row, f"column {name!r} has several labels ({several}): {_ONE_LABEL}")
        labels[row] = label or labels[row]
    return labels


def class_names(
    labels: Iterable[str], path: Path, columns: Columns, known: Collection[str] = ()
) -> dict[str, str]:
    """The class that each label stands for, or "" for none. The `known` ones stay as they are."""
    if columns.exact_labels:
        return {label: label for label in labels}
    kept = {*known, *map(_plain, known)}
    bare = {
        label: label if label in kept else _unlisted(label, path) for label in dict.fromkeys(labels)
    }
    spelt = spellings(bare.values(), path, columns, known)
    names = {label: spelt[name] for label, name in bare.items()}
    classes = {*known, *names.values()} - {""}
    for name in sorted(classes.difference(known)):
        _check_not_joined(name, classes, path)
    blanks = classes.intersection(_BLANKS_AMONG_NUMBERS).difference(known)
    if classes > blanks and all(map(_NUMBER.fullmatch, classes - blanks)):
        return {label: "" if name in blanks else name for label, name in names.items()}
    return names


def spellings(
    labels: Iterable[str], path: Path, columns: Columns, known: Collection[str] = ()
) -> dict[str, str]:
    """The one name of each class, by the ways in which it is typed.

    `1.0` is `1`, and an accent is one letter however it is encoded. Labels that differ in letter
    case, outer spaces or a final period may or may not be one class, so they are refused.
    """
    typed = dict.fromkeys(labels)
    if columns.exact_labels:
        return {label: label for label in typed}
    spelling = {_plain(name): name for name in known} | {name: name for name in known}
    seen = {loosely(name): name for name in known}
    names = {}
    for label in typed:
        if label in spelling:
            names[label] = spelling[label]
            continue
        plain = _plain(label)
        name = spelling.get(plain, plain)
        if name.lower() in _BOOLEANS and name not in known:
            name = seen.get(name.lower(), name)
        names[label] = name
        if (other := seen.setdefault(loosely(name), name)) != name and name not in known:
            raise InvalidError(
                f"{path}: the labels {other!r} and {label!r} look like one class. Spell them"
                f" alike, or {_EXACT} they are two"
            )
    return names


def _plain(label: str) -> str:
    if _NUMBER.fullmatch(label) and (number := Decimal(label)) == int(number):
        return str(int(number))
    return unicodedata.normalize("NFC", label)


def loosely(label: str) -> str:
    """The same for names that may differ only by a slip of the hand."""
    return unicodedata.normalize("NFKC", label).casefold().strip(" \t\r\n\0").rstrip(".") or label


def _several(label: str, path: Path) -> InvalidError:
    return InvalidError(
        f"{path}: {label[:60]!r} is several labels, and {_ONE_LABEL}. Keep one, or {_EXACT} that"
        " is the name of one class"
    )


def _unlisted(label: str, path: Path) -> str:
    if (written := _WRITTEN_LIST.fullmatch(label)) is None:
        return label
    elements = {"".join(groups) for groups in re.findall(_ELEMENT, written[1])}
    if len(elements) > 1:
        raise _several(label, path)
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), "".join(elements))


def _check_not_joined(name: str, classes: set[str], path: Path) -> None:
    for joiner in _JOINERS:
        if joiner in name and all(part.strip() in classes for part in name.split(joiner)):
            raise _several(name, path)
