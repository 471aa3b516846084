"""What an exported file says of itself, and how it gets to its user."""

import base64
import json

import httpx
import numpy as np
import onnx
import pytest

import pickwise
from pickwise import limits
from pickwise.models.export.writing import to_onnx
from pickwise_client import EmbeddingModel, PickwiseError
from support.task_campaigns import DATA, TAGS, begin_tasks, labels_of


def labelled(client, task):
    begin_tasks(client, [task])
    client.submit_labels(task, labels_of(task, DATA.ids[::5]))


def test_the_metadata_names_the_classes_and_the_embedding_model(client, run_onnx):
    client.create_pool("p", dim=8, model=EmbeddingModel(name="some/model", prompt="query: "))
    client.add_items("p", DATA.ids, DATA.vectors)
    client.create_campaign("c", "p", task="tags", classes=[*TAGS, "unused"])
    client.submit_labels("c", labels_of("tags", DATA.ids[:20]))
    client.set_aside_items("c", DATA.ids[:3])
    _, metadata = run_onnx(client.export_model("c"), DATA.vectors)
    assert json.loads(metadata.pop("classes")) == ["<b>", "rare", "unused", "森"]
    assert metadata == {
        "campaign": "c",
        "task": "tags",
        "threshold": "0.5",
        "labels": "17",
        "geometry": "embedding",
        "columns": "[]",
        "embedding_model": "some/model",
        "embedding_input": "texts",
        "embedding_prompt": "query: ",
    }


def test_a_local_client_writes_a_table_s_model_with_its_columns(tmp_path, run_onnx):
    with pickwise.local() as client:
        client.create_pool("p", dim=8, geometry="features", columns=list("abcdefgh"))
        client.add_items("p", DATA.ids, DATA.vectors)
        client.create_campaign("c", "p", task="number")
        client.submit_labels("c", {item: 1e12 + row for row, item in enumerate(DATA.ids[:40])})
        client.export_model("c", tmp_path / "m.onnx")
        expected = client.predict("c", DATA.ids).labels
    outputs, metadata = run_onnx((tmp_path / "m.onnx").read_bytes(), DATA.vectors)
    assert list(outputs) == ["values", "deviations", "rejected"]
    assert outputs["values"] == pytest.approx(expected, rel=0, abs=0.1)  # too fine for float32
    assert json.loads(metadata["columns"]) == list("abcdefgh")


@pytest.mark.parametrize("task", ["class", "tags", "number"])
def test_an_item_s_result_is_the_same_alone_and_no_items_give_none(client, run_onnx, task):
    labelled(client, task)
    file = client.export_model(task)
    several, one, none = (run_onnx(file, DATA.vectors[:count])[0] for count in (9, 1, 0))
    for name, values in several.items():
        assert one[name] == pytest.approx(values[:1], rel=1e-3, abs=1e-5)
        assert none[name].shape == values[:0].shape


def test_a_model_larger_than_any_request_arrives_over_grpc_and_json(service, run_onnx, monkeypatch):
    client, vectors = service.client, np.random.default_rng(0).normal(size=(2400, 256))
    ids = list(map(str, range(len(vectors))))
    client.create_pool("p", dim=256)
    client.add_items("p", ids, vectors)
    client.create_campaign("c", "p")
    client.submit_labels("c", {"0": "a", "1": "b"})
    monkeypatch.setattr(limits, "MESSAGE_BYTES", limits.MESSAGE_BYTES._replace(most=1 << 20))
    file = client.export_model("c")
    assert len(file) > 4 << 20  # gRPC's usual limit
    url = f"http://{service.addresses.http}/pickwise.v1.SelectionService/ExportModel"
    assert base64.b64decode(httpx.post(url, json={"campaign": "c"}).json()["onnx"]) == file
    assert run_onnx(file, vectors[:2])[0]["probabilities"].argmax(axis=1).tolist() == [0, 1]


def test_a_model_too_large_for_one_file_is_refused(client, monkeypatch):
    labelled(client, "class")
    monkeypatch.setattr(limits, "MODEL_BYTES", limits.MODEL_BYTES._replace(most=1000))
    with pytest.raises(PickwiseError, match="limit of 1,000 bytes in an exported model"):
        client.export_model("class")


def test_the_file_has_no_id_or_attribute(client):
    ids = [f"private-{row}" for row in range(len(DATA.ids))]
    client.create_pool("p", dim=8)
    client.add_items("p", ids, DATA.vectors, {"text": ["private text"] * len(ids)})
    client.create_campaign("c", "p")
    client.submit_labels("c", {ids[0]: "a", ids[-1]: "b"}, annotator="private person")
    file = client.export_model("c")
    assert b"private" not in file
    assert [one.name for one in onnx.load_from_string(file).graph.input] == ["vectors"]


@pytest.mark.parametrize(
    "step", [np.asarray, len, lambda x: x if x.max(axis=1) > 0 else -x, lambda x: x[1:, 0]]
)
def test_a_step_that_the_export_cannot_follow_fails_and_is_not_written_wrongly(step):
    with pytest.raises(TypeError):
        to_onnx(lambda vectors: {"values": step(vectors)}, 2, {})
