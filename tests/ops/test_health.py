import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from pickwise.api import grpc_server, readiness
from pickwise.api import health as health_service
from pickwise.api.tokens import Holder, Tokens
from pickwise.store.redis import RedisStore
from pickwise_client import Client, Strategy
from support.operations import CALLS, gate, health, http, operated, refused, scrape
from support.pools import begin, blobs
from support.processes import wait_until

NAME = "pickwise.v1.SelectionService"
Status = health_pb2.HealthCheckResponse


@pytest.fixture(autouse=True)
def quick_watches(monkeypatch):
    monkeypatch.setattr(health_service, "WATCH_SECONDS", 0.02)


def watch(channel):
    return health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest(), 60)


def readiness_of(service):
    return health(service.addresses.grpc), http(service.addresses.http, "/readyz").status_code


def is_closed(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) != 0


def test_health_knows_the_server_and_the_service_and_nothing_else(service):
    assert [health(service.addresses.grpc, name) for name in ("", NAME)] == ["SERVING"] * 2
    with pytest.raises(grpc.RpcError) as refusal:
        health(service.addresses.grpc, "other")
    assert refusal.value.code() == grpc.StatusCode.NOT_FOUND


def test_reflection_describes_the_service_to_a_caller_without_its_proto(service):
    with grpc.insecure_channel(service.addresses.grpc) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert {NAME, "grpc.health.v1.Health"} <= set(database.get_services())
        method = DescriptorPool(database).FindServiceByName(NAME).methods_by_name["SelectDisplay"]
    assert "size" in method.input_type.fields_by_name
    assert not method.client_streaming


def test_with_tokens_reflection_needs_one_and_health_does_not(tmp_path):
    with (
        operated(tmp_path, tokens=Tokens([("s", Holder("admin"))])) as service,
        grpc.insecure_channel(service.addresses.grpc) as channel,
    ):
        ask = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
        request = reflection_pb2.ServerReflectionRequest(list_services="")
        (reply,) = ask(iter([request]), metadata=[("authorization", "Bearer s")])
        assert NAME in [each.name for each in reply.list_services_response.service]
        with pytest.raises(grpc.RpcError) as refusal:
            list(ask(iter([request])))
        assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED
        assert health(service.addresses.grpc) == "SERVING"


def test_health_checks_that_stall_do_not_hold_up_the_api(tmp_path, monkeypatch):
    monkeypatch.setattr(grpc_server, "thread_pool", lambda name, _: ThreadPoolExecutor(2, name))
    done = threading.Event()
    with operated(tmp_path) as service, grpc.insecure_channel(service.addresses.grpc) as channel:
        check = channel.stream_unary("/grpc.health.v1.Health/Check")
        stalled = [check.future(iter(done.wait, True)) for _ in range(4)]
        try:
            assert channel.unary_unary(CALLS + "ListPools")(b"", 30) == b""
            assert not any(call.done() for call in stalled)
        finally:
            done.set()


def test_readiness_follows_redis_down_and_up_while_the_server_stays_alive(tmp_path, redis_server):
    with (
        operated(tmp_path, RedisStore(redis_server.url)) as service,
        grpc.insecure_channel(service.addresses.grpc) as channel,
    ):
        changes = watch(channel)
        assert (next(changes).status, *readiness_of(service)) == (Status.SERVING, "SERVING", 200)
        redis_server.kill()
        assert next(changes).status == Status.NOT_SERVING
        assert readiness_of(service) == ("NOT_SERVING", 503)
        assert http(service.addresses.http, "/healthz").status_code == 200
        assert scrape(service.addresses.http)["pickwise_store_up",] == 0
        redis_server.start()
        assert (next(changes).status, *readiness_of(service)) == (Status.SERVING, "SERVING", 200)


def test_a_store_that_hangs_makes_the_server_unready_and_is_asked_once(service, monkeypatch):
    reads, answer, read = [], threading.Event(), service.engine.store.read

    def hanging(*arguments):
        reads.append(arguments)
        answer.wait(60)
        return read(*arguments)

    monkeypatch.setattr(readiness, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(service.engine.store, "read", hanging)
    assert readiness_of(service) == ("NOT_SERVING", 503)
    assert wait_until(lambda: len(reads)) == 1
    answer.set()
    wait_until(lambda: readiness_of(service) == ("SERVING", 200))


def test_draining_refuses_new_calls_and_finishes_those_in_flight(tmp_path):
    term = gate()
    with ExitStack() as server, ThreadPoolExecutor() as threads:
        service = server.enter_context(operated(tmp_path, plugins=[term], grace=60))
        addresses = service.addresses
        begin(service.client, blobs(), strategy=Strategy(["gate"]))
        with Client(addresses.grpc, retry_seconds=0) as client:
            over_grpc = threads.submit(client.select_display, "c", size=3)
            assert term.entered.wait(60)
            request = {"campaign": "c", "size": 4}
            over_http = threads.submit(http, addresses.http, CALLS + "SelectDisplay", json=request)
            wait_until(lambda: scrape(addresses.http)["pickwise_calls_in_flight", "selection"] == 2)
            stopped = threads.submit(server.close)
            wait_until(lambda: is_closed(addresses.grpc) and is_closed(addresses.http))
            with Client(addresses.grpc, retry_seconds=0) as late, refused("UNAVAILABLE"):
                late.list_pools()
            assert not stopped.done()
            term.opened.set()
            assert len(over_grpc.result().ids) == 3
            assert len(over_http.result().json()["display"]["items"]) == 4


def test_draining_tells_watchers_and_does_not_wait_for_them(tmp_path):
    with ExitStack() as channels:
        with operated(tmp_path, grace=3600) as service:
            changes = watch(channels.enter_context(grpc.insecure_channel(service.addresses.grpc)))
            assert next(changes).status == Status.SERVING
        assert [change.status for change in changes] == [Status.NOT_SERVING]


def test_a_client_labels_on_through_restarts_without_an_error(tmp_path):
    data, stop = blobs(), threading.Event()
    with operated(tmp_path) as service:
        begin(service.client, data)
    labelled = []

    def label(client, ids):
        while not stop.is_set():
            client.submit_labels("c", data.labels_of(ids))
            labelled.append(ids)

    with (
        Client(service.addresses.grpc, retry_seconds=60) as client,
        ThreadPoolExecutor(8) as threads,
        ExitStack() as finish,
    ):
        finish.callback(stop.set)
        labellers = [threads.submit(label, client, [item]) for item in data.ids[:8]]
        for _ in range(5):
            with operated(tmp_path, listen=service.addresses.grpc):
                wanted = len(labelled) + 30
                wait_until(lambda: len(labelled) >= wanted or any(f.done() for f in labellers))  # noqa: B023
        with operated(tmp_path, listen=service.addresses.grpc):
            stop.set()
            for labeller in labellers:
                labeller.result()
            assert client.labels("c") == data.labels_of(data.ids[:8])
