"""What a draw works on: no more of the known items, and no wider vectors, than it needs."""

import functools
from collections.abc import Sequence

import numpy as np

from pickwise.terms import Floats, Ints, Items, largest, row_blocks

WIDEST = 4096
Chosen = Sequence[tuple[Items, Ints]]


@functools.cache
def _signs(dim: int) -> Floats:
    return np.random.default_rng(0).choice(np.array([-1, 1], "f4"), dim)


def folded(vectors: Floats, width: int) -> Floats:
    """Columns are added together under random signs, which keeps inner products on average."""
    dim = vectors.shape[1]
    if dim <= width:
        return vectors
    signed = np.pad(vectors * _signs(dim), ((0, 0), (0, -dim % width)))
    return np.asarray(signed.reshape(len(vectors), -(-dim // width), width).sum(axis=1))


def gathered(chosen: Chosen, form: str, width: int = WIDEST) -> Floats:
    """The "vectors" or the "smoothed" vectors at some positions of some items, end to end."""
    dim, start = chosen[0][0][:0].vectors.shape[1], 0
    result = np.empty((sum(len(positions) for _, positions in chosen), min(dim, width)), "f4")
    for items, positions in chosen:
        for part in row_blocks(len(positions), dim):
            result[start:][part] = folded(getattr(items[positions[part]], form), width)
        start += len(positions)
    return result


def narrowed(chosen: Chosen, kept: Ints) -> Chosen:
    """`kept` are ascending positions among all that are chosen, end to end."""
    starts = np.cumsum([0, *(len(positions) for _, positions in chosen)][:-1])
    parts = zip(chosen, starts, np.split(kept, kept.searchsorted(starts[1:])), strict=True)
    return [(items, positions[part - start]) for (items, positions), start, part in parts]


def sharing_cells(known: Items, candidates: Items, most: int) -> Ints | slice:
    """A cheap first cut: the known items in cells that have many candidates for each of them."""
    if len(known) <= most:
        return slice(None)
    cells = max(known.cell.max(), candidates.cell.max()) + 1
    demand = (np.bincount(candidates.cell, minlength=cells) + 0.1)[known.cell]
    supply = np.bincount(known.cell, minlength=cells)[known.cell]
    luck = np.random.default_rng(0).random(len(known))
    return np.sort(largest(demand / supply / luck, most))
