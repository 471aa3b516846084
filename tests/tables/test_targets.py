"""Tags, numbers and region counts, as people and programs write them."""

import csv
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pickwise.errors import InvalidError
from pickwise.tables import Columns, read_items
from pickwise.tables.answers import read_answers
from pickwise.tables.writing import LABEL_TYPES, WRITERS, write_table


def labels_in(file, task, classes=(), **options):
    return read_answers(file, Columns(task=task, **options), classes=classes).by_annotator[""]


@pytest.fixture
def cell(tmp_path):
    """Reads one cell, from the second row of a CSV file."""

    def read(text, task, classes=(), **options):
        with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "label"), ("blank", ""), ("it", text)])
        (label,) = labels_in(tmp_path / "a.csv", task, classes, **options).values()
        return label

    return read


@pytest.mark.parametrize(
    "text",
    [
        *("a; b c", "b c,a", "a|b c", "a\nb c", "a; b c; a;", '"a", "b c"', '["a", "b c"]'),
        *("['a', 'b c']", "['a' 'b c']", "('a', 'b c')", "{'a', 'b c'}", "[a, b c]", "{a,b c}"),
        *("[np.str_('a'), np.str_('b c')]", 'c("a", "b c")', '{"choices": ["a", "b c"]}'),
        *("a\uff0cb c", "a\u3001b c", '{"a": 1, "b c": true, "d": 0}'),
    ],
)
def test_two_tags_are_read_however_they_are_joined(cell, text):
    assert cell(text, "tags") == ["a", "b c"]


@pytest.mark.parametrize("text", ["none", "None", "[]", "[ ]", "{}", "set()"])
def test_nothing_is_a_label_when_it_is_spelt_out(cell, text):
    assert (cell(text, "tags"), cell(text, "regions")) == ([], {})


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("food, drink", ["food, drink"]),
        ("x; food, drink", ["food, drink", "x"]),
        ("food, drink, x", ["food, drink", "x"]),
        ("none", ["none"]),
        ("NA", ["NA"]),
        ("[]", []),
    ],
)
def test_a_known_class_is_taken_as_it_is(cell, text, tags):
    assert cell(text, "tags", ["food, drink", "x", "none", "NA"]) == tags


@pytest.mark.parametrize(
    "text",
    [
        *("car: 2; bus: 1", "bus=1, car=2, van=0", "car:2|bus:1;", '{"car": 2.0, "bus": 1}'),
        *("{'car': 2, 'bus': 1}", "{car: 2, bus: 1}", '["car", "bus", "car"]'),
        "[('car', 2), ('bus', 1)]",
        "Counter({'car': 2, 'bus': 1})",
    ],
)
def test_counts_are_read_as_pairs_or_as_a_name_for_each_region(cell, text):
    assert cell(text, "regions") == {"bus": 1, "car": 2}


@pytest.mark.parametrize(
    ("text", "comma", "number"),
    [("0", False, 0), ("-2.5e3", False, -2500), ("\u22121", False, -1), ("'-1,5", True, -1.5)],
)
def test_numbers_are_read(cell, text, comma, number):
    assert cell(text, "number", decimal_comma=comma) == number


@pytest.mark.parametrize(
    ("task", "text", "cause"),
    [
        *(("number", text, "task 'number'") for text in ("NaN", "inf", "NA", "1e40", "high")),
        *(("number", text, "--decimal-comma") for text in ("1,5", "1,234", "1.234,5", "1,234.5")),
        *(("number", text, "not a number") for text in ("1 234", "5%", "[1, 2]", "true")),
        ("tags", "NA", "Leave the cell empty"),
        ("tags", "a, b; c", "comma"),
        ("tags", "a; none", "must stand alone"),
        ("tags", '["a", "b"', "cannot be told apart"),
        ("tags", ";", "cannot be told apart"),
        ("tags", '["a", null]', "None is not the name"),
        ("tags", "[0, 1, 1]", "a 0 or 1 for each class"),
        ("tags", '{"a": 2}', "0 or 1"),
        *(("regions", text, "car: 2") for text in ("car", "3", "car 2", "van; car: 2", "car: 1,5")),
        *(("regions", text, "whole number") for text in ("car: -1", "car: 1.5", '{"car": [1]}')),
        ("regions", "car: 1.000", "whole number"),
        ("regions", "car: 1; car: 2", "twice"),
    ],
)
def test_an_unclear_cell_is_refused_by_its_line(cell, task, text, cause):
    with pytest.raises(InvalidError, match=f"line 3: .*{cause}"):
        cell(text, task)


def test_a_point_is_refused_beside_decimal_commas(cell):
    with pytest.raises(InvalidError, match=r"line 3: '1\.234' .* between thousands"):
        cell("1.234", "number", decimal_comma=True)


