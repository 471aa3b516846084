"""Turns a function of vectors into an ONNX file."""

from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import helper

from pickwise.models.export import functions  # noqa: F401 - it tells Traced what to do
from pickwise.models.export.graph import Graph
from pickwise.models.export.traced import Traced

INPUT = "vectors"


def to_onnx(
    predict: Callable[[Any], Mapping[str, Any]], dim: int, metadata: Mapping[str, str]
) -> bytes:
    """`predict` takes float32 vectors, and gives its outputs by name."""
    graph, like = Graph("pickwise"), np.empty((0, dim), "f4")
    graph.add_input(INPUT, like)
    for name, output in predict(Traced(graph, INPUT, like)).items():
        graph.add_output(name, output.name, output.like)
    graph.model.producer_name, graph.model.producer_version = "pickwise", version("pickwise")
    helper.set_model_props(graph.model, dict(metadata))
    return graph.model.SerializeToString()
