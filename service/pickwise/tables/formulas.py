"""Guards CSV cells with apostrophes, so that spreadsheets keep them as text, and undoes that."""

import re

# A spreadsheet that splits at semicolons or tabs begins a new cell after one, and after a line end.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA = "(?=['\" ]*[-=+@\uff0d\uff1d\uff0b\uff20])"
_UNGUARDED = re.compile(_CELL_START + _FORMULA)
_GUARD = re.compile(_CELL_START + "'" + _FORMULA)
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def _has_outer_space(text: str) -> bool:
    inner = text.strip("'")
    return inner != inner.strip()


def guarded(text: str) -> str:
    """Outer spaces, which a reader would drop, are kept between two apostrophes."""
    if _NEGATIVE_NUMBER.fullmatch(text):
        return text
    text = _UNGUARDED.sub("'", text)
    return f"'{text}'" if _has_outer_space(text) else text


def unguarded(cell: str) -> str:
    if "'" not in cell:
        return cell
    if cell[0] == cell[-1] == "'" and _has_outer_space(cell):
        cell = cell[1:-1]
    return _GUARD.sub("", cell)
