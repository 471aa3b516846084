"""Renaming, merging and splitting classes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pickwise import limits
from pickwise.displays import triage
from pickwise_client import Strategy, TermChoice
from pickwise_client.values import label_value
from support.operations import gate, refused
from support.pools import begin, blobs, label_rounds
from support.races import meanwhile
from support.service import running

DATA = blobs((20, 20, 20), spread=0.1)
ZEROS, ONES, TWOS = DATA.ids[:20], DATA.ids[20:40], DATA.ids[40:]


def history(client):
    items = client.labelled_items("c", history=True)
    return {item.id: [label_value(vote.answer.label) for vote in item.votes] for item in items}


def by_term(name, **parameters):
    return Strategy([TermChoice(name, 1, parameters)], "frozen", "top", diversity=0)


def scores(client, name):
    """What the campaign's one term makes of each item."""
    display = client.select_display(name, len(DATA.ids))
    client.release_lease(name, display)
    assert not display.failed
    (contributions,) = display.contributions.values()
    return dict(zip(display.ids, contributions.tolist(), strict=True))


@pytest.mark.parametrize(
    ("task", "first", "second", "past", "present"),
    [
        ("class", "a", "b", "x", "x"),
        ("tags", ["a", "c"], ["a", "b"], ["c", "x"], ["x"]),
        ("regions", {"b": 1, "c": 4}, {"a": 2, "b": 3}, {"c": 4, "x": 1}, {"x": 5}),
    ],
)
def test_a_merge_reaches_labels_history_and_the_list(client, task, first, second, past, present):
    begin(client, DATA, task=task, classes=["a", "c", "b"])
    client.submit_labels("c", {"i0": first})
    client.submit_labels("c", {"i0": second})
    changed = client.map_classes("c", {"a": "x", "b": "x"})
    assert (client.labels("c"), history(client)) == ({"i0": present}, {"i0": [past]})
    assert (changed.settings.classes, changed.class_counts) == (["x", "c"], {"x": 1})


def test_two_names_are_swapped_once_however_often_the_request_comes(client, clock):
    begin(client, DATA)
    client.submit_labels("c", {"i0": "0", "i20": "1"})
    for _ in range(2):
        (change,) = client.map_classes("c", {"0": "1", "1": "0"}, request_id="r").class_changes
    assert client.labels("c") == {"i0": "1", "i20": "0"}
    assert (change.names, change.time.seconds) == ({"0": "1", "1": "0"}, clock.now)


def test_a_merge_ends_the_disputes_between_its_classes(client):
    begin(client, DATA, labels_per_item=2)
    client.submit_labels("c", {"i0": "refund"}, annotator="a")
    client.submit_labels("c", {"i0": "refunds"}, annotator="b")
    assert next(client.labelled_items("c")).disputed
    client.map_classes("c", {"refunds": "refund"})
    (item,) = client.labelled_items("c")
    assert (item.disputed, item.agreement) == (False, 1)


def test_models_that_were_fitted_before_a_merge_are_not_used_after_it(client):
    begin(client, DATA)
    label_rounds(client, DATA, 3, size=6)
    assert client.predict("c", DATA.ids).labels == list(DATA.truth.values())
    client.map_classes("c", {"0": "z", "1": "2"})
    assert client.predict("c", DATA.ids).labels == ["z"] * 20 + ["2"] * 40
    assert set(client.select_display("c", 3, wanted_class="z").ids) <= set(ZEROS)


def test_class_vectors_and_the_wanted_term_follow_their_class(client):
    vectors = {name: DATA.vectors[20 * int(name)] for name in "012"}
    begin(client, DATA, strategy=by_term("wanted", label="2"), class_vectors=vectors)
    changed = client.map_classes("c", {"0": "1", "2": "two"})
    assert changed.class_vector_counts == {"1": 2, "two": 1}
    assert set(client.select_display("c", 5).ids) <= set(TWOS)


@pytest.mark.parametrize(
    ("task", "term", "joined"),
    [("class", "entropy", np.add), ("tags", "tag-doubt", lambda a, b: a + b - a * b)],
)
def test_the_platforms_probabilities_are_merged_as_the_task_requires(client, task, term, joined):
    a, b, c = np.random.default_rng(0).dirichlet([1, 1, 1], len(DATA.ids)).T
    begin(client, DATA, task=task, strategy=by_term(term))
    client.create_campaign("merged", "c", by_term(term), task=task)
    old, new = np.column_stack([a, b, c]), np.column_stack([joined(a, b), c])
    client.submit_predictions("merged", DATA.ids, classes=["b", "c"], probabilities=new)
    client.submit_predictions("c", DATA.ids, classes=list("abc"), probabilities=old)
    expected = pytest.approx(scores(client, "merged"), abs=1e-4)
    assert scores(client, "c") != expected
    client.map_classes("c", {"a": "b"})
    assert scores(client, "c") == expected
    client.submit_predictions("c", DATA.ids[:30], classes=list("abc"), probabilities=old[:30])
    assert scores(client, "c") == expected


