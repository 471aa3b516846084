import io
import json
import logging

import grpc
import pytest

from pickwise.api.handlers import HANDLERS
from pickwise.api.logs import JsonFormatter
from pickwise.api.tokens import Holder, Tokens
from pickwise_client import Client, PickwiseError
from support.operations import CALLS, http, operated, refused


@pytest.fixture
def lines(caplog):
    """A function that returns the lines logged so far."""
    stream, logger = io.StringIO(), logging.getLogger("pickwise")
    handler = logging.StreamHandler(stream)
    handler.setFormatter(JsonFormatter())
    caplog.set_level(logging.INFO, "pickwise")
    logger.addHandler(handler)
    yield lambda: [json.loads(line) for line in stream.getvalue().splitlines()]
    logger.removeHandler(handler)


def test_changes_and_refused_tokens_are_logged_by_name_and_never_by_secret(tmp_path, lines):
    tokens, name = Tokens([("hunter2", Holder("deployer"))]), 'two\nlines "森"'
    with operated(tmp_path, token="hunter2", tokens=tokens) as service:
        service.client.create_pool(name, dim=2)
        service.client.list_pools()
        with Client(service.addresses.grpc, "hunter3") as stranger, refused("UNAUTHENTICATED"):
            stranger.delete_pool(name)
    created, denied = lines()
    assert (created["rpc"], created["token"], created["pool"]) == ("CreatePool", "deployer", name)
    assert (denied["rpc"], denied["status"]) == ("DeletePool", "UNAUTHENTICATED")
    assert created["request_id"] != denied["request_id"]
    assert "hunter" not in str(lines())


def test_the_callers_request_id_is_logged_and_sent_back(service, lines, caplog):
    caplog.set_level(logging.DEBUG, "pickwise")
    channel = grpc.insecure_channel(service.addresses.grpc)
    with channel, pytest.raises(grpc.RpcError) as refusal:
        channel.unary_unary(CALLS + "GetPool")(b"", 60, [("x-request-id", "one")])
    reply = http(
        service.addresses.http, CALLS + "ListPools", json={}, headers={"x-request-id": "two"}
    )
    assert dict(refusal.value.trailing_metadata())["x-request-id"] == "one"
    assert reply.headers["x-request-id"] == "two"
    assert [(line["request_id"], line["status"]) for line in lines()] == [
        ("one", "NOT_FOUND"),
        ("two", "OK"),
    ]


def test_an_internal_error_gives_the_caller_only_the_id_of_its_traceback(
    client, lines, monkeypatch
):
    def broken(call, request):
        raise KeyError("private detail")

    monkeypatch.setitem(HANDLERS, "ListPools", broken)
    with pytest.raises(PickwiseError) as refusal:
        client.list_pools()
    (line,) = lines()
    assert (refusal.value.code, line["level"]) == ("INTERNAL", "error")
    assert line["request_id"] in str(refusal.value)
    assert "private detail" in line["traceback"]
    assert "private detail" not in str(refusal.value)
