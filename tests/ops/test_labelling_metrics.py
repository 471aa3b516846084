"""The metrics that a team pages on, with default settings and nobody calling Diagnose."""

from importlib.metadata import version

import numpy as np
import pytest

from pickwise.api import campaign_metrics, upkeep
from pickwise.store.redis import RedisStore
from pickwise_client import REJECT, SKIP
from support.operations import operated, scrape
from support.pools import begin, blobs
from support.processes import wait_until

DATA = blobs((200, 200, 200))


@pytest.fixture(autouse=True)
def no_rest(monkeypatch):
    monkeypatch.setattr(upkeep, "REST", 0)


def metric(service, name):
    """Of the campaign c, by the value of any other label."""
    samples = scrape(service.addresses.http).items()
    found = {key[1:]: value for key, value in samples if key[0] == f"pickwise_campaign_{name}"}
    return found.get(("c",)) if ("c",) in found else {key[0]: found[key] for key in found} or None


def awaited(service, name):
    wait_until(lambda: metric(service, name) is not None)
    return metric(service, name)


def test_the_build_gives_its_version(service):
    samples = scrape(service.addresses.http)
    assert [key[2] for key in samples if key[0] == "pickwise_build_info"] == [version("pickwise")]


def test_the_wait_for_a_label_starts_at_the_first_display_and_no_skip_ends_it(service, clock):
    client, start = service.client, clock.now
    begin(client, DATA)
    assert metric(service, "last_label_timestamp_seconds") is None
    first, second = client.select_display("c", size=2).ids
    clock.now += 100
    client.submit_labels("c", {first: SKIP})
    assert metric(service, "last_label_timestamp_seconds") == start
    client.submit_labels("c", {second: "0"})
    assert metric(service, "last_label_timestamp_seconds") == start + 100


def test_skips_and_rejects_are_shares_of_the_latest_answers_without_a_connectors_notes(service):
    client = service.client
    begin(client, DATA)
    client.submit_labels("c", dict.fromkeys(DATA.ids[:100], REJECT))
    answers = dict(zip(DATA.ids[100:], [SKIP] * 50 + [REJECT] * 20 + ["0"] * 130, strict=False))
    client.submit_labels("c", answers, annotator="label-studio-3fa2c1/ann@example.com")
    client.submit_labels("c", dict.fromkeys(DATA.ids, SKIP), annotator="label-studio-3fa2c1:1")
    assert (metric(service, "skipped_ratio"), metric(service, "rejected_ratio")) == (0.25, 0.1)


def test_disputes_are_counted_until_a_final_answer_settles_them(service):
    client, items = service.client, DATA.ids[:10]
    begin(client, DATA)
    client.submit_labels("c", dict.fromkeys(items, "0"), annotator="ann")
    client.submit_labels("c", dict(zip(items, "1111000000", strict=True)), annotator="bob")
    assert (awaited(service, "disputed_items"), metric(service, "shared_items")) == (4, 10)
    client.submit_labels("c", dict.fromkeys(items[:3], "0"), annotator="lead", final=True)
    wait_until(lambda: metric(service, "disputed_items") == 1)


@pytest.mark.parametrize("is_shared", [False, True])
def test_one_who_guesses_stands_out_among_the_five_annotators_that_are_named(service, is_shared):
    begin(service.client, DATA)
    for number in range(7):
        service.client.submit_labels(
            "c", DATA.labels_of(DATA.ids[number::10]), annotator=f"careful-{number}"
        )
    items = DATA.ids[0 if is_shared else 9 :: 10]
    guesses = np.random.default_rng(0).choice(list("012"), len(items)).tolist()
    service.client.submit_labels("c", dict(zip(items, guesses, strict=True)), annotator="guesser")
    shortfalls = awaited(service, "annotator_shortfall_ratio")
    wrong = np.mean(np.array(guesses) != list(DATA.labels_of(items).values()))
    doubted = metric(service, "annotator_doubted_ratio")["guesser"]
    assert doubted == pytest.approx(wrong, abs=0.05)
    assert shortfalls.pop("guesser") > 0.3
    assert list(shortfalls.values()) == [0] * 4


def test_the_advice_to_stop_comes_before_the_campaign_is_finished(service):
    client = service.client
    begin(client, DATA)
    client.submit_labels("c", DATA.labels_of(DATA.ids[::30]))
    assert (awaited(service, "should_stop"), metric(service, "finished")) == (0, 0)
    client.submit_labels("c", DATA.labels_of(np.random.default_rng(0).permutation(DATA.ids)[:400]))
    wait_until(lambda: metric(service, "should_stop"))
    assert metric(service, "finished") == 0
    client.submit_labels("c", DATA.truth)
    wait_until(lambda: metric(service, "finished"))


@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0, 0.05), (3, 0.9, 1)])
def test_only_arrivals_from_elsewhere_are_drift_though_every_upload_is_sorted_by_class(
    service, clock, shift, least, most
):
    client, data = service.client, blobs((400, 400, 400))
    client.create_pool("c", dim=8, geometry="features")
    client.create_campaign("c", "c")
    client.add_items("c", data.ids[::2], data.vectors[::2])
    client.submit_labels("c", data.labels_of(data.ids[::40]))
    awaited(service, "finished")
    assert metric(service, "drift_ratio") is None
    clock.now += 3600
    for start in (1, 401, 801):
        clock.now += 60
        part = slice(start, start + 400, 2)
        client.add_items("c", data.ids[part], data.vectors[part] + shift)
    assert least <= awaited(service, "drift_ratio") <= most
    assert metric(service, "last_arrival_timestamp_seconds") == clock.now


def test_a_replica_that_nobody_calls_reports_the_same(tmp_path, redis_server, monkeypatch):
    monkeypatch.setattr(campaign_metrics, "WARM_UP_SECONDS", 0)
    with (
        operated(tmp_path / "data", RedisStore(redis_server.url)) as busy,
        operated(tmp_path / "data", RedisStore(redis_server.url)) as idle,
    ):
        begin(busy.client, DATA, budget=120)
        busy.client.submit_labels("c", DATA.labels_of(DATA.ids[::10]), annotator="ann")
        busy.client.submit_labels("c", dict.fromkeys(DATA.ids[::10], "0"), annotator="bob")
        for service in (busy, idle):
            assert (awaited(service, "finished"), awaited(service, "disputed_items")) == (1, 40)
        first, second = (
            {key: value for key, value in scrape(each.addresses.http).items() if "c" in key}
            for each in (busy, idle)
        )
        assert first == second
