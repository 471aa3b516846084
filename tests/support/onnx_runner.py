"""Runs exported models as a user would, in a process that has no Pickwise.

Each line of its input names a model and a file of vectors. It answers with a line of JSON.
"""

import json
import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

assert not {"pickwise", "pickwise_client", "onnx", "torch", "scipy"} & sys.modules.keys()
for line in sys.stdin:
    model, vectors = json.loads(line)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    outputs = session.run(None, {"vectors": np.load(vectors)})
    names = [output.name for output in session.get_outputs()]
    np.savez(f"{model}.npz", **dict(zip(names, outputs, strict=True)))
    print(json.dumps(session.get_modelmeta().custom_metadata_map), flush=True)
