from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from pickwise.tasks.classes.task import ClassTask
from pickwise_client import REJECT, SKIP, UNAVAILABLE, PickwiseError
from support.pools import blobs
from support.scenes import Scene, square
from support.task_campaigns import DATA, EVERY_TASK, TRUTH, begin_tasks

DISPUTED = DATA.ids[:80]
OTHER = {
    "class": lambda label: str((int(label) + 1) % 3),
    "tags": lambda tags: sorted({*tags} ^ {"rare"}),
    "number": lambda value: value + 40,
    "regions": lambda counts: {name: count + 2 for name, count in counts.items()} or {"rare": 1},
}


def dispute(client, task="class", **settings):
    begin_tasks(client, [task], labels_per_item=2, **settings)
    others = {item: OTHER[task](TRUTH[task][item]) for item in DISPUTED}
    client.submit_labels(task, TRUTH[task] | others, annotator="a")
    client.submit_labels(task, TRUTH[task], annotator="b")
    return others


def review(client, name="class", size=100, annotator="lead", **options):
    return client.select_display(name, size, annotator=annotator, review=True, **options)


@pytest.mark.parametrize("task", EVERY_TASK)
def test_the_lead_is_offered_every_disputed_item_until_it_is_settled(client, task):
    others = dispute(client, task)
    display = review(client, task, 80)
    assert sorted(display.ids) == sorted(DISPUTED)
    for item, found in display.reviews.items():
        assert found.votes == {"a": others[item], "b": TRUTH[task][item]}
    finals = {item: TRUTH[task][item] for item in display.ids}
    client.submit_labels(task, finals, annotator="lead", final=True)
    assert client.labels(task) == TRUTH[task]
    assert not finals.keys() & review(client, task, annotator="other").ids


def test_numbers_are_disputed_by_a_gap_that_is_unusual_for_their_annotators(client):
    begin_tasks(client, ["number"], labels_per_item=2)
    truth = TRUTH["number"]
    close = {item: value + 0.01 * (n % 3) for n, (item, value) in enumerate(truth.items())}
    client.submit_labels("number", truth, annotator="a")
    client.submit_labels("number", close | {"i7": truth["i7"] + 2}, annotator="b")
    found = review(client, "number").reviews
    assert [item for item in found if found[item].dissent] == ["i7"]


def test_level_votes_come_before_outvoted_ones_and_those_before_mere_doubts(client):
    scene = Scene(client, blobs([40] * 2))
    name, truth = scene.campaign(), scene.data.truth
    wrong = {item: str(1 - int(truth[item])) for item in ("i1", "i2", "i3")}
    client.submit_labels(name, truth | wrong, annotator="a")
    client.submit_labels(name, {"i2": truth["i2"], "i3": truth["i3"]}, annotator="b")
    client.submit_labels(name, {"i2": truth["i2"]}, annotator="c")
    display = review(client, name)
    assert (display.ids, display.short_reason) == (["i3", "i2", "i1"], "pool_exhausted")
    doubted = display.reviews["i1"]
    assert (doubted.label, doubted.suggested, doubted.dissent) == (wrong["i1"], truth["i1"], 0)


def test_a_confirmed_label_is_no_longer_doubted(client):
    scene = Scene(client, blobs([40] * 2))
    odd = {item: str(1 - int(scene.data.truth[item])) for item in ("i1", "i2")}
    name = scene.campaign(labels=scene.data.truth | odd)
    (worst,) = client.review_labels(name, 1).suspects
    client.submit_labels(name, {worst.id: worst.label}, final=True)
    others = list(odd.keys() - {worst.id})
    assert [one.id for one in client.review_labels(name, 1).suspects] == others
    assert review(client, name).ids == others


def test_each_review_of_a_large_campaign_follows_the_latest_answers(client):
    scene = Scene(client, blobs([200] * 2))
    truth = scene.data.truth
    wrong = {item: str(1 - int(truth[item])) for item in ("i1", "i2", "i3", "i4")}
    name = scene.campaign(labels=truth | {item: wrong[item] for item in ("i1", "i2", "i3")})
    (first,) = review(client, name, 1).ids
    corrected, left = sorted({"i1", "i2", "i3"} - {first})
    client.submit_labels(name, {corrected: truth[corrected], "i4": wrong["i4"]})
    assert {review(client, name, 1).ids[0] for _ in range(2)} == {left, "i4"}


