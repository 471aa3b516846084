"""An ONNX model while it is being written."""

import hashlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from pickwise import limits
from pickwise.arrays import Array

_OPSET, _IR_VERSION = 18, 8  # ONNX 1.13, so that older runtimes load the file too
_ITEMS = "items"


class Graph:
    def __init__(self, name: str) -> None:
        self.model = helper.make_model(
            helper.make_graph([], name, [], []),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET)],
        )
        self._constants: dict[Hashable, str] = {}
        self._bytes = 0

    def add_input(self, name: str, like: Array) -> None:
        self.model.graph.input.append(_described(name, like))

    def add_output(self, name: str, source: str, like: Array) -> None:
        self.model.graph.node.append(helper.make_node("Identity", [source], [name]))
        self.model.graph.output.append(_described(name, like))

    def constant(self, array: Array) -> str:
        """Returns its name. Equal arrays are stored once."""
        key = array.dtype, array.shape, hashlib.sha256(array.tobytes()).digest()
        if key not in self._constants:
            self._bytes += array.nbytes
            limits.MODEL_BYTES.check_room(self._bytes)
            self._constants[key] = name = f"constant_{len(self._constants)}"
            self.model.graph.initializer.add().CopyFrom(numpy_helper.from_array(array, name))
        return self._constants[key]

    def node(
        self, operator: str, inputs: Sequence[str], outputs: int = 1, **attributes: Any
    ) -> list[str]:
        """Returns the names of its outputs."""
        nodes = self.model.graph.node
        names = [f"{operator}_{len(nodes)}_{number}" for number in range(outputs)]
        nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names


def onnx_type(dtype: np.dtype[Any]) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


def _described(name: str, like: Array) -> Any:
    return helper.make_tensor_value_info(name, onnx_type(like.dtype), [_ITEMS, *like.shape[1:]])
