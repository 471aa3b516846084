"""The OpenAPI description, against what the JSON interface really takes and gives."""

import jsonschema
import pytest

from pickwise.api.methods import SERVICE
from support.operations import CALLS
from support.operations import http as get
from support.pools import blobs

DATA = blobs((20, 20, 20), dim=4, spread=1)
POOL, CAMPAIGN = {"pool": "p"}, {"campaign": "c"}
SOME = {"ids": DATA.ids[:2]}
VECTORS = {"values": DATA.vectors[:2].ravel().tolist()}
ITEMS = {
    "ids": DATA.ids,
    "vectors": {"values": DATA.vectors.ravel().tolist()},
    "attributes": [{"name": "x", "numbers": ["NaN", *range(59)]}],
}


def answers(labels):
    return {"answers": [{"id": item, "label": {"className": labels[item]}} for item in labels]}


STORY = [
    ("CreatePool", POOL | {"dim": 4, "geometry": "GEOMETRY_FEATURES"}),
    ("AddItems", POOL | {"items": ITEMS}),
    ("GetPool", POOL),
    ("ListPools", {}),
    ("ListItems", POOL),
    ("GetItems", POOL | SOME | {"withVectors": True}),
    ("SearchItems", POOL | {"vectors": VECTORS}),
    ("CreateCampaign", POOL | CAMPAIGN | {"settings": {"seed": "18446744073709551615"}}),
    ("SubmitLabels", CAMPAIGN | answers(DATA.labels_of(DATA.ids[::2]))),
    ("SubmitLabels", CAMPAIGN | answers({"i0": "1"}) | {"annotator": "bob"}),
    ("SelectDisplay", CAMPAIGN | {"size": 2, "within": {"ids": ["i1", "i3"]}}),
    ("SelectDisplay", CAMPAIGN | {"size": 2, "review": True, "annotator": "lead"}),
    ("RenewLease", CAMPAIGN | {"display": 1}),
    ("ListDisplays", CAMPAIGN),
    ("ReplaceItem", CAMPAIGN | {"id": "i1"}),
    ("ReleaseLease", CAMPAIGN | {"display": 1}),
    ("TriageItems", CAMPAIGN | {"items": {"ids": ["a", "b"], "vectors": VECTORS}, "rate": 0.5}),
    ("SynthesiseQuery", CAMPAIGN),
    ("ListLabels", CAMPAIGN),
    ("ReviewLabels", CAMPAIGN),
    ("SetAsideItems", CAMPAIGN | {"count": 3}),
    ("ListTestItems", CAMPAIGN),
    ("Predict", CAMPAIGN | SOME),
    ("ListPredictions", CAMPAIGN),
    ("Diagnose", CAMPAIGN),
    ("ExportModel", CAMPAIGN),
    ("SubmitPredictions", CAMPAIGN | SOME | {"labels": ["0", "1"]}),
    ("SubmitScores", CAMPAIGN | SOME | {"scores": [1, 2.5]}),
    ("CreatePool", {"pool": "other", "dim": 4}),
    ("AddItems", {"pool": "other", "items": ITEMS}),
    ("CompareEmbeddings", CAMPAIGN | {"pools": ["other"]}),
    ("UpdateCampaign", CAMPAIGN | {"budget": 100}),
    ("MapClasses", CAMPAIGN | {"names": {"0": "zero"}}),
    ("SplitClass", CAMPAIGN | {"className": "1", "into": ["1a", "1b"]}),
    ("CloneCampaign", {"source": "c", "campaign": "copy"}),
    ("CreateCampaign", POOL | {"campaign": "r", "settings": {"task": "regions"}}),
    ("SubmitRegions", {"campaign": "r", "items": [{"id": "i1", "regions": []}]}),
    ("GetCampaign", CAMPAIGN),
    ("ListCampaigns", {}),
    ("RemoveItems", POOL | SOME),
    ("EraseItems", POOL | SOME),
    *(("DeleteCampaign", {"campaign": name}) for name in ("c", "copy", "r")),
    ("DeletePool", POOL),
]


@pytest.fixture
def description(http):
    return http.get("/openapi.json").raise_for_status().json()


def check(description, body, value):
    schema = body["content"]["application/json"]["schema"]
    schemas = description["components"]["schemas"].items()
    strict = {name: one | {"additionalProperties": False} for name, one in schemas}
    root = schema | {"components": {"schemas": strict}}
    jsonschema.Draft202012Validator(root).validate(value)


def test_every_method_takes_and_gives_what_is_described(description, post):
    served = {CALLS + method.name for method in SERVICE.methods if not method.client_streaming}
    assert {CALLS + method for method, _ in STORY} == description["paths"].keys() == served
    for method, request in STORY:
        operation, reply = description["paths"][CALLS + method]["post"], post(method, request)
        assert reply.status_code == 200, (method, reply.text)
        check(description, operation["requestBody"], request)
        check(description, operation["responses"]["200"], reply.json())


@pytest.mark.parametrize("request_", [{"sizes": 1}, {"size": [1]}, {"size": -1}, {"within": []}])
def test_what_the_description_forbids_is_refused_as_described(description, post, request_):
    operation = description["paths"][CALLS + "SelectDisplay"]["post"]
    with pytest.raises(jsonschema.ValidationError):
        check(description, operation["requestBody"], request_)
    reply = post("SelectDisplay", request_)
    assert reply.status_code == 400
    check(description, description["components"]["responses"]["Refusal"], reply.json())


def test_the_description_has_the_protos_comments_and_takes_any_token(locked):
    assert get(locked, "/openapi.json").status_code == 401
    schemas = get(locked, "/openapi.json", "secret").json()["components"]["schemas"]
    lease = schemas["SelectDisplayRequest"]["properties"]["leaseSeconds"]
    assert lease == {"description": "One hour if unset.", "type": "number", "format": "double"}
