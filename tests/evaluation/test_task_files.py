"""`pickwise simulate` tells the task from a file's labels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from pickwise.cli.main import main
from pickwise.evaluation import as_text, simulate

X = np.random.default_rng(0).normal(size=(120, 4)).astype("f4")
COUNTS = (2 * X[:, :3]).astype(int).clip(0)
REGIONS = [{name: int(n) for name, n in zip("abc", row, strict=True) if n} for row in COUNTS]
TAGS = [list(counts) for counts in REGIONS]
NUMBERS = X[:, 0].astype("f8").round(3).tolist()
ONCE = {"strategies": "random", "seeds": 1, "displays": 1, "geometry": "features"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, status=0):
    options = [f"--{name}={value}" for name, value in ONCE.items()]
    result = CliRunner().invoke(main, ["simulate", *options, *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def write(name, cells, vectors=X):
    frame = pd.DataFrame(vectors.astype("f8"), columns=list("wxyz")).assign(label=cells)
    if name.endswith(".csv"):
        frame.to_csv(name, index=False)
    elif name.endswith(".parquet"):
        frame.to_parquet(name)
    else:
        Path(name).write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    return name


def counted(counts):
    return "; ".join(f"{name}: {count}" for name, count in counts.items()) or "none"


@pytest.mark.parametrize(
    ("name", "labels", "cell"),
    [
        ("a.csv", TAGS, lambda tags: "; ".join(tags) or "none"),
        ("a.csv", TAGS, json.dumps),
        ("a.csv", TAGS, lambda tags: json.dumps({name: name in tags for name in "abc"})),
        ("a.parquet", TAGS, list),
        ("a.csv", NUMBERS, str),
        ("a.jsonl", NUMBERS, float),
        ("a.csv", REGIONS, counted),
        ("a.csv", REGIONS, json.dumps),
        ("a.jsonl", REGIONS, dict),
        ("a.parquet", REGIONS, dict),
        ("a.csv", [row % 30 for row in range(120)], str),
        ("a.csv", ["food, drink", "sport", "level: 1"] * 40, str),
        ("a.jsonl", ["a", "b"] * 60, lambda name: [name]),
    ],
)
def test_a_file_gives_what_its_labels_give_in_python(name, labels, cell):
    printed = run(write(name, list(map(cell, labels)))).stdout
    assert printed == as_text(simulate(X, labels, **ONCE)) + "\n"


def test_an_npz_names_the_columns_of_its_matrix_and_brings_its_test_set():
    marks = COUNTS > 0
    np.savez(
        "a.npz", X=X[:80], y=marks[:80], X_test=X[80:], y_test=marks[80:], class_names=[*"abc"]
    )
    expected = simulate(X[:80], TAGS[:80], test=(X[80:], TAGS[80:]), **ONCE)
    assert run("a.npz").stdout == as_text(expected) + "\n"


def test_a_matrix_means_tags_even_if_no_item_has_two():
    np.savez("a.npz", X=X, y=np.column_stack([X[:, 0] > 1, X[:, 0] < -1]))
    result = run("a.npz")
    assert "with 2 tags" in result.stdout
    assert "left out" not in result.stderr


def test_an_empty_cell_is_no_label_but_an_empty_list_and_zero_are_labels():
    for cells in (["", "[]", '["a", "b"]', '["a"]'], ["", "0", "0.5", "2"]):
        assert "left out 30 rows with no label" in run(write("a.csv", cells * 30)).stderr


@pytest.mark.parametrize(
    ("cells", "task", "setting"),
    [
        ([18 + row % 30 for row in range(120)], "number", "with numbers as labels"),
        ([f"{a}, {b}" for a in "abc" for b in "wxyz"] * 10, "tags", "with 7 tags"),
    ],
)
def test_labels_that_could_be_of_two_tasks_draw_a_question(cells, task, setting):
    asked = run(write("a.csv", cells), status=1).stderr
    assert f"Pass --task class or --task {task}" in asked
    assert setting in run("a.csv", "--task", task).stdout
    assert f"in {len(set(cells))} classes" in run("a.csv", "--task", "class").stdout
