"""How class vectors are checked, changed and kept. What the models make of them is tested there."""

from contextlib import closing

import numpy as np
import pytest

import pickwise
from pickwise import limits
from pickwise.backup.restoring import open_backup
from pickwise.backup.saving import save_backup
from pickwise.campaign import campaign as campaign_module
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from pickwise_client import PickwiseError
from support.operations import CALLS, http, refused
from support.pools import begin, blobs
from support.processes import wait_until
from support.service import running

DATA = blobs((30, 30, 30))
A, B, C = DATA.vectors.reshape(3, 30, -1).mean(axis=1)
EXAMPLES = {"a": A, "b": [B, DATA.vectors[30]], "c": C}
ONE_OF_EACH = ["i1", "i31", "i61"]


def counts(client, name="c"):
    return dict(client.get_campaign(name).class_vector_counts)


def likeliest(client):
    predicted = client.predict("c", ONE_OF_EACH)
    return [predicted.classes[column] for column in predicted.probabilities.argmax(axis=1)]


@pytest.mark.parametrize("task", ["class", "tags", "regions"])
def test_vectors_alone_answer_every_call_and_are_never_labels(service, client, task):
    begin(client, DATA, task=task, class_vectors=EXAMPLES, budget=9)
    assert counts(client) == {"a": 1, "b": 2, "c": 1}
    assert likeliest(client) == ["a", "b", "c"]
    assert {DATA.truth[item] for item in client.select_display("c", 4, wanted_class="c").ids} == {
        "2"
    }
    assert len(client.select_display("c", 20).ids) == 5
    (page,) = client.prediction_pages("c")
    assert list(page.ids) == DATA.ids and not any(page.by_person)
    found = client.get_campaign("c")
    assert (found.labels, found.labelled_items, dict(found.class_counts)) == (0, 0, {})
    assert client.labels("c") == {} and not client.diagnose("c").should_stop
    assert http(service.addresses.http, "/campaign?name=c").status_code == 200


def test_an_update_replaces_all_or_only_some_and_the_predictions_follow(client):
    begin(client, DATA)
    client.update_campaign("c", class_vectors=EXAMPLES)
    assert likeliest(client) == ["a", "b", "c"]
    client.update_campaign("c", add_class_vectors={"a": B, "b": A})
    assert likeliest(client) == ["b", "a", "c"]
    client.update_campaign("c", add_class_vectors={"c": []}, budget=5)
    assert counts(client) == {"a": 1, "b": 1}
    client.update_campaign("c", class_vectors={"x": A}, add_class_vectors={"y": [B, C]})
    assert counts(client) == {"x": 1, "y": 2}
    client.update_campaign("c", class_vectors={})
    with refused("FAILED_PRECONDITION", "no labels"):
        client.predict("c", ONE_OF_EACH)


def test_a_class_that_leaves_the_list_loses_its_vectors_for_good(client):
    begin(client, DATA, class_vectors=EXAMPLES)
    client.update_campaign("c", classes=["a", "b"])
    assert list(client.predict("c", ONE_OF_EACH).classes) == ["a", "b"]
    client.update_campaign("c", add_classes=["c", "d"], add_class_vectors={"d": C})
    assert counts(client) == {"a": 1, "b": 2, "d": 1}


@pytest.mark.parametrize(
    ("vectors", "words"),
    [
        ({"a": A[:4]}, "class_vectors of 'a'.*dimension 8, not 4"),
        ({"a": [*A, *A]}, "dimension 8, not 16"),
        ({"b": [B, B * np.nan]}, "class_vectors of 'b'.*position 1 holds NaN"),
        ({"a": ["x"] * 8}, "class_vectors of 'a' must be numbers"),
        ({"z": A}, "'z' is not one of the campaign's classes"),
        ({"": A}, "must not be empty"),
        ({1: A}, "must be strings"),
        ([A], "must map each class"),
        ({"a": np.ones((20_001, 8))}, "limit of 20,000 class vectors"),
    ],
)
def test_bad_vectors_are_refused_and_change_nothing(client, vectors, words):
    begin(client, DATA, classes=["a", "b"], class_vectors={"a": A})
    with refused("INVALID_ARGUMENT", words):
        client.create_campaign("other", "c", classes=["a", "b"], class_vectors=vectors)
    with refused("INVALID_ARGUMENT", words):
        client.update_campaign("c", budget=7, add_class_vectors=vectors)
    (only,) = client.list_campaigns()
    assert (only.settings.budget, dict(only.class_vector_counts)) == (0, {"a": 1})


