"""A campaign's log stays in proportion to its state, and no caller can tell that it was trimmed."""

import re
from contextlib import closing

import pytest

from pickwise.campaign import compacting, replies
from pickwise.store.redis import RedisStore
from support.pools import begin, label_rounds
from support.processes import Redis, wait_until
from support.service import running
from support.states import plain


def compact(service):
    service.engine.campaign("c").compactor.compact()


def log_bytes(service):
    log = service.engine.campaign("c").journal.log
    return sum(map(len, service.engine.store.read(log, 0, 10**9).records))


def test_a_log_that_outgrows_its_state_is_compacted_with_no_call(start, data, monkeypatch):
    monkeypatch.setattr(compacting, "LEAST_BYTES", 2_000)
    with start() as service:
        client = service.client
        begin(client, data)
        label_rounds(client, data, 1)
        labels = client.labels("c")
        for budget in range(100, 160):  # each takes over 500 bytes
            client.update_campaign("c", budget=budget)
        wait_until(lambda: log_bytes(service) < 15_000)
        before = client.get_campaign("c")
    with start() as service:
        assert (service.client.get_campaign("c"), service.client.labels("c")) == (before, labels)
        assert before.settings.budget == 159


def test_a_request_whose_record_was_trimmed_changes_nothing_twice(start, data, refused):
    def repeat(client):
        display = client.select_display("c", 5, request_id="display")
        client.submit_labels("c", {"i0": "first"}, request_id="label")
        return display.number, display.ids, display.expires_at, plain(display.contributions)

    with start() as service:
        begin(service.client, data)
        label_rounds(service.client, data, 1)
        first = repeat(service.client)
        service.client.submit_labels("c", {"i0": "corrected"})
        for _ in range(2):
            label_rounds(service.client, data, 1)
            compact(service)
        before = service.client.get_campaign("c")
        assert repeat(service.client) == first
    with start() as service:
        assert repeat(service.client) == first
        assert service.client.get_campaign("c") == before
        assert service.client.labels("c")["i0"] == "corrected"
        with refused("INVALID_ARGUMENT", "already used for a different request"):
            service.client.submit_labels("c", {"i1": "0"}, request_id="label")


def test_repeats_after_a_split_get_their_first_counts(service, data):
    def counts():
        requeued = client.split_class("c", "0", ["a", "b"], request_id="split")
        return requeued, client.submit_labels("c", {"i5": "0"}, request_id="late")

    client = service.client
    begin(client, data)
    client.submit_labels("c", data.labels_of(["i0", "i1", "i100"]))
    first = counts()
    compact(service)
    assert counts() == first
    assert first[0] == 2 and first[1].ByteSize()


def test_an_old_display_is_given_again_only_while_it_has_a_lease(
    service, data, monkeypatch, refused
):
    monkeypatch.setattr(replies, "KEPT_BYTES", 1)
    client = service.client
    begin(client, data)
    held, released, latest = (client.select_display("c", 5, request_id=name) for name in "abc")
    for display in (released, latest):
        client.release_lease("c", display)
    compact(service)
    assert client.select_display("c", 5, request_id="a").ids == held.ids
    assert client.select_display("c", 5, request_id="c").ids == latest.ids
    with refused("FAILED_PRECONDITION", "'b' was answered long ago"):
        client.select_display("c", 5, request_id="b")
    assert client.get_campaign("c").displays == 3


def test_a_replica_that_fell_behind_a_compaction_catches_up(folder, redis_server, data):
    with (
        running(folder, RedisStore(redis_server.url)) as one,
        running(folder, RedisStore(redis_server.url)) as other,
    ):
        begin(one.client, data)
        shown = label_rounds(other.client, data, 1)
        for writer, reader in ((one, other), (other, one)):
            shown += label_rounds(writer.client, data, 2)
            compact(writer)
            shown += label_rounds(reader.client, data, 1)
        ids = [item for display in shown for item in display.ids]
        assert len(set(ids)) == 70
        assert one.client.labels("c") == other.client.labels("c") == data.labels_of(ids)


def test_labels_that_come_during_a_compaction_are_kept(start, data):
    with start() as service:
        client, store = service.client, service.engine.store
        begin(client, data)
        client.submit_labels("c", {"i0": "before"})
        trim = store.trim

        def overtaken(*arguments):
            client.submit_labels("c", {"i1": "during"})
            trim(*arguments)

        store.trim = overtaken
        compact(service)
    with start() as service:
        assert service.client.labels("c") == {"i0": "before", "i1": "during"}


@pytest.mark.parametrize("command", [b"DEL", b"SET"])
def test_weights_from_half_an_append_do_not_outlast_the_campaigns_next_write(
    tmp_path, folder, data, command
):
    """Redis runs a torn transaction's first commands at its second restart."""
    with Redis(tmp_path / "redis") as server:
        with running(folder, RedisStore(server.url)) as service:
            begin(service.client, data, pinned_weights={"margin": 0.25})
            service.client.update_campaign("c", pinned_weights={"margin": 0.75})
        server.kill()
        (file,) = tmp_path.glob("redis/appendonlydir/*.incr.aof")
        whole = file.read_bytes()
        *_, last = re.finditer(rb"\r\n" + command + rb"\r\n", whole)
        file.write_bytes(whole[: last.end()])
        server.start()
        with running(folder, RedisStore(server.url)) as service:
            service.client.submit_labels("c", {"i0": "0"})
        server.kill()
        server.start()
        with closing(RedisStore(server.url)) as store:
            assert store.weights("c")["margin"] == 0.25
