"""Simulations of tags, numbers and regions."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import pickwise
from pickwise.errors import InvalidError
from pickwise.evaluation import as_html, as_json, as_text, simulate

X = np.random.default_rng(0).normal(size=(240, 5)).astype("f4")
COUNTS = (2 * X[:, :3]).astype(int).clip(0)
MARKS = COUNTS > 0
REGIONS = [{name: int(n) for name, n in zip("abc", row, strict=True) if n} for row in COUNTS]
TAGS = [list(counts) for counts in REGIONS]
NUMBERS = 1000 * (X[:, 0] + X[:, 1] ** 2).astype("f8")
LABELS = {"tags": TAGS, "number": NUMBERS, "regions": REGIONS}
ONCE = {"seeds": 1, "displays": 1, "size": 40, "geometry": "features"}


def halves(labels, strategy="random", **options):
    return simulate(X[:120], labels[:120], strategy, test=(X[120:], labels[120:]), **ONCE | options)


def last_scores(found):
    (run,) = found.runs[found.baseline]
    return {name: curve[-1] for name, curve in run.curves.items()}


def picks(found):
    return np.concatenate(found.runs[found.baseline][0].picks)


def tag_scores(said, scores):
    return {
        "mean_average_precision": metrics.average_precision_score(MARKS[120:], scores),
        "macro_f1": metrics.f1_score(MARKS[120:], said, average="macro"),
        "micro_f1": metrics.f1_score(MARKS[120:], said, average="micro"),
    }


def number_scores(values):
    return {
        "r_squared": metrics.r2_score(NUMBERS[120:], values),
        "mean_absolute_error": metrics.mean_absolute_error(NUMBERS[120:], values),
        "root_mean_squared_error": metrics.root_mean_squared_error(NUMBERS[120:], values),
    }


@pytest.mark.parametrize("task", LABELS)
def test_a_run_picks_and_scores_as_a_campaign_of_its_task_would(task):
    found, order = (
        halves(LABELS[task], "auto", displays=2),
        np.random.default_rng(0).permutation(120),
    )
    with pickwise.local() as client:
        client.create_pool("p", 5, geometry="features")
        client.add_items("p", map(str, order), X[order])
        client.create_campaign("c", "p", task=task, seed=0)
        for rows in found.runs["auto"][0].picks:
            assert client.select_display("c", 40).ids == list(map(str, rows))
            client.submit_labels("c", {str(row): LABELS[task][row] for row in rows})
        said = client.predict("c", vectors=X[120:])
    if task == "number":
        expected = number_scores(said.labels)
    else:
        expected = tag_scores(said.probabilities > 0.5, said.probabilities)
        precisions = metrics.average_precision_score(MARKS[120:], said.probabilities, average=None)
        assert found.breakdown("auto") == pytest.approx(dict(zip("abc", precisions, strict=True)))
    assert found.plan.task == task
    assert last_scores(found) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "labels",
    [
        MARKS,
        MARKS.astype(int).tolist(),
        sparse.csr_array(MARKS),
        pd.DataFrame(MARKS, columns=list("abc")),
        pd.Series(map(set, TAGS)),
        [np.flatnonzero(row) for row in MARKS],
    ],
    ids=["matrix", "rows", "sparse", "frame", "sets", "codes"],
)
def test_every_way_to_write_tags_gives_the_same_scores(labels):
    assert last_scores(halves(labels)) == last_scores(halves(TAGS))


def test_a_matrix_holds_counts_if_the_task_is_regions():
    assert last_scores(halves(COUNTS, task="regions")) == last_scores(halves(REGIONS))


@pytest.mark.parametrize(
    ("labels", "task", "expected"),
    [
        (np.arange(240) % 60, None, "class"),
        (np.arange(240) % 60 + 1.0, None, "class"),
        (np.arange(240) % 5 * 1000, None, "class"),
        (np.arange(240) % 5 / 2, None, "number"),
        (load_diabetes().target[:240].astype(int), None, "number"),
        (np.arange(240) % 5, "number", "number"),
        (np.arange(240) % 50 + 18, "class", "class"),
        ([[name] for name in "ab" * 120], None, "tags"),
        ([[name] for name in "ab" * 120], "class", "class"),
    ],
)
def test_the_labels_tell_the_task_unless_it_is_given(labels, task, expected):
    assert simulate(X, labels, "random", task=task, **ONCE).plan.task == expected


@pytest.mark.parametrize(
    ("estimator", "by_itself", "method"),
    [
        (SVC(), OneVsRestClassifier(SVC()), "decision_function"),
        (RidgeClassifier(), None, "decision_function"),
        (make_pipeline(StandardScaler(), ClassifierChain(SVC())), None, "decision_function"),
        (RandomForestClassifier(5, random_state=1), None, "predict_proba"),
    ],
)
def test_a_classifier_judges_tags_together_if_it_can_and_otherwise_one_by_one(
    estimator, by_itself, method
):
    found = halves(TAGS, classifier=estimator)
    rows = picks(found)
    model = clone(estimator if by_itself is None else by_itself).fit(X[rows], 1 * MARKS[rows])
    scores = getattr(model, method)(X[120:])
    scores = np.array(scores)[:, :, 1].T if isinstance(scores, list) else scores
    assert last_scores(found) == pytest.approx(tag_scores(model.predict(X[120:]), scores))


def test_a_classifiers_own_threshold_decides_its_f1():
    found = halves(TAGS, classifier=FixedThresholdClassifier(LogisticRegression(), threshold=0.9))
    rows = picks(found)
    model = OneVsRestClassifier(LogisticRegression()).fit(X[rows], MARKS[rows])
    chances = model.predict_proba(X[120:])
    assert last_scores(found) == pytest.approx(tag_scores(chances > 0.9, chances))


def test_a_regressor_judges_numbers():
    found = halves(NUMBERS, classifier=Ridge())
    values = Ridge().fit(X[picks(found)], NUMBERS[picks(found)]).predict(X[120:])
    assert last_scores(found) == pytest.approx(number_scores(values))
    errors = np.abs(values - NUMBERS[120:])[NUMBERS[120:].argsort()].reshape(5, -1).mean(axis=1)
    assert list(found.breakdown("random").values()) == pytest.approx(errors)


@pytest.mark.parametrize(("task", "judge"), [("tags", "logistic"), ("number", "ridge")])
def test_a_fixed_judge_starts_from_one_label_and_learns_what_is_there_to_learn(task, judge):
    found = halves(LABELS[task], classifier=judge, start=1, size=100, full_supervision=True)
    first, last = found.curve("random").mean
    assert first < 0.5 < 0.85 < min(last, found.full_supervision().mean)


@pytest.mark.parametrize("classifier", ["service", "logistic"])
def test_a_run_that_has_seen_no_tag_scores_as_chance(classifier):
    found = halves(TAGS, start_rows=[TAGS.index([])], classifier=classifier)
    assert found.curve("random").mean[0] == pytest.approx(MARKS[120:].mean())


def taught(labels, **options):
    """The rows and labels that a selector gets, and its pool."""
    lessons = []

    class First:
        def __init__(self, pool, seed):
            self.pool = pool

        def select(self, size):
            return np.arange(size)

        def teach(self, rows, labels):
            lessons.append((labels, self.pool))

    return picks(halves(labels, First, size=120, **options)), *lessons[0]


@pytest.mark.parametrize(
    ("task", "truth"), [("tags", MARKS), ("number", NUMBERS), ("regions", COUNTS)]
)
def test_a_selector_is_taught_arrays_in_which_the_share_asked_for_is_wrong(task, truth):
    rows, labels, pool = taught(LABELS[task], wrong_labels=0.25)
    assert (labels != truth[rows]).reshape(120, -1).any(axis=1).sum() == 30
    assert all(label in truth[:120].tolist() for label in labels.tolist())
    assert pool.task.name == task
    scaled = pool.scale(pool.raw)
    assert pool.task.fit(scaled, labels).predict(scaled).shape == labels.shape


def test_every_seed_starts_with_as_many_items_of_each_tag():
    found = simulate(X, TAGS, "random", start_per_class=2, folds=2, **ONCE | {"seeds": 2})
    for run in found.runs["random"]:
        assert run.labels == [6, 46]
        assert MARKS[run.start].sum(axis=0).min() >= 2


def test_a_holdout_tests_a_tag_that_only_two_items_have():
    labels = [[*tags, "rare"] if row < 2 else tags for row, tags in enumerate(TAGS)]
    found = simulate(X, labels, "random", holdout=0.1, **ONCE | {"seeds": 4})
    assert all("rare" in run.breakdown for run in found.runs["random"])


def test_numbers_are_reported_in_their_own_scores_and_unit():
    found = halves(NUMBERS, "auto,random", full_supervision=True)
    error = found.curve("auto", "mean_absolute_error").mean[-1]
    lines = as_text(found).splitlines()
    assert lines[2].split() == ["strategy", "R", "squared", "MAE", "RMSE", "curve", "area"]
    row = next(line.split() for line in lines if line.startswith("auto"))
    assert float(row[2].replace(",", "")) == pytest.approx(error, abs=0.5)
    document = json.loads(as_json(found))
    assert (document["plan"]["task"], document["ranked_by"]) == ("number", "r_squared")
    assert document["strategies"]["auto"]["scores"]["mean_absolute_error"]["mean"] == error
    page = as_html(found)
    assert "Mean absolute error by size of label: auto" in page
    assert "accuracy" not in page
    with pytest.raises(InvalidError, match="'number' has no confusion"):
        found.confusion_matrix("auto")


def test_the_report_lists_the_worst_of_many_tags_as_text():
    names = [f"<i>{column}" for column in range(20)]
    marks = np.column_stack([np.tile(MARKS, 6), X[::-1, :2] > 1])  # the last two are noise
    page = as_html(halves(pd.DataFrame(marks, columns=names)))
    bars = page.split("Average precision by tag, the lowest 16 of 20: random")[1]
    assert {row.split("<")[0] for row in bars.split("&lt;i&gt;")[1:3]} == {"18", "19"}
    assert "<i>1" not in page


def test_the_labels_saved_are_read_from_the_mean_curves():
    class Least:
        """Shuns the items that have tags."""

        def __init__(self, pool, seed):
            self.order = iter(pool.raw[:, :3].max(axis=1).argsort())

        def select(self, size):
            return [next(self.order) for _ in range(size)]

        def teach(self, rows, labels):
            pass

    found = halves(TAGS, ["auto", Least], displays=3, size=10)
    assert found.curve("Least").mean[-1] < found.curve("auto").mean[0]
    saving = "10 labels for the mean average precision that Least has with 30, which saves 67%"
    assert saving in as_text(found)
    assert saving in as_html(found)
    strategies = json.loads(as_json(found))["strategies"]
    assert strategies["auto"]["labels_to_match"] == {"Least": 10}
    assert strategies["Least"]["labels_to_match"] == {"auto": None}


def test_a_term_of_another_task_is_reported():
    assert "term 'margin' abstained from every display" in as_text(halves(NUMBERS, "auto+margin"))


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (np.arange(240) % 50 + 18, {}, "from 18 to 67, .* task='class' or task='number'"),
        (TAGS, {"task": "tag"}, "unknown task 'tag'; known: 'class', 'tags'"),
        (TAGS, {"task": "number"}, "row 0 has the label .* must be a number"),
        ([*TAGS[1:], "a"], {}, "row 239 has the label 'a', .* a list of tags"),
        ([*TAGS[1:], None], {}, "position 239 is missing"),
        ([[]] * 240, {}, "needs some that differ"),
        ([0.5] * 240, {}, "needs some that differ"),
        ([*NUMBERS[1:], np.inf], {}, "row 239 .* finite"),
        ([*REGIONS[1:], {"a": -1}], {}, "row 239 .* a whole count from 0"),
        (COUNTS, {}, "0 or 1 for each tag, or with task='regions'"),
        (X, {}, "0 or 1 for each tag"),
        (MARKS, {"test": (X, MARKS[:, :2])}, "the same columns"),
        (TAGS, {"test": (X, [["z"], []] * 120)}, "share no class"),
        (NUMBERS, {"start_per_class": 1}, "numbers have no classes"),
        (NUMBERS, {"classifier": "logistic"}, "known: 'service', 'ridge'"),
        (np.arange(240) % 5, {"task": "number", "classifier": SVC()}, "not a regressor"),
        (TAGS, {"classifier": Ridge()}, "not a classifier"),
        (TAGS, {"strategies": "badge"}, "unknown strategy 'badge'.* the task 'tags'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(labels, options, message):
    with pytest.raises(InvalidError, match=message):
        simulate(X, labels, **ONCE | options)
