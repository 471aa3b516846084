"""A connection is cut after the write and before the reply, so the client repeats the call."""

from contextlib import ExitStack

import pytest

from pickwise.store.redis import RedisStore
from pickwise_client import Client
from support.pools import begin, label_rounds
from support.relay import relaying
from support.service import running


@pytest.fixture(params=["client to server", "server to Redis"])
def cutting(request, folder, redis_server):
    """A client, and a way to make a call that loses the reply to its write of the given log."""
    with ExitStack() as stack:
        redis = stack.enter_context(redis_server.connect())
        inner = stack.enter_context(relaying(redis_server.port))
        service = stack.enter_context(running(folder, RedisStore(f"redis://{inner.address}")))
        outer = stack.enter_context(relaying(int(service.addresses.grpc.rpartition(":")[2])))
        relay = outer if request.param == "client to server" else inner

        def cut(log, call):
            def records():
                return sum(map(redis.llen, redis.keys(f"pickwise:log:{log}*")))

            before, cuts = records(), relay.cuts
            relay.cut_once(lambda: records() > before)
            answer = call()
            assert (relay.cuts, records()) == (cuts + 1, before + 1)
            return answer

        yield stack.enter_context(Client(outer.address)), cut


def test_creation_upload_and_deletion_happen_once(cutting, data, folder, redis_server):
    client, cut = cutting
    cut("catalog", lambda: client.create_pool("p", dim=8))
    cut("pool", lambda: client.add_items("p", data.ids, data.vectors))
    campaign = cut("catalog", lambda: client.create_campaign("c", "p"))
    assert client.get_pool("p").size == len(data.ids)
    with redis_server.connect() as redis:
        assert redis.hlen("pickwise:weights:c") == len(campaign.weights)
        cut("catalog", lambda: client.delete_campaign("c"))
        cut("catalog", lambda: client.delete_pool("p"))
        assert (client.list_pools(), list(folder.glob("*/*"))) == ([], [])
        assert not redis.exists("pickwise:weights:c")


def test_nothing_is_leased_counted_or_rewarded_twice(cutting, data):
    client, cut = cutting
    begin(client, data)
    client.create_campaign("undisturbed", "c")
    label_rounds(client, data, 2)
    display = cut("campaign", lambda: client.select_display("c", 10))
    cut("campaign", lambda: client.submit_labels("c", data.labels_of(display.ids)))
    assert label_rounds(client, data, 3, name="undisturbed")[-1].ids == display.ids
    expected = client.get_campaign("undisturbed")
    expected.name = "c"
    assert client.get_campaign("c") == expected