def test_the_platforms_regions_take_the_new_name(client):
    begin(client, DATA, task="regions", classes=["car", "auto", "bus"])
    found = {item: [("bus", 0.9)] for item in DATA.ids}
    client.submit_regions("c", found | {"i1": [("auto", 0.9)], "i2": [("car", 0.9)]})
    client.map_classes("c", {"auto": "car"})
    client.submit_regions("c", {"i3": [("auto", 0.9)]})
    assert set(client.select_display("c", 3, wanted_class="car").ids) == {"i1", "i2", "i3"}


@pytest.mark.parametrize("classes", [(), ("a", "other")])
def test_a_late_label_gets_the_present_name_even_after_a_restart(tmp_path, classes):
    with running(tmp_path) as service:
        begin(service.client, DATA, classes=classes)
        service.client.submit_labels("c", {"i0": "a"})
        service.client.map_classes("c", {"a": "b"})
        service.client.map_classes("c", {"b": "c"})
    with running(tmp_path) as service:
        service.client.submit_labels("c", {"i1": "a", "i2": "b"})
        assert service.client.labels("c") == dict.fromkeys(["i0", "i1", "i2"], "c")


def test_an_old_name_is_a_class_again_once_it_is_added(client):
    begin(client, DATA, classes=["a", "b"])
    client.map_classes("c", {"a": "b"})
    client.update_campaign("c", add_classes=["a"])
    client.submit_labels("c", {"i0": "a"})
    assert client.labels("c") == {"i0": "a"}


def test_a_display_that_is_under_way_brings_no_old_name_back(tmp_path):
    held = gate()
    with running(tmp_path, plugins=[held]) as service, ThreadPoolExecutor() as threads:
        client = service.client
        begin(client, DATA, strategy=Strategy(["margin", "gate"]))
        client.submit_labels("c", DATA.labels_of(DATA.ids[::10]))
        selecting = threads.submit(client.select_display, "c", 6)
        assert held.entered.wait(60)
        client.map_classes("c", {"0": "a", "1": "b", "2": "c"})
        held.opened.set()
        client.submit_labels("c", DATA.labels_of(selecting.result().ids))
        assert sorted(service.engine.campaign("c").history().classes) == ["a", "b", "c"]


def test_a_triage_that_is_under_way_expects_labels_under_the_new_names(client, monkeypatch):
    begin(client, DATA)
    client.submit_labels("c", DATA.labels_of(DATA.ids[::5]))
    names = {"0": "1", "1": "2", "2": "0"}
    meanwhile(monkeypatch, triage, "assess", lambda _: client.map_classes("c", names))
    ids = [f"new-{item}" for item in ZEROS[:6]]
    client.triage("c", ids, DATA.vectors[:6] + 0.01, threshold=0)
    client.submit_labels("c", dict.fromkeys(ids, "1"))
    assert client.diagnose("c").agreement == 1


@pytest.mark.parametrize("classes", [(), ("a", "pet")])
def test_an_old_name_that_is_mapped_to_itself_is_a_class_again(client, classes):
    begin(client, DATA, classes=classes)
    client.submit_labels("c", {"i0": "a", "i1": "pet"})
    client.map_classes("c", {"a": "b"})
    client.split_class("c", "pet", ["cat", "dog"])
    assert client.submit_labels("c", {"i2": "a", "i3": "b"}).renamed == {"a": "b"}
    client.map_classes("c", {"a": "a", "pet": "pet"})
    assert not client.submit_labels("c", {"i4": "a", "i5": "pet"}).renamed
    assert client.labels("c") == {"i0": "b", "i2": "b", "i3": "b", "i4": "a", "i5": "pet"}


def test_a_late_label_follows_its_class_through_a_swap_and_a_name_that_is_used_again(client):
    begin(client, DATA, classes=["a", "b", "z"])
    for names in ({"z": "a"}, {"a": "b", "b": "a"}, {"a": "c"}, {"b": "d", "c": "b"}):
        client.map_classes("c", names)
    client.submit_labels("c", {"i0": "z", "i1": "a", "i2": "b", "i3": "c"})
    assert client.labels("c") == {"i0": "d", "i1": "b", "i2": "b", "i3": "b"}


def test_changes_past_the_limit_are_refused(client, monkeypatch):
    monkeypatch.setattr(limits, "CHANGED_NAMES", limits.CHANGED_NAMES._replace(most=3))
    begin(client, DATA, classes=["a", "b"])
    client.map_classes("c", {"a": "c", "b": "d"})
    with refused("RESOURCE_EXHAUSTED", "limit of 3 names"):
        client.split_class("c", "c", ["x", "y"])
    client.map_classes("c", {"c": "e"})
    with refused("RESOURCE_EXHAUSTED", "limit of 3 names"):
        client.map_classes("c", {"d": "e"})


