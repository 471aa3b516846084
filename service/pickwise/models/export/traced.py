"""A stand-in for an array, which writes an ONNX node for all that NumPy is asked to do with it.

So the mathematics of a model is written once, in NumPy. Code that it follows keeps to these rules:

- The first axis is the items. It has no length, and is never summed over.
- No branch depends on the numbers, but for `if mask.any()` around work that would change nothing.
- What `array[mask]` gives is only changed item by item, and then assigned to `array[mask]`.
- A slice is a copy, so a change to it does not reach the array.

`np.asarray`, `len` and anything else that it cannot follow raise an error.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike
from scipy.special import expit

from pickwise.arrays import Array
from pickwise.models.export.graph import Graph, onnx_type

FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}  # `functions.py` fills it
_OPERATORS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.matmul: "MatMul",
    np.negative: "Neg",
    np.absolute: "Abs",
    np.sign: "Sign",
    np.floor: "Floor",
    np.sqrt: "Sqrt",
    np.exp: "Exp",
    np.log: "Log",
    np.arcsinh: "Asinh",
    np.minimum: "Min",
    np.maximum: "Max",
    np.greater: "Greater",
    np.less: "Less",
}
# Runtimes have Sinh for float32 alone, and only approximate Sigmoid.
_COMPOSED: dict[Any, Callable[..., Any]] = {
    np.square: lambda x: x * x,
    np.copysign: lambda size, signed: size * np.sign(signed),
    np.sinh: lambda x: (np.exp(x) - np.exp(-x)) / 2,
    expit: lambda x: 1 / (1 + np.exp(np.minimum(-x, 80))),
}
_ALL = slice(None)


class Traced(NDArrayOperatorsMixin):
    def __init__(self, graph: Graph, name: str, like: Array) -> None:
        """`like` is the same array for no items. NumPy works out its type and its other axes."""
        self.graph, self.name, self.like = graph, name, like

    @property
    def shape(self) -> tuple[Any, ...]:
        return None, *self.like.shape[1:]

    def derive(
        self, operator: str, inputs: Sequence[Any], like: Array, **attributes: Any
    ) -> Traced:
        """The result of one node, whose inputs are traced or constant."""
        (name,) = self.graph.node(operator, list(map(self.name_of, inputs)), **attributes)
        return Traced(self.graph, name, like)

    def name_of(self, value: Any) -> str:
        return value.name if isinstance(value, Traced) else self.graph.constant(np.asarray(value))

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("a traced array has no numbers")

    def __bool__(self) -> NoReturn:
        raise TypeError("no branch can depend on a traced array")

    def any(self) -> bool:
        return True

    def __array_function__(
        self, function: Any, _: Any, arguments: Sequence[Any], options: Mapping[str, Any]
    ) -> Any:
        return FUNCTIONS[function](*arguments, **options)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, out: Any = None) -> Any:
        if method != "__call__":
            return NotImplemented
        if ufunc in _COMPOSED:
            return _COMPOSED[ufunc](*inputs).stored_in(out and out[0])
        likes = list(map(like_of, inputs))
        operator, like, dtype = _OPERATORS[ufunc], ufunc(*likes), np.result_type(*likes)
        first, *others = (as_type(one, dtype) for one in inputs)
        if ufunc is np.matmul and _is_transposed(others[0]):  # so that it is stored only once
            found = self.derive("Gemm", [first, others[0].T], like, transB=1)
        else:
            found = self.derive(operator, [first, *others], like)
        return found.stored_in(out and out[0])

    def stored_in(self, out: Traced | None) -> Traced:
        if out is None:
            return self
        out.name = self.astype(out.like.dtype).name
        return out

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Traced:
        like = self.like.astype(dtype)
        if like.dtype == self.like.dtype:
            return self.copy()
        return self.derive("Cast", [self], like, to=onnx_type(like.dtype))

    def copy(self) -> Traced:
        return Traced(self.graph, self.name, self.like)

    def clip(self, low: float, high: float, out: Traced | None = None) -> Traced:
        bounds = np.array([low, high], self.like.dtype)
        return self.derive("Clip", [self, *bounds], self.like).stored_in(out)

    def sum(self, axis: int, keepdims: bool = False) -> Traced:
        like = self.like.sum(axis, keepdims=True) if keepdims else self.like.sum(axis)
        return self.derive("ReduceSum", [self, [axis]], like, keepdims=keepdims)

    def max(self, axis: int, keepdims: bool = False) -> Traced:
        like = self.like.max(axis, keepdims=True) if keepdims else self.like.max(axis)
        return self.derive("ReduceMax", [self, [axis]], like, keepdims=keepdims)

    def reshape(self, *shape: int) -> Traced:
        return self.derive("Reshape", [self, shape], self.like.reshape(shape))

    def take(self, positions: Any, axis: int) -> Traced:
        positions = np.asarray(positions, np.int64)
        return self.derive("Gather", [self, positions], self.like.take(positions, axis), axis=axis)

    def __getitem__(self, key: Any) -> Traced:
        """`array[mask]`, `array[:, None]` or `array[:, columns]`."""
        if isinstance(key, Traced):
            return self.copy()
        columns, like = _columns(key), self.like[key]
        if columns is None:
            return self.derive("Unsqueeze", [self, [1]], like)
        if isinstance(columns, slice):
            start, stop, step = columns.indices(self.shape[1])
            return self.derive("Slice", [self, [start], [stop], [1], [step]], like)
        return self.take(np.arange(self.shape[1])[columns], axis=1)

    def __setitem__(self, key: Any, value: Traced) -> None:
        value = value.astype(self.like.dtype)
        if isinstance(key, Traced):
            mask = key if key.like.ndim == self.like.ndim else key[:, None]
            self.derive("Where", [mask, value, self], self.like).stored_in(self)
            return
        value = value if value.like.ndim == 2 else value[:, None]
        sources, width = np.arange(self.shape[1]), self.shape[1]
        sources[np.atleast_1d(sources[_columns(key)])] = width + np.arange(value.shape[1])
        FUNCTIONS[np.hstack]([self, value]).take(sources, axis=1).stored_in(self)


def like_of(value: Any) -> Any:
    return value.like if isinstance(value, Traced) else value


def as_type(value: Any, dtype: DTypeLike) -> Any:
    return value.astype(dtype) if isinstance(value, Traced) else np.asarray(value, dtype)


def _is_transposed(matrix: Any) -> bool:
    return isinstance(matrix, np.ndarray) and matrix.flags.fnc


def _columns(key: tuple[Any, Any]) -> Any:
    items, columns = key
    if items != _ALL:
        raise TypeError("the items of a traced array cannot be picked by position")
    return columns
