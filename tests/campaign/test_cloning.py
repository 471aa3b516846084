"""Copying a campaign, to its own pool or to another."""

import numpy as np
import pytest

from pickwise.store.redis import RedisStore
from pickwise_client import REJECT, SKIP
from support.operations import refused
from support.pools import begin, blobs, label_rounds
from support.service import running
from support.task_campaigns import DATA as TASK_DATA
from support.task_campaigns import EVERY_TASK, begin_tasks, label_display

DATA = blobs((30, 30, 30), spread=0.8)


def add_pool(client, name, ids, vectors, **options):
    """With the items in another order."""
    order = np.random.default_rng(0).permutation(len(ids))
    client.create_pool(name, dim=vectors.shape[1], **options)
    client.add_items(name, [ids[at] for at in order], vectors[order])


def answers(client, name, **options):
    return {item.id: item for item in client.labelled_items(name, **options)}


def test_a_clone_has_every_answer_and_setting_even_after_a_restart(tmp_path):
    with running(tmp_path) as service:
        client = service.client
        begin(client, DATA, seed=7, budget=80, audit_share=0.2, pinned_weights={"balance": 2})
        tested = client.set_aside_items("c", count=3)
        label_rounds(client, DATA, 3)
        client.submit_labels("c", {"i0": "1", "i1": REJECT, "i2": SKIP, "i3": "x"}, annotator="a")
        client.submit_labels("c", {"i0": "2"}, annotator="a")
        client.submit_labels("c", {"i0": "0"}, annotator="lead", final=True)
        client.split_class("c", "x", ["y", "z"])
        add_pool(client, "new", DATA.ids, DATA.vectors[:, :5])
        assert not client.clone_campaign("c", "copy", pool="new").missing_ids
    with running(tmp_path) as service:
        client = service.client
        source, copy = client.get_campaign("c"), client.get_campaign("copy")
        source.name, source.pool = "copy", "new"
        assert copy == source
        assert answers(client, "copy") == answers(client, "c")
        assert answers(client, "copy", history=True) == answers(client, "c", history=True)
        assert set(client.test_items("copy")) == set(tested)
        client.delete_campaign("c")
        client.delete_pool("c")
        assert not label_rounds(client, DATA, 1, name="copy")[0].failed


@pytest.mark.parametrize("task", EVERY_TASK)
def test_the_same_vectors_in_another_order_give_the_same_diagnosis(client, task):
    begin_tasks(client, [task], audit_share=0.5)
    for _ in range(2):
        label_display(client, task, 35)
    add_pool(client, "new", TASK_DATA.ids, TASK_DATA.vectors, geometry="features")
    client.clone_campaign(task, "copy", pool="new")
    before, after = client.diagnose(task), client.diagnose("copy")
    assert (after.advice, after.agreement) == (before.advice, before.agreement)
    if task == "class":
        assert (after.accuracy.audit_labels, after.accuracy.biased) == (35, False)
        assert after.accuracy.estimate == pytest.approx(before.accuracy.estimate)
    elif task == "number":
        expected = before.number_scores.r_squared
        assert after.number_scores.r_squared == pytest.approx(expected, abs=1e-3)
    else:
        assert after.tag_scores.micro_f1 == pytest.approx(before.tag_scores.micro_f1)


def test_ids_that_the_pool_lacks_are_reported_even_to_a_repeated_request(client):
    begin(client, DATA)
    client.set_aside_items("c", ["i2"])
    client.submit_labels("c", {"i0": "gone", "i1": SKIP, "i50": "1"})
    add_pool(client, "new", DATA.ids[10:], DATA.vectors[10:])
    for _ in range(2):
        clone = client.clone_campaign("c", "copy", pool="new", request_id="r")
        assert (clone.missing_ids, clone.missing) == (["i0", "i1", "i2"], 3)
    assert client.labels("copy") == {"i50": "1"}
    assert (clone.campaign.class_counts, clone.campaign.test_items) == ({"1": 1}, 0)


def test_a_clone_on_the_same_pool_goes_its_own_way(client):
    begin(client, DATA)
    client.submit_labels("c", {"i0": "0"})
    client.select_display("c", 4)
    client.submit_scores("c", ["i5"], [1.0])
    clone = client.clone_campaign("c", "copy")
    assert (clone.campaign.pool, clone.campaign.leased) == ("c", 0)
    predictions, leases = clone.left_behind
    assert "scores are not copied" in predictions
    assert "items out (4)" in leases
    client.map_classes("copy", {"0": "zero"})
    client.submit_labels("c", {"i1": "0"})
    assert (client.labels("c"), client.labels("copy")) == ({"i0": "0", "i1": "0"}, {"i0": "zero"})


@pytest.mark.parametrize(
    ("vectors", "model", "is_kept"),
    [
        (DATA.vectors, None, True),
        (DATA.vectors + 0.1, "old", True),
        (DATA.vectors[:, ::-1], "other", False),
        (DATA.vectors[:, :4], None, False),
    ],
)
def test_class_vectors_follow_only_into_the_same_space(client, vectors, model, is_kept):
    add_pool(client, "old", DATA.ids, DATA.vectors, model="old")
    add_pool(client, "new", DATA.ids, vectors, model=model)
    client.create_campaign("c", "old", class_vectors={"0": DATA.vectors[0]})
    clone = client.clone_campaign("c", "copy", pool="new")
    assert clone.campaign.class_vector_counts == ({"0": 1} if is_kept else {})
    assert ("class vectors are not copied" in " ".join(clone.left_behind)) != is_kept


def test_a_name_that_is_taken_or_unknown_is_refused(client):
    begin(client, DATA)
    with refused("ALREADY_EXISTS", "already a campaign named 'c'"):
        client.clone_campaign("c", "c")
    with refused("NOT_FOUND", "no pool named 'absent'"):
        client.clone_campaign("c", "copy", pool="absent")
    with refused("INVALID_ARGUMENT", "name must not be empty"):
        client.clone_campaign("c", "")
    assert [campaign.name for campaign in client.list_campaigns()] == ["c"]


@pytest.mark.parametrize("pool", ["c", "new"])
def test_an_item_that_is_erased_during_the_clone_is_not_in_it(service, monkeypatch, pool):
    client, start = service.client, service.engine.start_campaign
    begin(client, DATA)
    add_pool(client, "new", DATA.ids, DATA.vectors)
    client.submit_labels("c", {"i0": "a-secret-label", "i1": "0"})

    def start_after_an_erasure(*arguments):
        assert client.erase_items(pool, ["i0"]) == 1
        return start(*arguments)

    monkeypatch.setattr(service.engine, "start_campaign", start_after_an_erasure)
    assert client.clone_campaign("c", "copy", pool=pool).campaign.class_counts == {"0": 1}
    assert client.labels("copy") == {"i1": "0"}
    assert not answers(client, "copy", history=True)


def test_another_replica_sees_a_clone_and_its_former_class_names(tmp_path, redis_server):
    with (
        running(tmp_path, RedisStore(redis_server.url)) as one,
        running(tmp_path, RedisStore(redis_server.url)) as other,
    ):
        begin(one.client, DATA)
        other.client.submit_labels("c", {"i0": "old"})
        one.client.map_classes("c", {"old": "new"})
        other.client.clone_campaign("c", "copy")
        one.client.submit_labels("copy", {"i1": "old"})
        assert other.client.labels("copy") == {"i0": "new", "i1": "new"}
