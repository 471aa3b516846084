"""Items that are set aside: no model learns from them, and the diagnosis scores them."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from pickwise.tasks.known import TASKS
from pickwise_client import REJECT, UNAVAILABLE, PickwiseError
from support.task_campaigns import DATA, EVERY_TASK, TRUTH, begin_tasks, labels_of

TESTED, TRAINED = DATA.ids[::3], DATA.ids[1::3]


def outputs(client, campaign):
    found = client.predict(campaign, DATA.ids)
    return found.labels, found.probabilities.tolist(), found.rejected.tolist()


@pytest.mark.parametrize("task", EVERY_TASK)
def test_wrong_test_labels_change_no_prediction_or_pick(client, task):
    begin_tasks(client, [task], seed=1)
    client.create_campaign("twin", "tasks", task=task, seed=1)
    right = labels_of(task, TESTED)
    wrong = dict(zip(TESTED, reversed(right.values()), strict=True)) | {TESTED[0]: REJECT}
    for name, tested in {task: right, "twin": wrong}.items():
        client.submit_labels(name, labels_of(task, TRAINED) | tested)
    assert outputs(client, task) != outputs(client, "twin")
    for name in (task, "twin"):
        assert client.set_aside_items(name, TESTED) == TESTED
    assert outputs(client, task) == outputs(client, "twin")
    assert client.select_display(task, 10).ids == client.select_display("twin", 10).ids
    assert not {one.id for one in client.review_labels("twin").suspects} & set(TESTED)


def expected_scores(task, given, predicted):
    if task == "number":
        return {
            "r_squared": metrics.r2_score(given, predicted),
            "mean_absolute_error": metrics.mean_absolute_error(given, predicted),
            "root_mean_squared_error": metrics.root_mean_squared_error(given, predicted),
        }
    if task == "class":
        return {
            "accuracy": metrics.accuracy_score(given, predicted),
            "macro_f1": metrics.f1_score(given, predicted, average="macro"),
        }
    tables = list(map(MultiLabelBinarizer().fit(given).transform, (given, predicted)))
    return {f"{how}_f1": metrics.f1_score(*tables, average=how) for how in ("macro", "micro")}


@pytest.mark.parametrize("task", EVERY_TASK)
def test_the_diagnosis_scores_the_predictions_for_the_labelled_test_items(client, task):
    begin_tasks(client, [task])
    assert client.diagnose(task).test_set is None
    client.set_aside_items(task, TESTED)
    judged = TESTED[4:]
    client.submit_labels(
        task, labels_of(task, judged) | {TESTED[0]: REJECT, TESTED[1]: UNAVAILABLE}
    )
    assert client.diagnose(task).test_set.scores == {}
    with pytest.raises(PickwiseError, match="no labels outside its test set"):
        client.predict(task, judged)
    client.submit_labels(task, labels_of(task, TRAINED[::4]))
    diagnosis = client.diagnose(task)
    found, predicted = diagnosis.test_set, client.predict(task, judged).labels
    assert (found.items, found.labelled, found.waiting) == (50, 46, 2)
    assert "Label the rest of the test set (2 of 50 items)" in diagnosis.advice[-1]
    expected = expected_scores(task, [TRUTH[task][item] for item in judged], predicted)
    assert {name: one.value for name, one in found.scores.items()} == pytest.approx(expected)
    assert all(one.low <= one.value <= one.high > one.low for one in found.scores.values())


def draw_labels(task, rng, count):
    """Labels, and predictions of them that are often wrong."""
    if task == "number":
        given = rng.normal(0, 3, count)
        return given.tolist(), (given + rng.laplace(0, 1, count)).tolist()
    given = rng.random((count, 3)) < [0.5, 0.3, 0.2]
    said = given ^ (rng.random((count, 3)) < 0.1)
    return [[[*np.array(["a", "b", "c"])[row]] for row in table] for table in (given, said)]


@pytest.mark.parametrize("task", ["tags", "number"])
def test_the_intervals_hold_the_true_scores_and_narrow_with_more_items(task):
    rng = np.random.default_rng(0)
    truth = expected_scores(task, *draw_labels(task, rng, 20_000))
    trials = [TASKS[task].test_scores(*draw_labels(task, rng, 60)) for _ in range(100)]
    large = TASKS[task].test_scores(*draw_labels(task, rng, 1500))
    for *scores, narrow in zip(*trials, large, strict=True):
        assert sum(one.low <= truth[one.name] <= one.high for one in scores) >= 90
        assert np.mean([one.high - one.low for one in scores]) > 3 * (narrow.high - narrow.low)


@pytest.mark.parametrize("right", [0, 17, 20])
def test_the_interval_of_an_accuracy_is_the_exact_binomial_one(right):
    found = TASKS["class"].test_scores(["a"] * 20, ["a"] * right + ["b"] * (20 - right))[0]
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(right, 20).proportion_ci()))


@pytest.mark.parametrize("size", [1, 10])
def test_test_items_take_half_of_the_slots_until_they_have_labels(client, size):
    begin_tasks(client, ["class"])
    tested, shown = set(client.set_aside_items("class", count=10)), []
    while len(shown) < 30:
        ids = client.select_display("class", size).ids
        client.submit_labels("class", labels_of("class", ids))
        shown += ids
    assert [item in tested for item in shown] == [True, False] * 10 + [False] * 10


def test_test_items_fill_a_display_when_nothing_else_is_left(either):
    begin_tasks(either, ["class"], audit_share=0.3)
    either.submit_labels("class", labels_of("class", DATA.ids[:130]))
    either.set_aside_items("class", DATA.ids[132:])
    like = either.select_display("class", 2, like_ids=DATA.ids[-1:])
    assert set(like.ids) == set(DATA.ids[130:132])
    rest = either.select_display("class", 10).ids + either.select_display("class", 10).ids
    assert sorted(rest) == DATA.ids[132:]


def test_a_display_with_test_items_keeps_to_its_cost_and_gets_every_vote(client):
    begin_tasks(client, ["class"], labels_per_item=2, item_cost=2)
    tested = set(client.set_aside_items("class", count=10))
    first = client.select_display("class", max_cost=13, annotator="ann").ids
    assert (len(first), len(tested.intersection(first))) == (6, 3)
    client.submit_labels("class", labels_of("class", first), annotator="ann")
    assert set(client.select_display("class", 6, annotator="bob").ids) == set(first)


def test_a_label_for_an_item_that_was_set_aside_after_its_display_moves_no_weight(client):
    begin_tasks(client, ["class"])
    client.submit_labels("class", labels_of("class", TRAINED[::3]))

    def weights_move(is_test):
        ids = client.select_display("class", 20).ids
        if is_test:
            client.set_aside_items("class", ids)
        before = dict(client.get_campaign("class").weights)
        client.submit_labels("class", labels_of("class", ids))
        return dict(client.get_campaign("class").weights) != before

    assert weights_move(is_test=False)
    assert not weights_move(is_test=True)


def test_test_items_get_no_pseudo_label_until_they_are_released(client):
    begin_tasks(client, ["class"])
    client.submit_labels("class", labels_of("class", TRAINED))
    before = outputs(client, "class")
    client.set_aside_items("class", TESTED)
    assert set(client.pseudo_labels("class", 0)) == set(DATA.ids[2::3])
    assert outputs(client, "class") != before  # the classifier's own guesses leave them out too
    assert client.set_aside_items("class", DATA.ids, release=True) == TESTED
    assert set(client.pseudo_labels("class", 0)) == set(DATA.ids) - set(TRAINED)
    assert outputs(client, "class") == before


def test_a_repeated_draw_gives_the_same_items_and_a_new_one_adds_others(client):
    begin_tasks(client, ["class"])
    first = client.set_aside_items("class", count=60, request_id="once")
    assert client.set_aside_items("class", count=60, request_id="once") == first
    second = client.set_aside_items("class", count=60)
    assert len({*first, *second}) == 120
    assert set(client.test_items("class")) == {*first, *second}
    assert {DATA.truth[item] for item in first} == {"0", "1", "2"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"count": 151}, "only 150 items can be set aside"),
        ({"count": 100_001}, "over the limit of 100,000"),
        ({"count": 3, "release": True}, "cannot go with ids or release"),
        ({"ids": ["i0", "nobody"]}, "no item with id 'nobody'"),
        ({}, "give either ids or count"),
    ],
)
def test_a_bad_request_sets_nothing_aside(client, arguments, message):
    begin_tasks(client, ["class"])
    with pytest.raises(PickwiseError, match=message):
        client.set_aside_items("class", **arguments)
    assert client.test_items("class") == []
