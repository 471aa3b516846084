import base64
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pickwise import errors, limits
from pickwise.api.methods import SERVICE
from pickwise.api.web.refusals import STATUSES
from pickwise_client.v1 import pools_pb2
from support.pools import begin, blobs, label_rounds

UNARY = [method for method in SERVICE.methods if not method.client_streaming]


def refused(reply, status, code, *words):
    assert (reply.status_code, reply.json()["code"]) == (status, code), reply.text
    for word in words:
        assert word in reply.json()["message"]


def test_json_gives_the_displays_and_predictions_that_grpc_gives(client, post):
    data = blobs()
    begin(client, data)
    over_grpc = label_rounds(client, data, 2)
    post("CreatePool", {"pool": "森/j", "dim": 8}).raise_for_status()
    items = {"ids": data.ids, "vectors": {"values": data.vectors.ravel().tolist()}}
    upload = post("AddItems", {"pool": "森/j", "items": items}).json()
    assert upload == {"upload": {"added": 300, "replaced": 0, "unchanged": 0}}
    post("CreateCampaign", {"campaign": "j", "pool": "森/j"}).raise_for_status()
    for expected in over_grpc:
        display = post("SelectDisplay", {"campaign": "j", "size": 10}).json()["display"]
        assert [item["id"] for item in display["items"]] == expected.ids
        answers = [{"id": i, "label": {"className": data.truth[i]}} for i in expected.ids]
        post("SubmitLabels", {"campaign": "j", "answers": answers}).raise_for_status()
    predicted = post("Predict", {"campaign": "j", "ids": data.ids}).json()
    expected = client.predict("c", ids=data.ids)
    assert predicted["labels"] == expected.labels
    assert np.allclose(predicted["probabilities"]["values"], expected.probabilities.ravel())


@pytest.mark.parametrize(
    ("task", "labels", "wrong"),
    [
        (
            "tags",
            [{"tags": {"names": []}}, {"tags": {"names": ["007", "森"]}}],
            [{"className": "a"}, {"number": 1}, {}],
        ),
        (
            "number",
            [{"number": 0}, {"number": 0.1 + 0.2}],
            [{"className": "3"}, {"number": "NaN"}, {"number": None}],
        ),
        (
            "regions",
            [{"regions": {"counts": {}}}, {"regions": {"counts": {"森": 2}}}],
            [{"tags": {}}, {"regions": {"counts": {"car": -1}}}],
        ),
    ],
)
def test_each_kind_of_label_comes_back_as_it_was_sent_and_a_wrong_one_is_named(
    client, post, task, labels, wrong
):
    def submit(labels):
        answers = [{"id": f"i{row}", "label": label} for row, label in enumerate(labels)]
        return post("SubmitLabels", {"campaign": "c", "answers": answers})

    begin(client, blobs((5, 5)), task=task)
    submit(labels).raise_for_status()
    for label in wrong:
        refused(submit([labels[1], label]), 400, "invalid_argument", task, "'i1'")
    listed = post("ListLabels", {"campaign": "c"}).json()["items"]
    assert [item["label"] for item in listed] == labels


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        ({"tags": ["a"]}, "label.tags must be a JSON object"),
        ({"tags": {"names": "ab"}}, "names must be a list"),
        ({"number": True}, "true where a number should be"),
        ({"regions": {"car": 2}}, "its fields are 'counts'"),
        ({"regions": {"counts": {"car": 1.5}}}, "1.5"),
        ({"number": 1, "tags": {}}, "multiple"),
    ],
)
def test_a_label_of_the_wrong_shape_is_refused_with_its_place(post, label, cause):
    request = {"campaign": "c", "answers": [{"id": "i1", "label": label}]}
    refused(post("SubmitLabels", request), 400, "invalid_argument", cause)


def test_every_unary_method_is_served_and_refuses_a_misspelt_field(post):
    for method in UNARY:
        assert post(method.name, {}).status_code in (200, 400, 404)
        refused(post(method.name, {"campain": "c"}), 400, "invalid_argument", "'campain'")


def test_vectors_come_back_exactly_as_the_shortest_numbers(client, post):
    sent = np.array([0.1, -1.17549435e-38, -123456789012345, 1 / 3, -0.000123456789], "<f4")
    client.create_pool("p", dim=5)
    items = {"ids": ["007"], "vectors": {"packed": base64.b64encode(sent).decode()}}
    post("AddItems", {"pool": "p", "items": items}).raise_for_status()
    found = post("GetItems", {"pool": "p", "ids": ["007"], "with_vectors": True}).json()["items"]
    assert found["vectors"]["values"][0] == 0.1
    assert np.array(found["vectors"]["values"], "f4").tolist() == sent.tolist()


def test_a_binary_message_gets_a_binary_reply(post):
    body = pools_pb2.CreatePoolRequest(pool="p", dim=3).SerializeToString()
    binary = {"content-type": "application/proto"}
    reply = post("CreatePool", content=body, headers=binary)
    assert pools_pb2.CreatePoolResponse.FromString(reply.content).pool.dim == 3
    refused(post("CreatePool", content=body[:-1], headers=binary), 400, "invalid_argument")


