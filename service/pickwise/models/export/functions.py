"""What a traced array does for NumPy's functions, and for those that are `traceable`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import numpy_helper

from pickwise.arrays import Array, Floats, filled, looked_up, squared_norms
from pickwise.linalg import whiten
from pickwise.models.export.traced import FUNCTIONS, Traced
from pickwise.models.forms import neighbours, settled_neighbours
from pickwise.models.rough_kernel import doubled_ranks
from pickwise.pool.atlas import Atlas
from pickwise.pool.compact import FEW_DIMENSIONS
from pickwise.pool.products import BYTE_LEVELS, WEIGHT_LEVELS, quantise, restore
from pickwise.threads import by_rows

_ROUNDING = 2e-6  # by which another runtime's geometry may differ


def _for[Function: Callable[..., Any]](function: Any) -> Callable[[Function], Function]:
    def register(traced: Function) -> Function:
        FUNCTIONS[function] = traced
        return traced

    return register


FUNCTIONS.update({np.clip: Traced.clip, neighbours: settled_neighbours})


@_for(by_rows)
def _at_once(function: Callable[[Traced], Traced], matrix: Traced, *_: Any) -> Traced:
    return function(matrix)


@_for(np.hstack)
@_for(np.column_stack)
def _side_by_side(parts: Sequence[Traced]) -> Traced:
    like = np.column_stack([part.like for part in parts])
    tables = [(part if part.like.ndim == 2 else part[:, None]).astype(like.dtype) for part in parts]
    return parts[0].derive("Concat", tables, like, axis=1)


@_for(np.zeros_like)
def _zeros_like(array: Traced, dtype: DTypeLike) -> Traced:
    shape, zero = array.derive("Shape", [array], array.like), np.zeros(1, dtype)
    like = array.like.astype(dtype)
    return array.derive("ConstantOfShape", [shape], like, value=numpy_helper.from_array(zero))


@_for(filled)
def _filled(rows: Traced, width: int, value: float) -> Any:
    return _zeros_like(rows[:, :1], "f4") + np.full(width, value, "f4")


@_for(looked_up)
def _looked_up(table: Array, positions: Traced) -> Traced:
    return positions.derive("Gather", [table, positions], table[positions.like], axis=0)


@_for(squared_norms)
def _squared_norms(vectors: Any) -> Any:
    return (vectors * vectors).sum(axis=1)


@_for(whiten)
def _whiten(rows: Any, root: Floats) -> Any:
    return rows @ whiten(np.eye(len(root)), root.astype("f8")).astype(root.dtype)


def _smallest(table: Traced, count: int) -> tuple[Traced, Traced]:
    """In each row, in order: the numbers, and their positions."""
    inputs, like = [table.name, table.name_of([count])], table.like[:, :count]
    values, positions = table.graph.node("TopK", inputs, 2, axis=1, largest=0)
    return Traced(table.graph, values, like), Traced(table.graph, positions, like.astype("i8"))


@_for(np.partition)
def _partition(table: Traced, kth: int, axis: int) -> Traced:
    """Without the columns after the `kth`."""
    assert axis == 1
    return _smallest(table, kth + 1)[0]


@_for(np.argpartition)
def _argpartition(table: Traced, kth: int, axis: int) -> Traced:
    """Likewise."""
    assert axis == 1
    return _smallest(table, kth + 1)[1]


@_for(Atlas.cells_in_large_pool)
def _cells(atlas: Atlas, vectors: Any) -> Traced:
    """Both sides are rounded as `Nearest` rounds them, or items near a border would cross it."""
    centres = atlas.centres
    if centres.shape[1] >= FEW_DIMENSIONS:
        centres = restore(*quantise(centres, WEIGHT_LEVELS))
    steps = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30) / BYTE_LEVELS
    rounded = np.floor(vectors / steps + 0.5) * steps
    return _smallest(squared_norms(atlas.centres) / 2 - rounded @ centres.T, 1)[1][:, 0]


@_for(doubled_ranks)
def _doubled_ranks(ordered: Floats, vectors: Any) -> Any:
    """By bisection. Numbers that differ only by rounding count as equal."""
    features, count = ordered.shape
    levels = count.bit_length()
    padded = np.full((features, 2**levels), np.finfo("f4").max, "f4")
    padded[:, :count] = ordered
    starts = np.arange(features) * 2**levels

    def count_below(values: Any) -> Any:
        places = np.zeros_like(values, "i8") + starts
        for step in (2**level for level in reversed(range(levels))):
            is_below = looked_up(padded.ravel(), places + (step - 1)) < values
            places += is_below.astype("i8") * step
        return places - starts

    return count_below(vectors - _ROUNDING) + count_below(vectors + _ROUNDING)
