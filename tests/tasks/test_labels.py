"""Tags, numbers and regions as labels: what is kept, what is refused, and several annotators."""

import numpy as np
import pytest

from pickwise_client import REJECT, WITHDRAW, PickwiseError, Strategy
from support.pools import begin
from support.targets import TASKS, targets


def start(client, task, **settings):
    begin(client, targets(task, items=60), task=task, **settings)


def vote(client, *labels, item="i0"):
    for annotator, label in enumerate(labels):
        client.submit_labels("c", {item: label}, annotator=f"person {annotator}")
    return next(found for found in client.labelled_items("c") if found.id == item)


@pytest.mark.parametrize(
    ("task", "given", "kept"),
    [
        ("tags", ("b", "a", "b"), ["a", "b"]),
        ("tags", np.array(['a, "b"', "[]", "é"]), ["[]", 'a, "b"', "é"]),
        ("tags", set(), []),
        ("number", 0, 0.0),
        ("number", np.float32(-2.5), -2.5),
        ("number", 1_700_000_000.123456, 1_700_000_000.123456),
        ("regions", {"car": np.int64(2), "bus": 0}, {"car": 2}),
        ("regions", {}, {}),
    ],
)
def test_a_label_comes_back_as_it_was_meant_and_its_item_is_done(client, task, given, kept):
    start(client, task)
    client.submit_labels("c", {"i0": given})
    assert client.labels("c") == {"i0": kept}
    assert "i0" not in client.select_display("c", 60).ids
    assert client.get_campaign("c").settings.task == task


@pytest.mark.parametrize(
    ("task", "label"),
    [
        ("class", ["a"]),
        ("class", 3),
        ("tags", "a"),
        ("tags", {"a": 1}),
        ("tags", ["a", "other"]),
        ("number", "3"),
        ("number", float("nan")),
        ("number", float("-inf")),
        ("regions", ["a"]),
        ("regions", {"a": -1}),
        ("regions", {"other": 1}),
    ],
)
def test_a_bad_label_is_refused_with_the_task_and_the_id_and_nothing_is_kept(client, task, label):
    good = {"class": "a", "tags": ["a"], "number": 1, "regions": {"a": 1}}[task]
    begin(client, targets("tags", items=9), task=task, classes=["a"] * (task != "number"))
    with pytest.raises(PickwiseError, match=task) as refusal:
        client.submit_labels("c", {"i0": good, "i7": label})
    assert "'i7'" in str(refusal.value) and refusal.value.code == "INVALID_ARGUMENT"
    assert not client.labels("c")


@pytest.mark.parametrize("label", [True, None, [1], {"a": 1.5}, [""]])
def test_what_is_no_label_at_all_is_refused_with_its_id(client, label):
    start(client, "tags")
    with pytest.raises(PickwiseError, match="'i3'"):
        client.submit_labels("c", {"i3": label})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": "boxes"}, "unknown task 'boxes'; known: .*regions"),
        ({"task": "number", "classes": ["a"]}, "has no classes"),
        ({"task": "tags", "strategy": "badge"}, "unknown strategy 'badge'.*tags"),
        ({"task": "tags", "strategy": Strategy([], "frozen", "bait")}, "does not support the task"),
    ],
)
def test_settings_that_do_not_suit_the_task_are_refused(client, settings, message):
    with pytest.raises(PickwiseError, match=message):
        begin(client, targets("tags", items=9), **settings)


def test_the_counts_by_class_follow_corrections_and_withdrawals(client):
    start(client, "regions")
    client.submit_labels("c", {"i0": {"car": 3}, "i1": {"car": 1, "bus": 1}, "i2": {"van": 1}})
    client.submit_labels("c", {"i1": {"car": 2}, "i2": WITHDRAW})
    assert client.get_campaign("c").class_counts == {"car": 2}


@pytest.mark.parametrize(
    ("task", "votes", "label", "disputed"),
    [
        ("tags", (["a", "b"], ["b", "c"], ["a", "c", "d"]), ["a", "b", "c"], False),
        ("tags", (["a"], [], []), [], False),
        ("tags", ([], []), [], False),
        ("tags", (["a", "b"], ["a", "c"]), ["a", "c"], True),
        ("tags", (["a"], REJECT, ["a"]), ["a"], False),
        ("regions", ({"a": 2}, {"a": 9, "b": 1}, {"a": 3}), {"a": 3}, False),
        ("number", (3.0, 3.5, 350), 3.25, False),
        ("number", (0.1, 0.1, 0.1), 0.1, False),
        ("number", (2, 4), 3.0, True),
        ("number", (REJECT, 7), 7.0, True),
    ],
)
def test_votes_are_settled_class_by_class_or_by_a_robust_mean(client, task, votes, label, disputed):
    start(client, task)
    assert vote(client, *votes).disputed == disputed
    assert client.labels("c") == {"i0": label}


@pytest.mark.parametrize("task", TASKS)
def test_a_majority_rejects_an_item_beside_one_whose_votes_are_blended(client, task):
    start(client, task)
    first, second = {"tags": (["a"], ["b"]), "number": (1, 2), "regions": ({"a": 1}, {"a": 3})}[
        task
    ]
    assert vote(client, REJECT, REJECT, first).rejected
    vote(client, first, second, item="i1")
    assert client.labels("c") == {"i1": {"tags": ["b"], "number": 1.5, "regions": {"a": 2}}[task]}


@pytest.mark.parametrize("task", TASKS)
def test_a_careless_annotator_is_rated_lowest_and_outvoted(client, task):
    data, other = targets(task, items=60), targets(task, items=60, seed=1)
    start(client, task, labels_per_item=3)
    for name, truth in (("first", data), ("second", data), ("careless", other)):
        client.submit_labels("c", truth.truth, annotator=name)
    rated = {one.name: one.reliability for one in client.review_labels("c").annotators}
    assert rated["careless"] < 0.6 < 0.85 < min(rated["first"], rated["second"])
    assert client.labels("c") == data.truth


@pytest.mark.parametrize("task", TASKS)
def test_an_annotator_who_rejects_sound_items_is_rated_low(client, task):
    data = targets(task, items=60)
    start(client, task)
    for name in ("first", "second"):
        client.submit_labels("c", data.truth, annotator=name)
    client.submit_labels("c", data.truth | dict.fromkeys(data.ids[6:], REJECT), annotator="hasty")
    rated = {one.name: one.reliability for one in client.review_labels("c").annotators}
    assert rated["hasty"] <= 0.1 and rated["first"] > 0.9
