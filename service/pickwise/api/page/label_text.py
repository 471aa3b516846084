"""Labels and predicted numbers as people read them."""

import math
from collections.abc import Collection, Mapping

REJECTED, EMPTY = "(rejected)", "(none)"


def label_text(label: str | float | Collection[str]) -> str:
    if isinstance(label, str):
        return label
    if isinstance(label, int | float):
        return f"{label + 0.0:,.15g}"
    if isinstance(label, Mapping):
        label = [f"{name} \u00d7\u00a0{count:,}" for name, count in label.items()]
    return ", ".join(label) or EMPTY


def rounded(value: float, digits: int) -> str:
    """To so many significant digits."""
    return label_text(float(f"{value:.{digits}g}"))


def estimate_text(value: float, error: float) -> str:
    """Down to the error's second digit, so a small error on a large value still shows."""
    return label_text(round(value, 1 - math.floor(math.log10(error))) if error > 0 else value)
