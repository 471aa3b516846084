"""Generated bad requests to every method, over gRPC and HTTP."""

import os
import random
from collections import Counter
from contextlib import suppress

import grpc
import httpx
import numpy as np
import pytest
from google.protobuf.json_format import MessageToJson

from pickwise.api.methods import SERVICE
from pickwise_client import PickwiseError
from support.pools import begin, blobs, label_rounds
from support.requests import DIM, spoiled_bytes, spoiled_json, spoiled_message
from support.task_campaigns import NEW_TASKS

SEED = int(os.environ.get("SEED", 0))
DATA = blobs((15, 15, 15), dim=DIM)
REFUSALS = {"INVALID_ARGUMENT", "NOT_FOUND", "ALREADY_EXISTS", "FAILED_PRECONDITION"}
WRITES = 40  # accepted requests, after which the campaign may be too odd to get deep into
LABELS = {  # a few for each task, from a campaign's classes
    "class": list,
    "tags": lambda classes: [[name] for name in classes],
    "number": lambda _: [0, 1.5],
    "regions": lambda classes: [{name: 2} for name in classes],
}


def over_grpc(channel, method, message, rng):
    data = message.SerializeToString()
    if rng.random() < 0.2:
        data = spoiled_bytes(data, rng)
    path = f"/{SERVICE.full_name}/{method.name}"
    try:
        if method.client_streaming:
            channel.stream_unary(path)(iter([data, spoiled_bytes(data, rng)]))
        else:
            channel.unary_unary(path)(data)
    except grpc.RpcError as error:
        return error.code().name, error.details(), data
    return "OK", "", data


def over_http(http, method, message, rng):
    text, chance = MessageToJson(message, indent=None), rng.random()
    body = (spoiled_json(text, rng) if chance < 0.3 else text).encode()
    if chance > 0.9:
        body = spoiled_bytes(body, rng)
    reply = http.post(method.name, content=body, headers={"content-type": "application/json"})
    error = {"code": "ok", "message": ""} if reply.is_success else reply.json()
    return error["code"].upper(), error["message"], body


def use_and_begin_again(client):
    """Whatever was accepted must have left every campaign in working order."""
    for campaign in client.list_campaigns():
        display = client.select_display(campaign.name, 3, annotator="afterwards")
        assert not display.failed, campaign
        classes = list(campaign.settings.classes) or ["0", "1"]
        labels = LABELS[campaign.settings.task](classes)
        client.submit_labels(campaign.name, dict(zip(display.ids, labels, strict=False)))
        client.select_display(campaign.name, 3, annotator="afterwards")
        client.diagnose(campaign.name)
        client.delete_campaign(campaign.name)
    for pool in client.list_pools():
        client.delete_pool(pool.name)
    rows = np.arange(len(DATA.ids), dtype=float)
    begin(client, DATA, attributes={"x": rows, "y": rows % 7})
    label_rounds(client, DATA, 1, size=8)
    client.select_display("c", 3)
    for task in NEW_TASKS:
        client.create_campaign(task, "c", task=task)
        client.submit_labels(task, dict(zip(DATA.ids[::22], LABELS[task]("01"), strict=False)))


@pytest.mark.parametrize("count", [500, pytest.param(10_000, marks=pytest.mark.slow)])
def test_no_bad_request_gives_a_crash_or_an_internal_error(service, count):
    rng, statuses, faults = random.Random(SEED), Counter(), []
    methods = list(SERVICE.methods)
    odds = [0.1 if m.name.startswith("Delete") else len(m.input_type.fields) + 0.2 for m in methods]
    with (
        grpc.insecure_channel(service.addresses.grpc) as channel,
        httpx.Client(base_url=f"http://{service.addresses.http}/{SERVICE.full_name}/") as http,
    ):
        http.timeout = None
        use_and_begin_again(service.client)
        while statuses.total() - statuses["OK"] < count:
            (method,) = rng.choices(methods, odds)
            message = spoiled_message(method, rng)
            if method.client_streaming or rng.random() < 0.5:
                status, cause, sent = over_grpc(channel, method, message, rng)
            else:
                status, cause, sent = over_http(http, method, message, rng)
            statuses[status] += 1
            if status != "OK" and not (status in REFUSALS and cause):
                faults.append(f"{method.name} {status} {cause} {sent[:500]!r}")
            if status == "OK" and (statuses["OK"] % WRITES == 0 or "Delete" in method.name):
                try:
                    use_and_begin_again(service.client)
                except (PickwiseError, AssertionError) as error:
                    faults.append(f"after {statuses.total()} requests: {error}")
                    with suppress(PickwiseError):
                        for campaign in service.client.list_campaigns():
                            service.client.delete_campaign(campaign.name)
                    use_and_begin_again(service.client)
    print(dict(statuses))
    assert not faults, "\n".join(faults)
