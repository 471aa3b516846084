"""The loop on the command line, for tags, numbers and regions."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pickwise.tables.writing import WRITERS
from pickwise_client import REJECT, SKIP, WITHDRAW
from support.embedding import EMBED_IMAGES, EMBED_TEXTS, save_images
from support.tiny_models import save_image_model, save_text_model

VECTORS = np.random.default_rng(0).normal(size=(120, 2))
TRUTH = {
    "tags": lambda a, b: ["east"] * (a > 0) + ["north"] * (b > 0),
    "number": lambda a, b: round(1000 * a + b, 2),
    "regions": lambda a, b: dict([("east", 2)] * (a > 0) + [("north", 1)] * (b > 0)),
}
TYPED = {
    "tags": lambda tags: ", ".join(tags) or "none",
    "number": str,
    "regions": lambda counts: "; ".join(f"{n}: {c}" for n, c in counts.items()) or "none",
}
AWKWARD = {
    "tags": [["=1+1", "a; b"], [], ["c, d"], ["none"], ["@x|y", 'q"é']],
    "number": [-1e-7, 0.0, 1234567.891, 0.1 + 0.2, -3.0],
    "regions": [{"=1+1": 2, "a; b": 1}, {}, {"c: 3": 4}, {"none": 1}, {"x;-y": 1}],
}


@pytest.fixture(autouse=True)
def pool(pickwise):
    np.save("items.npy", VECTORS)
    pickwise("import items.npy --pool p --geometry features")


def truth(task, item):
    return TRUTH[task](*VECTORS[int(item)].tolist())


@pytest.mark.parametrize(
    ("task", "score", "hint"),
    [
        ("tags", "macro F1", "a; b"),
        ("number", "R squared", "a number"),
        ("regions", "macro F1", "car: 2"),
    ],
)
def test_a_filled_in_display_leads_to_the_tasks_scores(pickwise, client, task, score, hint):
    pickwise(f"campaign create c --pool p --task {task}")
    assert re.search(f"{score} +not known yet", pickwise("campaign diagnose c"))
    assert hint in pickwise.run("display c --size 61 --out todo.csv").stderr
    sheet = pd.read_csv("todo.csv", dtype=str)
    expected = {item: truth(task, item) for item in sheet.id[:60]}
    sheet["label"] = [*map(TYPED[task], expected.values()), ""]
    sheet.to_csv("todo.csv", index=False)
    assert pickwise.json("label c todo.csv") == {"submitted": 60, "unanswered": 1, "labels": 60}
    assert client.labels("c") == expected
    assert re.search(f"task +{task}", pickwise("campaign show c"))
    shown = pickwise("campaign diagnose c")
    found = re.search(rf"{score} +([\d.]+)(%?), from 60 labels", shown)
    assert float(found[1]) > (80 if found[2] else 0.8)
    assert ("average precision" in shown, "accuracy" in shown) == (task != "number", False)


@pytest.mark.parametrize("task", AWKWARD)
def test_every_export_reads_back_as_the_same_labels(pickwise, client, task):
    labels = dict(zip("01234", AWKWARD[task], strict=True))
    client.create_campaign("c", "p", task=task)
    client.submit_labels("c", labels | {"5": SKIP, "6": REJECT, "7": labels["1"]}, annotator="al")
    client.submit_labels("c", {"7": WITHDRAW}, annotator="al")
    cases = {"": labels, "--votes": labels, "--withdrawn": {"7": labels["1"]}}
    for extension in WRITERS:
        for option, expected in cases.items():
            copy = f"copy{option}{extension}"
            client.create_campaign(copy, "p", task=task)
            pickwise(f"export labels c {option} --out out{extension}")
            pickwise(f"label {copy} out{extension}")
            assert client.labels(copy) == expected, copy


@pytest.mark.parametrize("task", TRUTH)
def test_predictions_are_exported_in_the_tasks_own_form(pickwise, client, task):
    client.create_campaign("c", "p", task=task)
    client.submit_labels("c", {str(n): truth(task, n) for n in range(80)})
    for extension in WRITERS:
        assert pickwise.json(f"export predictions c --out out{extension}")["rows"] == 120
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    people, model = rows[:80], rows[80:]
    assert [row["label"] for row in people] == [truth(task, n) for n in range(80)]
    if task == "number":
        assert all(abs(row["label"] - truth(task, row["id"])) < 500 for row in model)
        assert [row["deviation"] > 0 for row in rows] == [False] * 80 + [True] * 40
    else:
        column = "label" if task == "tags" else "classes"
        assert sum(row[column] == list(truth(task, row["id"])) for row in model) >= 30
    if task == "regions":
        assert {row["label"] for row in model} == {None}
    for extension in WRITERS:
        client.create_campaign(copy := f"copy{extension}", "p", task=task)
        pickwise(f"label {copy} out{extension}")
        assert client.labels(copy) == {r["id"]: r["label"] for r in rows if r["label"] is not None}


def test_a_doubtful_number_is_named_in_the_diagnosis(pickwise, client):
    client.create_campaign("c", "p", task="number")
    client.submit_labels("c", {str(n): truth("number", n) for n in range(80)} | {"17": 90_000})
    assert re.search("labels worth checking +'17'", pickwise("campaign diagnose c"))


def test_classes_come_from_a_files_tags_and_close_the_list(pickwise, client):
    Path("a.csv").write_text("id,label\n0,b; a\n1,none\n")
    created = pickwise.json("campaign create c --pool p --task tags --classes-from a.csv")
    assert (created["settings"]["task"], created["settings"]["classes"]) == ("tags", ["a", "b"])
    Path("b.csv").write_text("id,label\n0,a\n1,a; z\n")
    assert "'z'" in pickwise.refusal("label c b.csv")
    assert client.labels("c") == {}
    assert "no classes" in pickwise.refusal(
        "campaign create n --pool p --task number --classes a", 2
    )


def test_decimal_commas_are_read_when_asked_for(pickwise, client):
    client.create_campaign("c", "p", task="number")
    Path("a.csv").write_text("id;label\n0;2\n1;1,250\n")
    assert "line 3: '1,250'" in pickwise.refusal("label c a.csv")
    pickwise("label c a.csv --decimal-comma")
    assert client.labels("c") == {"0": 2, "1": 1.25}


def box(name):
    return {"x": 1, "y": 2, "width": 3, "height": 4, "rectanglelabels": [name]}


STUDIO = {
    "tags": ([{"choices": ["b", "a"]}], ["a", "b"], []),
    "number": ([{"rating": 4}], 4, None),
    "regions": ([box("car"), box("bus"), box("car")], {"bus": 1, "car": 2}, {}),
}


def studio_export(values):
    results = [{"from_name": "Q", "id": f"r{n}", "value": v} for n, v in enumerate(values)]
    answers = [{"result": results}], [{"result": []}], [{"was_cancelled": True}], []
    tasks = [{"data": {"item_id": str(n)}, "annotations": a} for n, a in enumerate(answers)]
    Path("a.json").write_text(json.dumps(tasks))
    return "a.json"


def studio_flat_export(values, name):
    cell = values[0] if "choices" in values[0] else values
    rows = [("0", 7, cell), ("1", 8, None), ("3", None, None)]
    header = ("item_id", "annotation_id", "q")
    with Path(name).open("w", newline="") as file:
        if name.endswith(".json"):
            json.dump([dict(zip(header, row, strict=True)) for row in rows], file)
        else:
            csv.writer(file).writerows([header, *((i, a, c and json.dumps(c)) for i, a, c in rows)])
    return name


@pytest.mark.parametrize("task", STUDIO)
@pytest.mark.parametrize("flat", [None, "min.json", "a.csv"])
def test_label_studios_exports_give_the_tasks_labels(pickwise, client, task, flat):
    values, label, nothing = STUDIO[task]
    client.create_campaign("c", "p", task=task)
    file = studio_flat_export(values, flat) if flat else studio_export(values)
    pickwise(f"label c {file} --label-column q")
    assert client.labels("c") == {"0": label} | ({} if nothing is None else {"1": nothing})


def test_a_number_typed_in_label_studio_is_read_as_any_other_cell(pickwise, client):
    client.create_campaign("c", "p", task="number")
    pickwise(f"label c {studio_export([{'text': ['2.05']}])} --label-column q")
    assert client.labels("c") == {"0": 2.05}
    pickwise(f"label c {studio_export([{'text': ['-0,5']}])} --label-column q --decimal-comma")
    assert client.labels("c") == {"0": -0.5}


def test_a_flat_exports_lone_choice_is_one_tag(pickwise, client):
    client.create_campaign("c", "p", task="tags")
    Path("a.csv").write_text('item_id,annotation_id,label\n0,7,"food, drink"\n1,8,none\n')
    pickwise("label c a.csv")
    assert client.labels("c") == {"0": ["food, drink"], "1": ["none"]}


@pytest.mark.parametrize(("kind", "option"), [("regions", ""), ("tags", "--label-column typo")])
def test_an_export_with_other_answers_gives_no_empty_tags(pickwise, client, kind, option):
    client.create_campaign("c", "p", task="tags")
    refusal = pickwise.refusal(f"label c {studio_export(STUDIO[kind][0])} {option}")
    assert "has answers to 'Q', but none gives a label for the task 'tags'" in refusal


def embedded_labels(pickwise, client, command, task):
    file = pickwise.json(f"{command} --task {task}")["file"]
    pickwise(f"import {file} --pool embedded")
    client.create_campaign("c", "embedded", task=task)
    pickwise(f"label c {file}")
    return client.labels("c")


@pytest.mark.parametrize(
    ("task", "cells", "labels"),
    [
        ("tags", ("b; a", "none"), (["a", "b"], [])),
        ("number", ("2.5", "0"), (2.5, 0)),
        ("regions", ("PER: 2", "none"), ({"PER": 2}, {})),
    ],
)
def test_labels_pass_through_embed_and_import(pickwise, client, task, cells, labels):
    save_text_model(Path("model"))
    Path("texts.csv").write_text("text,label\nhi,{}\nthe end,{}\none more,\n".format(*cells))
    assert embedded_labels(pickwise, client, EMBED_TEXTS, task) == dict(
        zip("01", labels, strict=True)
    )


@pytest.mark.parametrize(
    ("task", "cells", "label"),
    [("tags", ("b", "a; b"), ["a", "b"]), ("regions", ("a: 1", "a: 1; b: 1"), {"a": 2, "b": 1})],
)
def test_an_images_rows_of_metadata_add_up(pickwise, client, task, cells, label):
    save_image_model(Path("model"))
    save_images("x.png", "y.png")
    Path("photos/metadata.csv").write_text("file_name,label\nx.png,{}\nx.png,{}\n".format(*cells))
    assert embedded_labels(pickwise, client, EMBED_IMAGES, task) == {"x.png": label}