def test_a_malformed_body_is_refused_with_its_cause(post):
    for method, body, cause in [
        ("GetPool", b'{"pool": ', "not valid JSON"),
        ("GetPool", b'{"pool": "\xff"}', "not valid JSON"),
        ("GetPool", b"[" * 100_000, "not valid JSON"),
        ("GetPool", b"[]", "must be a JSON object"),
        ("GetPool", b'{"pool": "a", "pool": "b"}', "'pool' comes twice"),
        ("GetPool", b'{"pool": 7}', "pool has 7 where a string should be"),
        ("GetPool", b'{"pool": "\\ud800"}', "surrogate"),
        ("GetPool", b'{"\\ud800": 1}', "has no field"),
        ("GetItems", b'{"withVectors": true, "with_vectors": false}', "has both"),
        ("GetItems", b'{"ids": "a"}', "ids must be a list"),
        ("CreatePool", b'{"dim": -1}', "dim"),
        ("CreatePool", b'{"dim": 1.5}', "dim"),
        ("CreatePool", b'{"dim": 1' + b"0" * 5000 + b"}", "digits"),
        ("CreatePool", b'{"geometry": "features"}', "GEOMETRY_FEATURES"),
        ("CreatePool", b'{"geometry": "\\ud800"}', "GEOMETRY_FEATURES"),
        ("AddItems", b'{"items": {"vectors": {"packed": "1.0, 2.0"}}}', "not base64"),
        ("AddItems", b'{"items": {"vectors": {"values": [[1, 2]]}}}', "a list where a number"),
        ("AddItems", b'{"items": {"vectors": {"values": [true]}}}', "true where a number"),
        ("AddItems", b'{"items": {"vectors": {"values": [1e300]}}}', "too large"),
        ("SelectDisplay", b'{"within": []}', "within must be a JSON object"),
        ("SubmitLabels", b'{"answers": [{"label": "cat"}]}', "answers[0].label must be"),
        ("SubmitLabels", b'{"answers": [{"skip": true, "reject": true}]}', "oneof"),
        ("CreateCampaign", b'{"settings": {"budgit": 5}}', "settings has no field 'budgit'"),
    ]:
        refused(post(method, content=body), 400, "invalid_argument", cause)


def test_refusals_carry_the_http_status_of_their_cause(client, http, post):
    begin(client, blobs())
    refused(post("GetPool", {"pool": "nowhere"}), 404, "not_found", "nowhere")
    refused(post("CreatePool", {"pool": "c", "dim": 8}), 409, "already_exists")
    refused(post("DeletePool", {"pool": "c"}), 400, "failed_precondition")
    refused(post("SelectDisplays"), 501, "unimplemented", "'SelectDisplay'")
    refused(post("StreamItems"), 501, "unimplemented", "AddItems")
    refused(http.post("/other.v1.Service/Method", json={}), 501, "unimplemented")
    refused(http.get("/nowhere"), 404, "not_found", "POST /pickwise.v1.SelectionService/")
    refused(http.get("/pickwise.v1.SelectionService/ListPools"), 405, "invalid_argument", "POST")
    form = {"content-type": "application/x-www-form-urlencoded"}
    refused(post("ListPools", headers=form), 415, "unimplemented", "application/json")
    zipped = {"content-encoding": "gzip"}
    refused(post("ListPools", headers=zipped), 501, "unimplemented", "identity")


def test_every_kind_of_error_has_an_http_status():
    kinds = [errors.ServiceError]
    for kind in kinds:
        kinds += kind.__subclasses__()
    assert {kind.status for kind in kinds} <= set(STATUSES)


def test_a_body_over_the_limit_is_refused_whether_declared_or_chunked(post, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", limits.Limit("bytes in a message", 1000))
    assert post("ListPools", content=iter([b" " * 998, b"{}"])).json() == {"pools": []}
    for body in (b" " * 999 + b"{}", iter([b" " * 999, b"{}"])):
        refused(post("ListPools", content=body), 413, "invalid_argument", "1,000 bytes")


def test_the_request_id_comes_back(post):
    assert post("GetPool", headers={"x-request-id": "r-1"}).headers["x-request-id"] == "r-1"


SCALARS = st.sampled_from(
    [
        None,
        True,
        0,
        1,
        3,
        -1,
        0.5,
        2**32,
        10**400,
        1e300,
        "",
        "c",
        "i0",
        "NaN",
        "森",
        "\ud800",
        [],
        {},
    ]
)


def fields_of(kind):
    def value(field):
        one = SCALARS
        if field.message_type and field.message_type.GetOptions().map_entry:
            one |= st.dictionaries(st.sampled_from(["margin", "\ud800"]), SCALARS, max_size=1)
        elif field.message_type:
            one = fields_of(field.message_type)
        return SCALARS | st.lists(one, max_size=2) if field.is_repeated else one

    named = {name: st.just("c") for name in ("pool", "campaign") if name in kind.fields_by_name}
    others = {f.json_name: value(f) for f in kind.fields if f.name not in named}
    return st.fixed_dictionaries(named, optional=others)


def test_no_body_gives_an_internal_error(client, post):
    begin(client, blobs((20, 20)))
    kept = [method for method in UNARY if not method.name.startswith("Delete")]

    @settings(max_examples=400, suppress_health_check=list(HealthCheck))
    @given(st.one_of(st.tuples(st.just(m.name), fields_of(m.input_type)) for m in kept))
    def send(call):
        reply = post(call[0], content=json.dumps(call[1]))
        assert reply.status_code < 500, reply.text
        assert reply.status_code == 200 or reply.json()["message"]

    send()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8051"}, 200),
        ({"host": "[::1]:8051"}, 200),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "localhost:1", "origin": "http://localhost:2"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "same-site", "sec-fetch-dest": "document"}, 403),
        ({"host": "127.0.0.1.example.test"}, 403),
        ({"host": "example.test", "origin": "http://example.test"}, 403),
    ],
)
def test_only_the_servers_own_origin_may_call(client, post, headers, status):
    assert post("CreatePool", {"pool": "p", "dim": 2}, headers=headers).status_code == status
    assert len(client.list_pools()) == (status == 200)
