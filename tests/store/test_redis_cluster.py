"""A real Redis in cluster mode: a primary with none of Pickwise's keys, and one with a replica."""

from contextlib import ExitStack

import pytest

from pickwise.store.redis import RedisStore
from pickwise_client import Client
from support.pools import begin, blobs, label_rounds
from support.processes import DURABLE, Redis, free_port, wait_until
from support.service import running

DATA = blobs((30, 30))


def ask(node, *command):
    with node.connect() as redis:
        return redis.execute_command(*command)


@pytest.fixture
def nodes(tmp_path):
    with ExitStack() as stack:
        nodes, buses = [], [free_port() for _ in range(3)]
        for bus in buses:
            flags = "--cluster-enabled", "yes", "--cluster-port", bus
            quick = "--repl-diskless-sync-delay", 0
            nodes.append(stack.enter_context(Redis(tmp_path / str(bus), *DURABLE, *flags, *quick)))
        other, owner, replica = nodes
        ours = ask(other, "CLUSTER KEYSLOT", "{pickwise}")
        ask(owner, "CLUSTER ADDSLOTS", ours)
        ask(other, "CLUSTER ADDSLOTS", *(slot for slot in range(16384) if slot != ours))
        for node in (other, replica):
            ask(node, "CLUSTER MEET", "127.0.0.1", owner.port, buses[1])
        wait_until(lambda: all(ask(n, "CLUSTER INFO")["cluster_state"] == "ok" for n in nodes))
        ask(replica, "CLUSTER REPLICATE", ask(owner, "CLUSTER MYID"))
        wait_until(lambda: ask(replica, "INFO").get("master_link_status") == "up")
        # Gossip takes a moment, and a node that has not heard of the replica misses its takeover.
        address = f"127.0.0.1:{replica.port}"
        wait_until(lambda: "slave" in ask(other, "CLUSTER NODES").get(address, {}).get("flags", ""))
        yield nodes


def test_a_campaign_runs_through_any_node_and_outlives_a_failover(tmp_path, nodes):
    other, owner, replica = nodes
    with (
        running(tmp_path / "data", RedisStore(other.url)) as service,
        Client(service.addresses.grpc, retry_seconds=60) as client,
    ):
        begin(client, DATA)
        label_rounds(client, DATA, 2)
        published = ask(owner, "HGETALL", "{pickwise}:weights:c")
        weights = {name.decode(): float(weight) for name, weight in published.items()}
        assert weights == client.get_campaign("c").weights
        with pytest.warns(UserWarning, match="files of Redis's replicas may still hold the data"):
            client.erase_items("c", list(client.labels("c"))[:1])

        wait_until(
            lambda: len({ask(n, "INFO")["master_repl_offset"] for n in (owner, replica)}) == 1
        )
        owner.kill()
        ask(replica, "CLUSTER FAILOVER", "TAKEOVER")
        label_rounds(client, DATA, 1)
        assert len(client.labels("c")) == 29
        client.delete_campaign("c")
        assert not ask(replica, "EXISTS", "{pickwise}:weights:c")
