"""Reads one cell of tags or of region counts. A ValueError says what is wrong with the cell."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import Any
from unicodedata import normalize

from pickwise import limits
from pickwise.tables.rows import NO_NUMBER

_NOTHING = ("none", "set()", "character(0)")  # the last two as Python and R write it
_SEPARATOR = re.compile(r"([;|,\r\n\uff0c\uff1b\u3001])")  # the last three are East Asian
_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|c?\((.*)\)", re.DOTALL)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_QUOTED_NAMES = re.compile(rf"(?:(?:{_QUOTED}|np\.str_\((?:{_QUOTED})\))[\s,;|]*)+")
_NUMBERS = re.compile(r"[0-9.\s]*")
_WHOLE = re.compile(r"([0-9]{1,9})(\.0)?")
_OPENERS = '[{"\N{LEFT DOUBLE QUOTATION MARK}\N{LEFT SINGLE QUOTATION MARK}'
_COUNTED = re.compile(r"\s*(.+?)\s*[:=]\s*([-+]?[0-9.]+)\s*(?:[;|,\r\n][;|,\s]*|\Z)")
_MARKS = {
    "": 0,
    "0": 0,
    "0.0": 0,
    "false": 0,
    "no": 0,
    "1": 1,
    "1.0": 1,
    "true": 1,
    "yes": 1,
    "x": 1,
}
_AS_JSON = 'Write a JSON list, such as ["a", "b"]'
_COUNTS_FORM = "Write counts such as `car: 2; bus: 1`, or `none` for an item without regions"


def is_blank(cell: Any) -> bool:
    """Python writes a blank as NaN."""
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def tags_in(cell: Any, known: Collection[str]) -> list[str]:
    """The name of a `known` class is never split, nor taken for anything else."""
    if isinstance(cell, str):
        if _is_known(cell, known):
            return [cell]
        if (cell := _parsed(text := cell.strip(), known)) is None:
            return _split(text, known)
    if isinstance(cell, dict):
        if isinstance(cell.get("choices"), list):  # as Label Studio's short exports have them
            return _names(cell["choices"])
        return [_name(name) for name, mark in cell.items() if _is_marked(name, mark)]
    names = _names(cell)
    if len(set(names)) < len(names) and {*names} <= {"0", "1"}:
        raise ValueError("it looks like a 0 or 1 for each class. List the names of the tags")
    return names


def counts_in(cell: Any, known: Collection[str]) -> dict[str, int]:
    """A list has a name for each region."""
    if isinstance(cell, str) and (cell := _parsed(text := _bare(cell), ())) is None:
        cell = _counted(text, known)
    if isinstance(cell, list):
        return dict(Counter(_names(cell)))
    if not isinstance(cell, dict):
        raise ValueError(_COUNTS_FORM)
    counts = {_name(name): _count(name, count) for name, count in cell.items()}
    return {name: count for name, count in counts.items() if count}


def _bare(text: str) -> str:
    """Python writes a Counter with its name, and a Parquet map as a list of pairs."""
    text = text.strip()
    if text.startswith("Counter(") and text.endswith(")"):
        return text.removeprefix("Counter(").removesuffix(")") or "{}"
    if text.startswith("[(") and text.endswith(")]"):
        with suppress(TypeError):
            return repr(dict(_literal(text)))
    return text


def _is_known(name: str, known: Collection[str]) -> bool:
    return name in known or normalize("NFC", name) in known


def _parsed(text: str, known: Collection[str]) -> Any:
    """The list or dict that a text spells out, or None if it spells neither."""
    if text.lower() in _NOTHING:
        return []
    if text.lower() in NO_NUMBER:
        raise ValueError(
            "it could mean no answer or none of the classes. Leave the cell empty for the first,"
            " and write `none` for the second"
        )
    bracketed = _BRACKETED.fullmatch(text)
    inner = "".join(bracketed.groups("")).strip() if bracketed else text
    if bracketed:
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    # Name by name, since Python would join the ['a' 'b'] of NumPy into one.
    if _QUOTED_NAMES.fullmatch(inner):
        return list(map(_literal, re.findall(_QUOTED, inner)))
    if not bracketed or (text[-1] == ")" and inner):
        return None
    if text[0] == "{" and ":" in inner:
        return _literal(text) if inner[0] in "'\"" else _counted(inner, known)
    return inner.split() if _NUMBERS.fullmatch(inner) else _split(inner, known)


def _literal(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            return ast.literal_eval(text)
    except ValueError, TypeError, SyntaxError, MemoryError, RecursionError:
        raise ValueError("it is neither JSON nor a Python value") from None


def _split(text: str, known: Collection[str]) -> list[str]:
    pieces, names, separators = _SEPARATOR.split(text), [], set()
    longest = max((len(_SEPARATOR.split(name)) for name in known), default=1)
    while pieces:
        spans = range(min(longest, len(pieces)), 1, -2)
        span = next((n for n in spans if _is_known("".join(pieces[:n]).strip(), known)), 1)
        names.append("".join(pieces[:span]).strip())
        separators.update(pieces[span : span + 1])
        del pieces[: span + 1]
    names = list(filter(None, names))
    new = [name for name in names if not _is_known(name, known)]
    if not names or any(name[0] in _OPENERS or name[0] == name[-1] == "'" for name in new):
        raise ValueError(f"its names cannot be told apart. {_AS_JSON}")
    if new and "," in separators and len(separators) > 1:
        raise ValueError(f"its comma could part two tags or be within one. {_AS_JSON}")
    if any(name.lower() in _NOTHING for name in new):
        raise ValueError(f"`none` must stand alone. If it is the name of a tag: {_AS_JSON}")
    return names


def _counted(text: str, known: Collection[str]) -> dict[str, str]:
    counts, at = {}, 0
    while at < len(text):
        found = _COUNTED.match(text, at)
        if found is None:
            raise ValueError(_COUNTS_FORM)
        name, at = found[1], found.end()
        if (_SEPARATOR.search(name) or name[0] in _OPENERS) and not _is_known(name, known):
            raise ValueError(_COUNTS_FORM)
        if name in counts:
            raise ValueError(f"it counts {name[:60]!r} twice")
        counts[name] = found[2]
    return counts


def _names(cell: Any) -> list[str]:
    return [_name(name) for name in (cell if isinstance(cell, list) else [cell])]


def _name(value: Any) -> str:
    if not isinstance(value, str | int | float) or value == "" or value != value:
        raise ValueError(f"{value!r:.60} is not the name of a class")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a surrogate pair, which no message could carry
        return value
    return repr(value).lower().removesuffix(".0")


def _is_marked(name: Any, mark: Any) -> bool:
    if (marked := _MARKS.get("" if is_blank(mark) else str(mark).lower())) is None:
        raise ValueError(f"tag {name!r:.60} must be marked 0 or 1, not {mark!r:.60}")
    return bool(marked)


def _count(name: Any, count: Any) -> int:
    if is_blank(count):  # a struct has a field for every class
        return 0
    whole = _WHOLE.fullmatch(str(count).strip())  # and so not 1.000, which may be a thousand
    if whole and int(whole[1]) <= limits.REGIONS.most:
        return int(whole[1])
    raise ValueError(
        f"the count of {name!r:.60} must be a whole number from 0 to {limits.REGIONS.most:,},"
        f" not {count!r:.60}"
    )
