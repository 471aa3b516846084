import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import support


@pytest.fixture(scope="session")
def run_onnx(tmp_path_factory):
    """Gives a file's outputs for some vectors, and its metadata."""
    folder, script = tmp_path_factory.mktemp("onnx"), Path(*support.__path__, "onnx_runner.py")
    model, vectors = folder / "model.onnx", folder / "vectors.npy"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def run(onnx, raw):
        model.write_bytes(onnx)
        np.save(vectors, np.asarray(raw, "f4"))
        print(json.dumps([str(model), str(vectors)]), file=process.stdin, flush=True)
        metadata = json.loads(process.stdout.readline())
        with np.load(f"{model}.npz") as outputs:
            return dict(outputs), metadata

    with subprocess.Popen([sys.executable, "-I", script], **pipes) as process:
        yield run
