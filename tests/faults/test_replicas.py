"""Servers that share a Redis, and a Redis that fails under them."""

import resource
from contextlib import contextmanager

import pytest

from pickwise.errors import NotReadyError
from pickwise.store.redis import RedisStore
from pickwise_client import Client
from support.pools import begin, blobs, label_rounds
from support.processes import Redis, Server
from support.service import running


@pytest.fixture
def replica(folder, redis_server):
    @contextmanager
    def start():
        with running(folder, RedisStore(redis_server.url)) as service:
            yield service.client

    return start


@pytest.fixture
def append_only_file(tmp_path, redis_server):
    (path,) = tmp_path.glob("redis/appendonlydir/*.incr.aof")
    return path


def test_each_replica_sees_at_once_what_the_other_acknowledged(replica, data):
    with replica() as one, replica() as other:
        one.create_pool("c", dim=8)
        other.add_items("c", data.ids, data.vectors)
        one.create_campaign("c", "c")
        labels = {}
        for _ in range(4):
            one, other = other, one
            first, second = one.select_display("c", 5), other.select_display("c", 5)
            assert len({*first.ids, *second.ids} - set(labels)) == 10
            assert one.release_lease("c", second) == 5
            labels |= data.labels_of(first.ids)
            other.submit_labels("c", data.labels_of(first.ids))
            assert one.labels("c") == labels
            assert one.get_campaign("c") == other.get_campaign("c")
        late = blobs((1,), seed=1, prefix="late")
        one.add_items("c", late.ids, late.vectors)
        one.remove_items("c", data.ids)
        assert other.select_display("c", 5).ids == late.ids


def test_a_request_repeated_on_another_replica_gets_the_first_answer(replica, data):
    with replica() as one, replica() as other:
        begin(one, data)
        first, again = (c.select_display("c", 5, request_id="r") for c in (one, other))
        assert (again.ids, again.expires_at) == (first.ids, first.expires_at)
        assert other.get_campaign("c").leased == 5


def test_a_name_used_again_on_one_replica_is_a_new_campaign_on_the_other(replica, data):
    with replica() as one, replica() as other:
        begin(one, data)
        label_rounds(other, data, 1)
        one.delete_campaign("c")
        one.create_campaign("c", "c")
        assert other.labels("c") == {}


def test_the_current_weights_can_be_read_in_a_redis_hash(replica, redis_server, data):
    with replica() as client, redis_server.connect() as redis:

        def published():
            return {k.decode(): float(v) for k, v in redis.hgetall("pickwise:weights:c").items()}

        begin(client, data)
        at_first = published()
        assert at_first == dict(client.get_campaign("c").weights)
        label_rounds(client, data, 3)
        client.update_campaign("c", pinned_weights={"margin": 7.0})
        assert at_first != published() == dict(client.get_campaign("c").weights)
        assert published()["margin"] == 7.0


def test_calls_are_unavailable_while_redis_is_down_and_resume_by_themselves(
    replica, redis_server, data, refused
):
    with replica() as client:
        begin(client, data)
        label_rounds(client, data, 1)
        redis_server.kill()
        for call in (
            lambda: client.select_display("c", 1),
            lambda: client.submit_labels("c", {"i0": "0"}),
            lambda: client.add_items("c", ["new"], data.vectors[:1]),
            lambda: client.labels("c"),
            client.list_pools,
        ):
            with refused("UNAVAILABLE", "Redis is unavailable"):
                call()
        redis_server.start()
        label_rounds(client, data, 1)
        assert len(client.labels("c")) == 20


def test_a_redis_that_comes_back_with_less_is_named_until_its_data_is_back(
    replica, redis_server, append_only_file, data, refused
):
    def restart_with(contents):
        redis_server.kill()
        append_only_file.write_bytes(contents)
        redis_server.start()

    with replica() as client:
        begin(client, data)
        earlier = append_only_file.read_bytes()
        client.submit_labels("c", {"i0": "0"})
        whole = append_only_file.read_bytes()
        restart_with(earlier)
        with refused("DATA_LOSS", "lost records of campaign"):
            client.labels("c")
        with replica() as newcomer:  # which brings the log back to its old length
            newcomer.submit_labels("c", {"i1": "0"})
        with refused("DATA_LOSS", "lost records of campaign"):
            client.submit_labels("c", {"i2": "0"})
        restart_with(whole)
        assert client.labels("c") == {"i0": "0"}


def test_a_server_does_not_start_on_an_emptied_redis(replica, redis_server, data):
    with replica() as client, redis_server.connect() as redis:
        begin(client, data)
        redis.flushall()
    with pytest.raises(NotReadyError, match="holds vectors, but the store is empty"), replica():
        pass


def test_a_write_torn_by_the_end_of_redis_disk_is_not_acknowledged_and_can_be_repeated(
    replica, redis_server, append_only_file, data, refused
):
    with replica() as client:
        begin(client, data)
        client.submit_labels("c", {"i0": "0"})
        room = append_only_file.stat().st_size + 200
        resource.prlimit(redis_server.process.pid, resource.RLIMIT_CORE, (0, 0))
        resource.prlimit(redis_server.process.pid, resource.RLIMIT_FSIZE, (room, room))
        with refused("UNAVAILABLE", "Redis is unavailable"):
            client.submit_labels("c", data.truth, request_id="r")
        redis_server.kill()
        redis_server.start()
        assert client.labels("c") == {"i0": "0"}
        client.submit_labels("c", data.truth, request_id="r")
        assert client.labels("c") == data.truth


def test_serve_refuses_a_forgetful_redis_with_the_fix_and_takes_it_as_managed(tmp_path, data):
    with Redis(tmp_path / "redis", "--appendonly", "no") as redis:
        with pytest.raises(AssertionError, match="set: appendonly yes; appendfsync always"):
            Server(tmp_path, "--redis-url", redis.url).start()
        server = Server(tmp_path, "--redis-url", redis.url, "--redis-managed")
        with server, Client(server.address) as client:
            begin(client, data)
            assert len(client.select_display("c", 5).ids) == 5