def test_a_wanted_class_may_have_its_old_name_unless_it_was_split(client):
    begin(client, DATA)
    client.submit_labels("c", DATA.labels_of(DATA.ids[::10]))
    client.map_classes("c", {"2": "two"})
    client.split_class("c", "1", ["x", "y"])
    assert set(client.select_display("c", 3, wanted_class="2").ids) <= set(TWOS)
    with refused("INVALID_ARGUMENT", "'1' has been split"):
        client.select_display("c", 3, wanted_class="1")


def test_a_mapping_with_a_fault_changes_nothing(client):
    begin(client, DATA)
    client.create_campaign("numbers", "c", task="number")
    client.submit_labels("c", {"i0": "a", "i1": "b"})
    client.map_classes("c", {"b": "c"})
    for names, reason in [
        ({"a": "x", "typo": "x"}, "no class 'typo'; it has these: 'a', 'c'"),
        ({"a": "x", "b": "c"}, "'b' is now 'c' already"),
        ({"a": ""}, "new name must not be empty"),
        ({"a": "x" * 1025}, "over the limit"),
        ({}, "names is empty"),
    ]:
        with refused("INVALID_ARGUMENT", reason):
            client.map_classes("c", names)
    with refused("INVALID_ARGUMENT", "'number' has no classes"):
        client.map_classes("numbers", {"1.0": "2.0"})
    with refused("INVALID_ARGUMENT", "two or more different ones"):
        client.split_class("c", "a", ["x", "x"])
    assert client.labels("c") == {"i0": "a", "i1": "c"}


@pytest.mark.parametrize(
    ("task", "old", "new", "other"),
    [
        ("class", "pet", "cat", "car"),
        ("tags", ["car", "pet"], ["car", "cat"], ["car"]),
        ("regions", {"pet": 2}, {"cat": 1, "dog": 1}, {"car": 1}),
    ],
)
def test_the_items_of_a_split_class_come_first_and_keep_their_history(
    client, task, old, new, other
):
    begin(client, DATA, task=task, classes=["pet", "car"])
    client.submit_labels("c", dict.fromkeys(ZEROS[:4], old) | {"i20": other})
    for _ in range(2):
        assert client.split_class("c", "pet", ["cat", "dog"], request_id="r") == 4
    campaign = client.get_campaign("c")
    assert (campaign.settings.classes, campaign.requeued) == (["cat", "dog", "car"], 4)
    assert client.labels("c") == {"i20": other}
    display = client.select_display("c", 4)
    assert set(display.ids) == set(ZEROS[:4])
    client.submit_labels("c", dict.fromkeys(display.ids, new))
    assert history(client) == {item: [old] for item in ZEROS[:4]}
    assert client.get_campaign("c").requeued == 0


def test_a_part_of_a_split_class_can_be_renamed_before_it_has_a_label(client):
    begin(client, DATA)
    client.submit_labels("c", {"i0": "pet"})
    client.split_class("c", "pet", ["cta", "dog"])
    client.map_classes("c", {"cta": "cat"})
    client.submit_labels("c", {"i0": "cta"})
    assert client.labels("c") == {"i0": "cat"}


def test_a_split_goes_by_the_label_that_stands(client):
    begin(client, DATA)
    client.submit_labels("c", {"i0": "pet", "i1": "car"}, annotator="a")
    client.submit_labels("c", {"i0": "car", "i1": "pet"}, annotator="lead", final=True)
    assert client.split_class("c", "pet", ["cat", "dog"]) == 1
    assert client.labels("c") == {"i0": "car"}
    assert client.get_campaign("c").class_counts == {"car": 1}


def test_a_late_label_of_a_split_class_is_kept_but_replaces_none(client):
    begin(client, DATA, classes=["pets", "car"])
    client.map_classes("c", {"pets": "pet"})
    client.split_class("c", "pet", ["cat", "dog"])
    client.submit_labels("c", {"i0": "cat"})
    client.submit_labels("c", {"i0": "pet", "i1": "pets", "i2": "car"})
    assert client.labels("c") == {"i0": "cat", "i2": "car"}
    assert history(client) == {"i0": ["pet"], "i1": ["pets"]}
    assert client.select_display("c", 1).ids == ["i1"]


def test_a_class_that_is_one_of_its_own_parts_goes_on(client):
    begin(client, DATA, class_vectors={"pet": DATA.vectors[0]})
    client.submit_labels("c", {"i0": "pet"})
    assert client.split_class("c", "pet", ["pet", "fish"]) == 1
    client.submit_labels("c", {"i0": "pet"})
    assert client.labels("c") == {"i0": "pet"}
    assert client.get_campaign("c").class_vector_counts == {"pet": 1}


def test_the_platforms_certainty_of_a_split_class_becomes_doubt(client):
    begin(client, DATA, strategy="uncertainty")
    chances = np.tile([0.0, 0.1, 0.9], (len(DATA.ids), 1))
    chances[7] = 1, 0, 0
    client.submit_predictions("c", DATA.ids, classes=["pet", "bus", "car"], probabilities=chances)
    client.split_class("c", "pet", ["cat", "dog"])
    assert client.select_display("c", 1).ids == ["i7"]
