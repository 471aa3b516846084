"""The memory that a kernel ridge takes while it is fitted, with so many columns of targets."""

from pickwise.models.axes import MOST_SAMPLED
from pickwise.models.kernel_ridge import MOST_FITTED, MOST_SUPPORT
from pickwise.threads import cores

_MOST_AT_ONCE = 6


def ridge_bytes(labels: int, columns: int, items: int, dim: int) -> int:
    support, fitted = min(labels, MOST_SUPPORT), min(labels, MOST_FITTED)
    rows = fitted + min(items, MOST_SAMPLED)
    shared = (8 * support + 12 * dim + 32 * columns) * rows + 16 * min(dim, 1024) ** 2
    each = 28 * support**2 + fitted * support + 24 * columns * rows
    return shared + min(cores(), _MOST_AT_ONCE) * each
