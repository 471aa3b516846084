"""`pickwise export model`"""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from support.task_campaigns import DATA, begin_tasks, labels_of


@pytest.mark.parametrize("flag", ["", "--balanced"])
def test_the_file_gives_what_predict_gives_by_the_onnx_standard(pickwise, client, flag):
    begin_tasks(client, ["class"])
    client.submit_labels("class", labels_of("class", DATA.ids[:55] + DATA.ids[-2:]))
    written = pickwise.json(f"export model class --out m.onnx {flag}")
    assert written == {"file": "m.onnx", "bytes": Path("m.onnx").stat().st_size}
    with np.errstate(all="ignore"):  # in numbers that are then left out
        model = ReferenceEvaluator(onnx.load("m.onnx"))
        (found,) = model.run(["probabilities"], {"vectors": DATA.vectors})
    expected = client.predict("class", DATA.ids, by_frequency=not flag).probabilities
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_campaign_with_no_labels_leaves_an_older_file_as_it_was(pickwise, client):
    begin_tasks(client, ["class"])
    Path("m.onnx").write_text("older")
    assert "has no labels to predict from" in pickwise.refusal("export model class --out m.onnx")
    assert "must end in .onnx" in pickwise.refusal("export model class --out m.csv", 2)
    assert Path("m.onnx").read_text() == "older"
