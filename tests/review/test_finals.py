import numpy as np
import pytest

from pickwise_client import REJECT, SKIP, WITHDRAW, PickwiseError
from support.pools import blobs
from support.scenes import Scene, square
from support.task_campaigns import EVERY_TASK, begin_tasks

# What two annotators say, and what the lead says.
LABELS = {
    "class": ("cat", "dog"),
    "tags": (["cat", "pet"], []),
    "number": (1.0, 7.5),
    "regions": ({"car": 2}, {"car": 5}),
}


def item(client, name, **options):
    return next(client.labelled_items(name, **options))


def said(votes):
    return [(vote.annotator, vote.answer.label.class_name, vote.final) for vote in votes]


@pytest.fixture
def name(client):
    """A campaign in which two annotators have called i0 a cat."""
    name = Scene(client, square(10)).campaign(labels_per_item=2)
    for annotator in "ab":
        client.submit_labels(name, {"i0": "cat"}, annotator=annotator)
    return name


@pytest.mark.parametrize("task", EVERY_TASK)
def test_a_final_answer_outranks_earlier_and_later_votes(client, task):
    begin_tasks(client, [task])
    voted, settled = LABELS[task]
    for annotator in "ab":
        votes = {"i0": voted, "i1": voted, "i2": REJECT}
        client.submit_labels(task, votes, annotator=annotator)
    client.submit_labels(task, {"i3": voted}, annotator="a")
    finals = {"i0": settled, "i1": REJECT, "i2": settled, "i3": settled, "i4": settled}
    client.submit_labels(task, finals, annotator="lead", final=True)
    client.submit_labels(task, {"i0": voted, "i1": voted}, annotator="c")
    assert client.labels(task) == dict.fromkeys(["i0", "i2", "i3", "i4"], settled)
    listed = list(client.labelled_items(task))
    assert {(one.final, one.disputed, one.agreement) for one in listed} == {(True, False, 1)}
    assert [one.id for one in listed if one.rejected] == ["i1"]


def test_the_latest_final_stands_and_a_withdrawal_uncovers_what_was_there(client, name):
    for reviewer, answer, standing in [
        ("lead", "dog", "dog"),
        ("boss", "fox", "fox"),
        ("lead", "dog", "dog"),
        ("lead", WITHDRAW, "fox"),
        ("boss", WITHDRAW, "cat"),
    ]:
        client.submit_labels(name, {"i0": answer}, annotator=reviewer, final=True)
        assert client.labels(name) == {"i0": standing}
    assert not item(client, name).final


@pytest.mark.parametrize("answer", ["cat", WITHDRAW, SKIP, REJECT])
def test_an_ordinary_answer_in_the_reviewers_name_leaves_their_final_alone(client, name, answer):
    client.submit_labels(name, {"i0": "dog"}, annotator="lead", final=True)
    client.submit_labels(name, {"i0": answer}, annotator="lead")
    assert client.labels(name) == {"i0": "dog"}


def test_a_settled_item_is_not_offered_for_more_votes(client):
    name = Scene(client, square(3)).campaign(labels_per_item=3)
    client.submit_labels(name, {"i0": "cat"}, annotator="lead", final=True)
    assert sorted(client.select_display(name, 3, annotator="a").ids) == ["i1", "i2"]


def test_settling_an_item_is_free_but_a_first_label_is_not(client):
    name = Scene(client, square(20)).campaign(budget=6)
    client.submit_labels(name, {"i0": "cat", "i1": "cat"}, annotator="a")
    finals = dict.fromkeys(["i0", "i1", "i2"], "dog")
    for reviewer in ("lead", "boss"):
        client.submit_labels(name, finals, annotator=reviewer, final=True)
    assert client.get_campaign(name).spent == 3
    assert len(client.select_display(name, 10).ids) == 3


@pytest.mark.parametrize("task", ["class", "tags"])
def test_finals_show_which_of_two_annotators_is_right(client, task):
    scene = Scene(client, blobs([50] * 2))
    name, rng = scene.campaign(labels_per_item=2, task=task), np.random.default_rng(0)
    form = (lambda label: label) if task == "class" else (lambda label: [label])
    truth = {item: form(label) for item, label in scene.data.truth.items()}
    wrong = rng.permutation(scene.data.ids)[:30].tolist()
    slips = {item: form(str(1 - int(scene.data.truth[item]))) for item in wrong}
    client.submit_labels(name, truth, annotator="careful")
    client.submit_labels(name, truth | slips, annotator="hasty")
    client.submit_labels(name, {i: truth[i] for i in wrong[:20]}, annotator="lead", final=True)
    rated = {one.name: one.reliability for one in client.review_labels(name).annotators}
    assert rated.keys() == {"careful", "hasty"}
    assert rated["careful"] > 0.95 and rated["hasty"] < 0.75
    assert client.labels(name) == truth
    assert sorted(client.select_display(name, 100, review=True).ids) == sorted(wrong[20:])


def test_overruling_lone_votes_does_not_mark_their_annotator_down(client):
    name = Scene(client, square(10)).campaign()
    client.submit_labels(name, {f"i{n}": "cat" for n in range(10)}, annotator="a")
    client.submit_labels(name, {"i0": "dog"}, annotator="lead", final=True)
    (rated,) = client.review_labels(name).annotators
    assert (rated.name, rated.labels, rated.reliability) == ("a", 10, None)


def test_votes_carry_their_time_and_corrected_ones_stay_in_the_history(client, name, clock):
    start = clock.now
    for label in ("dog", "fox", "fox"):
        clock.now += 60
        client.submit_labels(name, {"i0": label}, annotator="a")
    assert [vote.time.seconds - start for vote in item(client, name).votes] == [120, 0]
    past = item(client, name, history=True).votes
    assert said(past) == [("a", "cat", False), ("a", "dog", False)]
    assert [vote.time.seconds - start for vote in past] == [0, 60]
    with pytest.raises(PickwiseError, match="withdrawn or history"):
        item(client, name, history=True, withdrawn=True)


def test_the_listing_marks_the_audit_items(client):
    scene = Scene(client, square(100))
    name = scene.campaign(audit_share=0.3)
    display = client.select_display(name, 10)
    client.submit_labels(name, scene.data.labels_of(display.ids))
    marked = {one.id for one in client.labelled_items(name, page_size=3) if one.audit}
    assert len(marked) == 3 and marked == set(display.audit_ids)