def test_slips_in_tags_are_refused_as_slips_in_classes_are(cell):
    with pytest.raises(InvalidError, match="'cat' and 'Cat' look like one class"):
        cell("Cat; dog", "tags", ["cat"])
    with pytest.raises(InvalidError, match="'cat dog' looks like several tags"):
        cell("cat dog", "tags", ["cat", "dog"])
    assert cell("Cat; cat dog", "tags", ["cat", "dog"], exact_labels=True) == ["Cat", "cat dog"]


@pytest.mark.parametrize(
    ("task", "cells", "labels"),
    [
        ("tags", [["b", "a"], "c; d", [], "", None, 7], [["a", "b"], ["c", "d"], [], ["7"]]),
        ("number", [1, 2.5, "0", "", None], [1, 2.5, 0]),
        ("regions", [{"a": 2}, {}, "b: 1", ["a"], None], [{"a": 2}, {}, {"b": 1}, {"a": 1}]),
    ],
)
def test_json_may_mix_kinds_of_cell(saved, small_chunks, task, cells, labels):
    lines = (json.dumps({"id": row, "label": cell}) for row, cell in enumerate(cells))
    assert list(labels_in(saved("\n".join(lines), "a.jsonl"), task).values()) == labels


@pytest.mark.parametrize("value", [float("nan"), True, [1.0]])
def test_a_typed_cell_that_is_no_number_is_refused_by_its_row(tmp_path, value):
    pq.write_table(pa.table({"id": ["a", "b"], "label": [None, value]}), tmp_path / "a.parquet")
    with pytest.raises(InvalidError, match="row 2: "):
        labels_in(tmp_path / "a.parquet", "number")


@pytest.mark.parametrize(
    ("task", "labels"),
    [
        ("tags", [["a", "b"], [], None]),
        ("number", [0.0, 1e-7, None]),
        ("regions", [{"a": 2}, {"b": 1}, {}, None]),
    ],
)
@pytest.mark.parametrize("form", ["parquet", "csv", "json", "excel"])
def test_a_data_frames_labels_are_read_from_any_format(tmp_path, task, labels, form):
    file = tmp_path / f"a.{form.replace('excel', 'xlsx')}"
    getattr(pd.DataFrame({"id": range(len(labels)), "label": labels}), f"to_{form}")(file)
    assert list(labels_in(file, task).values()) == labels[:-1]


def test_a_column_for_each_class_gives_tags_or_counts(saved):
    file = saved("id,Cat,dog\na,1,0\nb,,x\nc,0,0\nd,,\n")
    assert labels_in(file, "tags", ["Cat", "dog"]) == {"a": ["Cat"], "b": ["dog"], "c": []}
    with pytest.raises(InvalidError, match="no column for the classes 'cow'"):
        labels_in(file, "tags", ["Cat", "dog", "cow"])
    counts = labels_in(saved("id,Cat,dog\na,3,\nb,0,0\n"), "regions", ["Cat", "dog"])
    assert counts == {"a": {"Cat": 3}, "b": {}}


@pytest.mark.parametrize(
    ("task", "y", "labels"),
    [
        ("tags", [[1, 1], [0, 0], [0, 1]], [["cat", "dog"], [], ["dog"]]),
        ("regions", [[3, 1], [0, 0], [0, 1]], [{"cat": 3, "dog": 1}, {}, {"dog": 1}]),
        ("number", [0.5, np.nan, 0], [0.5, None, 0]),
    ],
)
def test_an_archive_passes_its_labels_on_for_any_task(tmp_path, small_chunks, task, y, labels):
    np.savez(tmp_path / "a.npz", X=np.eye(3), y=y, class_names=["cat", "dog"])
    column = read_items(tmp_path / "a.npz", Columns(task=None)).label_cells
    assert column.cells() == column.labels(task) == labels


NAMES = st.text("=+-@'\" ,;:|[]{}\\\t\n\u00a0a1é", min_size=1, max_size=5)
LABELS = {
    "tags": st.sets(NAMES, max_size=3).map(sorted),
    "number": st.floats(-1e30, 1e30),
    "regions": st.dictionaries(NAMES, st.integers(1, 9), max_size=3),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("labels")


@pytest.mark.parametrize("extension", WRITERS)
@settings(max_examples=40, deadline=None)
@given(
    st.one_of(st.tuples(st.just(t), st.lists(s, min_size=1, max_size=3)) for t, s in LABELS.items())
)
@example(("tags", [["none"], ["[]"], [], [" "], ["a;=1"], ["0", "1"]]))
@example(("regions", [{"choices": 2}, {"a: 1": 1}]))
def test_written_labels_read_back_the_same(folder, extension, case):
    task, labels = case[0], {f"i{row}": label for row, label in enumerate(case[1])}
    file = folder / f"labels{extension}"
    write_table(file, {"id": str, "label": LABEL_TYPES[task]}, [list(labels.items())])
    assert labels_in(file, task, exact_labels=True) == labels