def test_asking_again_for_a_review_searches_again_only_after_a_change(client, monkeypatch):
    scene = Scene(client, blobs([20] * 2))
    name = scene.campaign(labels=scene.data.truth | {"i1": "1"})
    search = Mock(wraps=ClassTask.suspects)
    monkeypatch.setattr(ClassTask, "suspects", search)
    assert [review(client, name).ids for _ in range(3)] == [["i1"], [], []]
    assert search.call_count == 1
    client.submit_labels(name, {"i2": "1"})
    assert review(client, name).ids == ["i2"]


def test_no_two_reviewers_hold_the_same_item_until_a_lease_ends(client, clock):
    dispute(client)
    with ThreadPoolExecutor(4) as threads:
        displays = list(threads.map(lambda who: review(client, size=20, annotator=who), "wxyz"))
    assert sorted(item for one in displays for item in one.ids) == sorted(DISPUTED)
    late = review(client, within=DISPUTED)
    assert (late.ids, late.short_reason) == ([], "items_leased")
    client.release_lease("class", displays[0])
    assert sorted(review(client, within=DISPUTED).ids) == sorted(displays[0].ids)
    clock.now += 3601
    assert len(review(client, within=DISPUTED).ids) == 80


def test_a_repeated_request_gets_the_same_review(client):
    dispute(client)
    assert review(client, size=5, request_id="r") == review(client, size=5, request_id="r")


def test_a_skipped_item_goes_to_another_reviewer_and_a_gone_one_to_nobody(client):
    name = Scene(client, square(10)).campaign()
    ids = ["i0", "i1", "i2"]
    client.submit_labels(name, dict.fromkeys(ids, "cat"), annotator="lead")
    client.submit_labels(name, dict.fromkeys(ids, REJECT), annotator="b")
    assert review(client, name).reviews["i0"].votes == {"lead": "cat", "b": REJECT}
    answers = {"i0": SKIP, "i1": UNAVAILABLE, "i2": SKIP}
    client.submit_labels(name, answers, annotator="lead", final=True)
    client.remove_items(client.get_campaign(name).pool, ["i2"])
    assert review(client, name).ids == []
    assert review(client, name, annotator="boss").ids == ["i0"]


def test_a_review_leaves_the_weights_the_budgets_and_the_audit_alone(client):
    scene = Scene(client, blobs([60] * 3))
    name = scene.campaign(budget=40, cost_budget=100, display_cost=5, audit_share=0.25)
    ids = client.select_display(name, 12).ids
    client.submit_labels(name, scene.data.labels_of(ids), annotator="a")
    client.submit_labels(name, dict.fromkeys(ids[:7], "other"), annotator="b")
    before = client.get_campaign(name)
    settling = review(client, name)
    client.submit_labels(name, scene.data.labels_of(settling.ids[:3]), annotator="lead", final=True)
    after = client.get_campaign(name)
    assert (after.weights, after.spent, after.leased) == (before.weights, before.spent, 0)
    rest = client.select_display(name, 50)
    assert (len(rest.ids), len(rest.audit_ids)) == (40 - 12 - 7, 5)
    assert len(review(client, name, annotator="boss").ids) == 0 < len(settling.ids[3:])


@pytest.mark.parametrize("more", [{"wanted_class": "0"}, {"like_ids": ["i0"]}, {"max_cost": 3}])
def test_a_review_is_not_mixed_with_another_kind_of_request(client, more):
    begin_tasks(client, ["class"])
    with pytest.raises(PickwiseError, match="a review display takes a size"):
        review(client, **more)


def test_displays_are_listed_with_what_their_leases_still_hold(client, clock):
    name, start = Scene(client, square(30)).campaign(), clock.now
    done, begun = (client.select_display(name, 3, annotator=who) for who in "ab")
    client.select_display(name, 2, annotator="c", lease_seconds=5)
    client.submit_labels(name, dict.fromkeys(done.ids, "x"), annotator="a")
    client.submit_labels(name, {begun.ids[0]: "x", done.ids[0]: "y"}, annotator="b")
    clock.now += 10
    review(client, name)
    listed = list(client.list_displays(name, page_size=3))
    assert [(one.number, one.annotator, one.size, one.review, one.open_ids) for one in listed] == [
        (1, "a", 3, False, []),
        (2, "b", 3, False, begun.ids[1:]),
        (3, "c", 2, False, []),
        (4, "lead", 1, True, done.ids[:1]),
    ]
    assert [one.time.timestamp() - start for one in listed] == [0, 0, 0, 10]
    assert [one.expires_at for one in listed[:3]] == [None, begun.expires_at, None]
    assert list(client.list_displays(name, open=True, page_size=1)) == listed[1::2]
