"""The texts that stand for classes: their names in plain words, or descriptions from a table."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from pickwise.errors import InvalidError, listed
from pickwise.tables.columns import LABEL_NAMES, TEXT_NAMES, Columns
from pickwise.tables.formats import read_table
from pickwise.tables.labels import spellings

IMAGE_TEMPLATE = "a photo of {}."
_CLASS_COLUMNS, _TEXT_COLUMNS = (*LABEL_NAMES, "tag", "name"), ("description", *TEXT_NAMES)
_JOINER = re.compile(r"_|(?<=\w)-(?=\w)|(?<=[^\W\d]{2})\.(?=[^\W\d])")
_HUMP = re.compile(r"(?<=[^\W\d_][a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W\d_]{2}|[^\W\d_\x00-\u2e7f]")  # in East Asian scripts, one sign is a word
_NUMBERED = re.compile(r"(class|label|category|cluster) ?\d+")


def has_words(text: str) -> bool:
    return bool(_WORD.search(text))


def plain_words(name: str) -> str:
    """`card_arrival`, `AnnualCrop` or `top-up` as prose has them. Empty for a code such as `7`."""
    spaced = name if " " in name else _HUMP.sub(" ", name)
    words = " ".join(_JOINER.sub(" ", spaced).lower().split())
    return words if has_words(words) and not _NUMBERED.fullmatch(words) else ""


def read_descriptions(
    path: Path, columns: Columns, classes: Collection[str], *, closed: bool
) -> dict[str, list[str]]:
    """By class, spelt as in `classes`. A class may have several rows, or an empty cell."""
    pairs: list[tuple[str, str]] = []
    columns = replace(columns, text=_TEXT_COLUMNS[0])  # by which a header is told from a title
    for rows in read_table(path, columns):
        owner, text = rows.find(None, _CLASS_COLUMNS), rows.find(None, _TEXT_COLUMNS)
        if owner is None or text is None:
            raise rows.lacks(f"column {'class' if owner is None else 'description'!r}")
        for row, pair in enumerate(zip(rows.texts(owner), rows.texts(text), strict=True)):
            name, description = pair[0], " ".join(pair[1].split())
            if description and not name.strip():
                raise rows.error(row, "the description has no class")
            if description:
                pairs.append((name, description))
    if not pairs:
        raise InvalidError(f"every description in {path} is empty")
    spelt = spellings((name for name, _ in pairs), path, columns, classes)
    if closed and (unknown := sorted({*spelt.values()}.difference(classes))):
        raise InvalidError(
            f"{path} describes {listed(unknown, 10)}, but the classes are {listed(classes)}"
        )
    found: dict[str, list[str]] = {}
    for name, description in dict.fromkeys((spelt[name], text) for name, text in pairs):
        found.setdefault(name, []).append(description)
    return found
