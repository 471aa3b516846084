import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from scipy import sparse

import pickwise
from pickwise.terms import Family, Term
from pickwise_client import PickwiseError
from support.pools import begin, blobs

DATA = blobs((60, 60, 60), dim=4, spread=0.8)
X = DATA.vectors
Y = [row // 60 if row % 15 == 0 else None for row in range(len(X))]
FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.fixture(scope="module")
def expected():
    return pickwise.pick(X, Y, 8).tolist()


def test_it_gives_the_rows_that_a_server_would_display(service, expected):
    begin(service.client, DATA, geometry="features")
    known = {item: str(y) for item, y in zip(DATA.ids, Y, strict=True) if y is not None}
    service.client.submit_labels("c", known)
    assert service.client.select_display("c", 8).ids == [DATA.ids[row] for row in expected]


@pytest.mark.parametrize(
    "table",
    [
        X.tolist(),
        np.asfortranarray(X, "f8"),
        sparse.csr_array(X),
        FRAME.set_axis(range(1000, 1000 - len(X), -1)),
        FRAME.convert_dtypes(),
        pl.DataFrame(X),
        pa.table(dict(FRAME)),
        pa.Table.from_pandas(FRAME.set_axis(np.arange(len(X)) ** 2)),
        torch.tensor(X, requires_grad=True),
    ],
    ids=[
        "lists",
        "by column",
        "sparse",
        "pandas",
        "nullable",
        "polars",
        "arrow",
        "indexed",
        "torch",
    ],
)
def test_every_kind_of_table_gives_the_same_positions(table, expected):
    assert pickwise.pick(table, Y, 8).tolist() == expected


@pytest.mark.parametrize(
    "labels",
    [
        np.array(Y, float),
        np.array(Y, float)[:, None],
        np.ma.masked_invalid(np.array(Y, float)),
        np.ma.masked_equal([-1 if y is None else y for y in Y], -1),
        pd.Series(Y, dtype="Int64"),
        pd.Series(Y, dtype="category"),
        pl.Series(Y),
        pa.array(Y),
        pa.chunked_array([pa.array(Y).dictionary_encode()]),
        ["" if y is None else str(y) for y in Y],
        np.array([np.nan if y is None else str(y) for y in Y]),
    ],
    ids=lambda labels: f"{type(labels).__name__} {getattr(labels, 'dtype', '')}",
)
def test_every_way_to_say_no_label_gives_the_same_positions(labels, expected):
    assert pickwise.pick(X, labels, 8).tolist() == expected


def test_with_no_labels_the_picks_reach_every_class():
    assert set(pickwise.pick(blobs().vectors, size=6) // 100) == {0, 1, 2}


def test_a_size_beyond_the_unlabelled_rows_gives_those_that_are_left():
    labels = [None if row in (3, 70) else row // 60 for row in range(len(X))]
    assert sorted(pickwise.pick(X, labels, 10**6)) == [3, 70]


def test_a_frame_may_hold_categories_dates_and_gaps():
    frame = pd.DataFrame(
        {
            "height": np.where(np.arange(90) % 7, X[:90, 0], np.nan),
            "site": ["north"] * 80 + ["south"] * 10,
            "seen": pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(90) % 9, "D"),
        }
    )
    assert set(frame.site[pickwise.pick(frame, size=4)]) == {"north", "south"}


def test_minus_one_is_a_class_and_draws_a_warning_if_no_row_is_left():
    with pytest.warns(UserWarning, match="-1 is a class"):
        assert len(pickwise.pick(X, [-1 if y is None else y for y in Y])) == 0


def test_categories_and_their_gaps_are_the_same_in_every_library():
    frame = FRAME.assign(site=pd.Categorical([7, None, 900, 8] * 45))
    as_texts = frame.assign(site=["a", None, "b", "c"] * 45)
    tables = (
        frame,
        pa.Table.from_pandas(frame),
        pl.from_pandas(as_texts.astype({"site": "category"})),
    )
    for table in tables:
        assert pickwise.pick(table, Y).tolist() == pickwise.pick(as_texts, Y).tolist()


def test_a_column_far_from_zero_keeps_its_detail():
    seconds = np.arange(60)[:, None]
    assert pickwise.pick(seconds + 1_800_000_000).tolist() == pickwise.pick(seconds).tolist()


def test_a_sparse_matrix_may_have_gaps():
    gappy = np.where(X > 2, np.nan, X)
    assert pickwise.pick(sparse.coo_array(gappy), Y).tolist() == pickwise.pick(gappy, Y).tolist()


def test_a_sparse_matrix_is_filled_as_a_dense_one_is_and_stays_as_it_was():
    dense = np.where(X > 2, np.nan, np.where(X < 0, 0, X)).astype("f8")
    dense[:, 0], dense[:, 1] = np.arange(180) + 1_800_000_000, np.nan
    matrix = sparse.csr_array(dense)
    assert pickwise.pick(matrix, Y).tolist() == pickwise.pick(dense, Y).tolist()
    assert np.array_equal(matrix.toarray(), dense, equal_nan=True)


def test_a_bad_number_is_found_in_a_sparse_matrix_that_no_memory_could_hold_densely():
    places = [0, 3, 3], [1, 2, 9]
    matrix = sparse.coo_array(([np.nan, 1, np.inf], places), (5_000_000, 16_000))
    with pytest.raises(PickwiseError, match="inf at row 3, column '9'"):
        pickwise.pick(matrix, geometry="features")
    with pytest.raises(PickwiseError, match="nan at row 0, column '1'"):
        pickwise.pick(matrix, geometry="embedding")


COUNTS = np.abs(X[:, :3]).astype(int)
REGIONS = [{name: int(n) for name, n in zip("abc", row, strict=True) if n} for row in COUNTS]
TAGS = [list(counts) for counts in REGIONS]
KNOWN = np.arange(len(X)) % 5 == 0


def some(labels):
    return [label if known else None for label, known in zip(labels, KNOWN, strict=True)]


@pytest.mark.parametrize(
    ("task", "labels"), [("tags", TAGS), ("number", X[:, 0].tolist()), ("regions", REGIONS)]
)
def test_the_labels_tell_the_task_whose_campaign_would_display_the_same(client, task, labels):
    begin(client, DATA, geometry="features", task=task)
    client.submit_labels("c", {DATA.ids[row]: labels[row] for row in np.flatnonzero(KNOWN)})
    rows = pickwise.pick(X, some(labels), 8)
    assert client.select_display("c", 8).ids == [DATA.ids[row] for row in rows]


MARKS = np.where(KNOWN[:, None], COUNTS > 0, np.nan)


@pytest.mark.parametrize(
    ("labels", "plain"),
    [
        (MARKS, TAGS),
        (some(COUNTS > 0), TAGS),
        (pd.DataFrame(MARKS, columns=list("abc")).astype("Int64"), TAGS),
        (pl.Series(some(TAGS), dtype=pl.List(pl.String)), TAGS),
        (pa.array(some(TAGS)), TAGS),
        (pa.array(some(REGIONS)), REGIONS),
        (np.where(KNOWN, X[:, 0], np.nan), X[:, 0]),
        (torch.tensor(np.where(KNOWN, X[:, 0], np.nan)), X[:, 0]),
    ],
    ids=["matrix", "rows", "frame", "polars", "arrow", "structs", "numbers", "tensor"],
)
def test_every_way_to_write_a_tasks_labels_gives_the_same_positions(labels, plain):
    assert pickwise.pick(X, labels, 8).tolist() == pickwise.pick(X, some(plain), 8).tolist()


@pytest.mark.parametrize("empty", [[], {}, 0.0])
def test_an_empty_label_is_a_label(empty):
    assert sorted(pickwise.pick(X[:5], [empty, None, empty, empty, np.nan])) == [1, 4]


@pytest.mark.parametrize(("step", "task"), [(1, "class"), (1000, "number")])
def test_a_few_of_many_whole_numbers_draw_a_warning_unless_the_task_is_given(step, task):
    labels = some((np.arange(len(X)) * 7 % 53 + 2) * step)
    with pytest.warns(UserWarning, match=f"Pass task='{task}' or") as caught:
        rows = pickwise.pick(X, labels)
    assert caught[0].filename == __file__
    assert rows.tolist() == pickwise.pick(X, labels, task=task).tolist()


def test_it_does_not_wait_for_scikit_learn_to_load():
    code = (
        "import sys, pickwise; pickwise.pick([[1], [2]], size=1); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


class Late(Term):
    name, family = "late", Family.SPATIAL

    def score(self, items, context):
        return items.rows.astype("f4")


class Typo(Late):
    name = "typo"

    def score(self, items, context):
        return items.vectorz


def test_a_plugin_joins_auto_unless_a_recipe_says_otherwise(expected):
    def picked(strategy=None):
        return pickwise.pick(X, Y, 8, strategy=strategy, plugins=[Late]).tolist()

    assert picked() == picked("auto+late") != expected
    assert picked("late") == list(range(179, 171, -1))
    with pytest.warns(UserWarning, match="no strategy uses term 'late'"):
        assert picked("auto") == expected


REFUSALS = {
    "term 'typo' failed: .*vectorz": lambda: pickwise.pick(X, Y, plugins=[Typo]),
    "pass the class Late": lambda: pickwise.pick(X, Y, plugins=[Late()]),
    "seed must be": lambda: pickwise.pick(X, Y, seed=-1),
    "TruncatedSVD": lambda: pickwise.pick(sparse.eye_array(50_000)),
    "X.collect": lambda: pickwise.pick(pl.LazyFrame(X)),
    "size must be": lambda: pickwise.pick(X, Y, 0),
    "number of rows to pick is `size`": lambda: pickwise.pick(X, 20),
    "each of the 180 rows": lambda: pickwise.pick(X, Y[:-1]),
    "must be a single class": lambda: pickwise.pick(X[:2], [["a", "b"], None], task="class"),
    "unknown task 'tag'": lambda: pickwise.pick(X, task="tag"),
    "row 0 .* must be a list of tags": lambda: pickwise.pick(X[:3], ["a", ["b"], None]),
    "nan at row 0, column '1'.* lack them all": lambda: pickwise.pick(X[:1], [[1, None]]),
    "X is empty": lambda: pickwise.pick(X[:0]),
    "embedding first": lambda: pickwise.pick(["a text", "another"]),
    "equally long": lambda: pickwise.pick([[1, 2], [3]]),
    "inf at row 1, column '0'": lambda: pickwise.pick([[1, 2], [np.inf, 3]]),
    "geometry='features'": lambda: pickwise.pick([[1, np.nan]], geometry="embedding"),
    "column 'id' .* too many": lambda: pickwise.pick(FRAME.assign(id=DATA.ids)),
    "another order": lambda: pickwise.pick(FRAME, pd.Series(Y)[::-1]),
    "unknown strategy": lambda: pickwise.pick(X, strategy="best"),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_bad_input_is_refused_with_its_cause(cause):
    with pytest.raises(PickwiseError, match=cause):
        REFUSALS[cause]()
