"""The product of bytes and weights, against plain arithmetic."""

import os
import subprocess
import sys

import numpy as np
import pytest

from pickwise.pool.compact import Compact, Directions
from pickwise.pool.products import ZERO, Weights, multiply


@pytest.fixture(params=["cpu", "cpu:0"], ids=["ONNX Runtime", "torch, as for a GPU"])
def any_device(request, monkeypatch):
    monkeypatch.setenv("PICKWISE_DEVICE", request.param)


@pytest.mark.usefixtures("any_device")
@pytest.mark.parametrize(
    ("rows", "dim", "directions"),
    [(0, 5, 2), (3, 5, 0), (1, 1, 1), (9, 1, 3), (1, 7, 2), (900, 300, 1), (50, 70, 200)],
)
def test_bytes_project_as_the_floats_do(rows, dim, directions):
    rng = np.random.default_rng(0)
    vectors, onto = (rng.standard_normal((n, dim), "f4") / dim**0.5 for n in (rows, directions))
    projected = Compact.of(vectors, exact=False).project(Directions(onto))
    assert projected.shape == (rows, directions)
    assert projected == pytest.approx(vectors @ onto.T, abs=0.02)


@pytest.mark.usefixtures("any_device")
@pytest.mark.parametrize("dim", [2, 384, 16_384])
def test_the_largest_bytes_and_weights_do_not_overflow(dim):
    signs = np.array([[1] * dim, [-1] * dim, [1, -1] * (dim // 2)], "f4")
    codes, weights = Compact.of(signs, exact=False).codes, Weights.of(signs)
    assert multiply(codes, weights) == pytest.approx(127 * signs @ signs.T, rel=1e-6)
    # AVX2 adds each two products in 16 bits, which other processors would not reveal.
    assert 2 * int(codes.max()) * np.abs(weights.codes.astype(int)).max() < 2**15


def test_a_zero_vector_stays_zero():
    compact = Compact.of(np.zeros((1, 4), "f4"), exact=False)
    assert (compact.codes == ZERO).all()
    assert not compact.project(Directions(np.ones((2, 4)))).any()


def test_onnx_runtimes_telemetry_is_off_before_it_is_imported():
    script = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
import pickwise.cli.serve
"""
    env = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True) == "1\n"