def test_the_limit_counts_the_vectors_that_an_update_leaves_in_place(client, monkeypatch):
    monkeypatch.setattr(limits, "CLASS_NUMBERS", limits.CLASS_NUMBERS._replace(most=32))
    begin(client, DATA, class_vectors=EXAMPLES)
    with refused("INVALID_ARGUMENT", "is 40, over the limit of 32 numbers"):
        client.update_campaign("c", add_class_vectors={"d": A})
    client.update_campaign("c", add_class_vectors={"d": A, "b": B})


def test_numbers_take_none(client):
    begin(client, DATA, task="number")
    with refused("INVALID_ARGUMENT", "'number' has no classes"):
        client.create_campaign("other", "c", task="number", class_vectors={"a": A})
    with refused("INVALID_ARGUMENT", "'number' has no classes"):
        client.update_campaign("c", class_vectors={"a": A})


def test_json_takes_plain_numbers(service, client):
    begin(client, DATA, "p")
    vectors = {"a": {"values": A.tolist()}, "b": {"values": [*B.tolist(), *C.tolist()]}}
    request = {"campaign": "c", "pool": "p", "classVectors": vectors}
    reply = http(service.addresses.http, CALLS + "CreateCampaign", None, request).json()
    assert reply["campaign"]["classVectorCounts"] == {"a": 1, "b": 2}
    assert likeliest(client) == ["a", "b", "b"]


def test_a_thousand_wide_classes_fit_and_later_changes_stay_small(service, client):
    client.create_pool("wide", 4096)
    vectors = {f"class {n}": np.full(4096, n) for n in range(1000)}
    assert client.create_campaign("c", "wide", class_vectors=vectors).ByteSize() < 50_000
    client.update_campaign("c", budget=5)
    journal = service.engine.campaign("c").journal
    assert journal.event_at(1).ByteSize() < 1000 and len(counts(client)) == 1000


@pytest.mark.parametrize("with_snapshot", [False, True])
def test_vectors_reach_a_replica_and_a_restored_store(
    tmp_path, redis_server, monkeypatch, with_snapshot
):
    monkeypatch.setattr(campaign_module, "_SNAPSHOT_AFTER", 1 if with_snapshot else 10**9)
    data, moved = tmp_path / "data", tmp_path / "moved"
    with running(data, RedisStore(redis_server.url)) as first:
        begin(first.client, DATA, class_vectors={"gone": A, "a": B, "b": A})
        first.client.update_campaign("c", classes=list("abc"), add_class_vectors={"c": [C, C]})
        store, log = first.engine.store, first.engine.campaign("c").journal.log
        if with_snapshot:
            wait_until(lambda: store.snapshot(log))
        with running(data, RedisStore(redis_server.url)) as second:
            assert likeliest(second.client) == ["b", "a", "c"]
        save_backup(store, data, tmp_path / "backup.zip")
    with open_backup(tmp_path / "backup.zip") as backup, closing(SqliteStore(moved)) as empty:
        backup.restore(empty, moved)
    with running(moved) as restored:
        assert counts(restored.client) == {"a": 1, "b": 1, "c": 2}
        assert likeliest(restored.client) == ["b", "a", "c"]


def test_pick_takes_vectors_for_classes_named_as_in_y(client):
    begin(client, DATA, "c", "features", class_vectors={"0": A, "1": B, "2": C})
    client.submit_labels("c", {"i0": "0"})
    y = [0] + [None] * 89
    rows = pickwise.pick(DATA.vectors, y, 5, class_vectors={0: A, 1.0: B, "2": C})
    assert [DATA.ids[row] for row in rows] == client.select_display("c", 5).ids
    with pytest.raises(PickwiseError, match=r"class_vectors of '0'.*dimension 8, not 2"):
        pickwise.pick(DATA.vectors, y, class_vectors={0: [1, 2]})
    with pytest.raises(PickwiseError, match="'number' has no classes"):
        pickwise.pick(DATA.vectors, task="number", class_vectors={0: A})
