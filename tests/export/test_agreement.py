"""An exported model says what Predict says, in every form that the models take."""

import json

import numpy as np
import onnx
import pytest

from pickwise_client import REJECT

ITEMS = 300
CLASSES = np.array(["c", "a", "b"])


def made_up(geometry, dim, items=ITEMS):
    """The pool's vectors and then new ones, with overlapping classes."""
    rng = np.random.default_rng(dim)
    count = items + 400
    hidden = rng.normal(size=(count, 3))
    vectors = hidden @ rng.normal(size=(3, dim)) + 1.5 * rng.normal(size=(count, dim)) + 2
    if geometry == "features":  # a heavy tail with many ties, a flag, a constant, and sentinels
        vectors[:, 0] = np.round(np.exp(2.5 * hidden[:, 0]), 1)
        vectors[:, 1], vectors[:, 2] = hidden[:, 1] > 0, 7
        vectors[::50, 3] = -999_999
        vectors[-5:] *= 100
    vectors[-6] = 0
    return vectors.astype("f4"), hidden


def label_of(task, hidden):
    tags = CLASSES[hidden > 0.3].tolist()
    return {
        "class": str(CLASSES[hidden.argmax()]),
        "tags": tags,
        "regions": dict.fromkeys(tags, 2),
        "number": float(np.exp(1.5 * hidden[0]) + hidden[1] ** 2),
    }[task]


def start(client, task, geometry, dim, labels, rejects=0, guided=False, items=ITEMS, **settings):
    """Returns the vectors to try."""
    vectors, hidden = made_up(geometry, dim, items)
    ids = list(map(str, range(items)))
    client.create_pool("p", dim=dim, geometry=geometry)
    client.add_items("p", ids, vectors[:items])
    if guided:
        examples = vectors[hidden[:items].argmax(axis=0)]
        settings["class_vectors"] = dict(zip(CLASSES.tolist(), examples, strict=True))
    client.create_campaign("c", "p", task=task, **settings)
    answers = {ids[row]: label_of(task, hidden[row]) for row in range(labels)}
    outliers = np.argsort(hidden[:items, 2])[:rejects]
    client.submit_labels("c", answers | {ids[row]: REJECT for row in outliers})
    return np.vstack([vectors[:100], vectors[items:]])


def check_agreement(client, run_onnx, vectors, **options):
    """Returns the prediction."""
    file = client.export_model("c", **options)
    model = onnx.load_from_string(file)
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    expected = client.predict("c", vectors=vectors, **options)
    outputs, metadata = run_onnx(file, vectors)
    agrees = outputs["rejected"] == expected.rejected
    if metadata["task"] == "number":
        allowed = 0.02 * expected.deviations
        agrees &= np.abs(outputs["values"] - expected.labels) <= allowed
        agrees &= np.abs(outputs["deviations"] - expected.deviations) <= allowed
    else:
        classes, chances = np.array(json.loads(metadata["classes"])), outputs["probabilities"]
        assert classes.tolist() == expected.classes
        if metadata["task"] == "class":
            labels = classes[chances.argmax(axis=1)].tolist()
        else:
            labels = [classes[row].tolist() for row in chances > float(metadata["threshold"])]
        agrees &= [a == b for a, b in zip(labels, expected.labels, strict=True)]
        agrees &= (np.abs(chances - expected.probabilities) < 1e-3).all(axis=1)
    assert agrees.mean() >= 0.99
    return expected


@pytest.mark.parametrize(
    ("task", "geometry", "dim"),
    [
        *((task, "embedding", 70) for task in ("class", "tags", "number")),
        *((task, "features", 6) for task in ("class", "regions", "number")),
        ("number", "embedding", 40),  # its second kernel has a form for middling widths
    ],
)
def test_it_agrees_on_some_labels_and_rejects(client, run_onnx, task, geometry, dim):
    vectors = start(client, task, geometry, dim, labels=60, rejects=25)
    assert check_agreement(client, run_onnx, vectors).rejected.any()


@pytest.mark.parametrize(("geometry", "dim"), [("embedding", 70), ("features", 6)])
@pytest.mark.parametrize("either", ["large-pool"], indirect=True)
def test_it_agrees_in_a_large_pool(either, run_onnx, geometry, dim):
    vectors = start(either, "class", geometry, dim, labels=60, items=1500)
    check_agreement(either, run_onnx, vectors)
    check_agreement(either, run_onnx, vectors, by_frequency=False)


@pytest.mark.parametrize("task", ["class", "regions"])
@pytest.mark.parametrize("labels", [0, 4])
def test_it_agrees_on_class_vectors(client, run_onnx, task, labels):
    vectors = start(client, task, "embedding", 70, labels, guided=True)
    check_agreement(client, run_onnx, vectors)


@pytest.mark.parametrize("task", ["class", "tags", "number"])
def test_it_agrees_on_one_label_in_a_tiny_pool(client, run_onnx, task):
    settings = {} if task == "number" else {"classes": ["a", "b", "c", "unused"]}
    vectors = start(client, task, "features", 6, labels=1, items=3, **settings)
    check_agreement(client, run_onnx, vectors)


def test_it_agrees_before_any_label_names_a_tag(client, run_onnx):
    vectors = start(client, "tags", "embedding", 9, labels=0)
    client.submit_labels("c", {"0": []})
    assert check_agreement(client, run_onnx, vectors).classes == []


def test_it_agrees_on_a_table_of_flags_whose_items_have_many_equally_near(client, run_onnx):
    flags = (np.random.default_rng(0).permutation(256)[:, None] >> np.arange(8)) & 1
    client.create_pool("p", dim=8, geometry="features")
    client.add_items("p", list(map(str, range(256))), flags)
    client.create_campaign("c", "p")
    client.submit_labels("c", {str(row): str(flags[row, :3].sum()) for row in range(20)})
    check_agreement(client, run_onnx, flags)


@pytest.mark.parametrize("task", ["class", "tags", "number"])
def test_it_agrees_on_more_labels_than_a_kernel_keeps(client, run_onnx, monkeypatch, task):
    for module in ("fitting", "forms", "kernel_ridge", "regressor", "ridge", "tagger"):
        monkeypatch.setattr(f"pickwise.models.{module}.MOST_SUPPORT", 100)
    monkeypatch.setattr("pickwise.models.regressor.MOST_SEARCHED", 50)
    monkeypatch.setattr("pickwise.models.spread._MOST_ANCHORS", 50)
    check_agreement(client, run_onnx, start(client, task, "features", 6, labels=250))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["class", "tags", "number"])
@pytest.mark.parametrize("labels", [500, 3000])
@pytest.mark.parametrize(
    ("geometry", "dim", "items"), [("embedding", 384, 9000), ("features", 12, 4000)]
)
def test_it_agrees_at_full_size(client, run_onnx, task, geometry, dim, items, labels):
    vectors = start(client, task, geometry, dim, labels, rejects=20, items=items)
    check_agreement(client, run_onnx, vectors)
