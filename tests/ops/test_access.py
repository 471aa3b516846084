import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass

from pickwise.api.methods import SERVICE
from pickwise.api.tokens import Tokens, parse_tokens
from pickwise.errors import InvalidError
from pickwise_client import WITHDRAW, Client, PickwiseError
from pickwise_client.v1 import pools_pb2
from support.docs import code_blocks
from support.operations import CALLS, http, operated, refused
from support.pools import begin, blobs

ACCESS = """
root = {secret = "s-root", role = "admin"}
reviewer = {secret = "s-reviewer", role = "reviewer"}
labeller = {secret = "s-labeller", role = "labeller"}
reader = {secret = "s-reader", role = "read-only"}
prometheus = {secret = "s-metrics", role = "metrics"}
pool-a = {secret = "s-pool", role = "admin", pools = ["a"]}
campaign-a = {secret = "s-campaign", role = "admin", campaigns = ["a", "new"]}
nothing = {secret = "s-nothing", role = "admin", pools = []}
"""
DATA = blobs((10, 10))
METHODS = set(SERVICE.methods_by_name)
# Written out, so that a new method is not opened to a role by accident.
READER = {
    *("GetPool", "ListPools", "GetItems", "ListItems", "SearchItems"),
    *("GetCampaign", "ListCampaigns", "ListLabels", "ReviewLabels"),
    *("Predict", "ListPredictions", "Diagnose", "SynthesiseQuery"),
    *("ListDisplays", "ListTestItems", "CompareEmbeddings", "ExportModel"),
}
LABELLER = READER | {"SelectDisplay", "ReplaceItem", "RenewLease", "ReleaseLease", "SubmitLabels"}


@pytest.fixture
def locked(tmp_path):
    with operated(tmp_path, token="s-root", tokens=Tokens(parse_tokens(ACCESS))) as service:
        for name in ("a", "b"):
            begin(service.client, DATA, name)
        yield service


def statuses(service, token, name="absent"):
    """Calls every method, on the pool and the campaign of this name."""
    found, metadata = {}, [("authorization", f"Bearer {token}")] if token else []
    with grpc.insecure_channel(service.addresses.grpc) as channel:
        for method in SERVICE.methods:
            fields = {"pool", "campaign", "source"} & set(method.input_type.fields_by_name)
            request = GetMessageClass(method.input_type)(**dict.fromkeys(fields, name))
            try:
                channel.unary_unary(CALLS + method.name)(request.SerializeToString(), 60, metadata)
                found[method.name] = "OK"
            except grpc.RpcError as error:
                found[method.name] = error.code().name
    return found


def allowed(service, token, name="absent"):
    found = statuses(service, token, name)
    assert "UNAUTHENTICATED" not in found.values()
    return {method for method, status in found.items() if status != "PERMISSION_DENIED"}


@pytest.mark.parametrize("token", [None, "wrong", "s-roo", "S-ROOT"])
def test_no_method_answers_without_a_known_token(locked, token):
    assert set(statuses(locked, token, "a").values()) == {"UNAUTHENTICATED"}
    for path, body in (("/metrics", None), (CALLS + "ListPools", {})):
        assert http(locked.addresses.http, path, token, body).status_code == 401


def test_each_role_may_call_its_own_methods_and_no_others(locked):
    assert allowed(locked, "s-root") == METHODS
    assert allowed(locked, "s-reviewer") == LABELLER
    assert allowed(locked, "s-labeller") == LABELLER
    assert allowed(locked, "s-reader") == READER
    assert allowed(locked, "s-metrics") == set()


def test_finals_and_review_displays_need_a_reviewer(locked):
    def statuses_for(token):
        answers = [{"id": "i0", "label": {"className": token}}]
        calls = {
            "SubmitLabels": {"campaign": "a", "answers": answers, "final": True},
            "SelectDisplay": {"campaign": "a", "size": 1, "review": True},
        }
        address = locked.addresses.http
        return [
            http(address, CALLS + name, token, body).status_code for name, body in calls.items()
        ]

    assert statuses_for("s-reviewer") == [200, 200]
    assert statuses_for("s-labeller") == [403, 403]
    with Client(locked.addresses.grpc, "s-labeller") as client:
        with refused("PERMISSION_DENIED", "takes the role reviewer"):
            client.submit_labels("a", {"i0": WITHDRAW}, final=True)
        client.submit_labels("a", {"i0": WITHDRAW})
        assert client.labels("a")["i0"] == "s-reviewer"


def test_a_clone_needs_its_source_in_scope_and_a_pool_that_the_token_may_change(locked):
    for token, source, pool in (
        ("s-pool", "b", "a"),
        ("s-pool", "a", "b"),
        ("s-pool", "b", None),
        ("s-campaign", "a", None),
    ):
        with Client(locked.addresses.grpc, token) as client, refused("PERMISSION_DENIED", "scope"):
            client.clone_campaign(source, "new", pool=pool)
    with Client(locked.addresses.grpc, "s-pool") as client:
        assert client.clone_campaign("a", "new").campaign.pool == "a"


def test_a_comparison_needs_every_pool_in_scope(locked):
    with (
        Client(locked.addresses.grpc, "s-pool") as client,
        refused("PERMISSION_DENIED", "pool 'b'"),
    ):
        client.compare_embeddings("a", ["a", "b"])


def test_a_platforms_regions_and_scores_need_an_admin_of_the_campaign(locked):
    locked.client.create_campaign("new", pool="b", task="regions")
    calls = (
        lambda client: client.submit_regions("new", {"i1": [("car", 0.5)]}),
        lambda client: client.submit_scores("new", ["i1"], [1]),
    )
    for call in calls:
        for token in ("s-labeller", "s-pool"):
            with Client(locked.addresses.grpc, token) as client, refused("PERMISSION_DENIED"):
                call(client)
        with Client(locked.addresses.grpc, "s-campaign") as client:
            call(client)
    abstained = locked.client.select_display("new", 1).abstained
    assert not {"region-doubt", "platform-score"} & abstained.keys()


def test_roles_and_scopes_hold_over_http(locked):
    def status(token, campaign):
        request = {"campaign": campaign, "size": 2}
        return http(locked.addresses.http, CALLS + "SelectDisplay", token, request).status_code

    assert [status("s-labeller", "b"), status("s-reader", "b")] == [200, 403]
    assert [status("s-pool", "a"), status("s-pool", "b")] == [200, 403]


@pytest.mark.parametrize("token", ["s-pool", "s-campaign", "s-nothing"])
def test_a_scoped_token_can_do_nothing_to_another_pool_or_campaign(locked, token):
    assert allowed(locked, token, "b") == {"ListPools", "ListCampaigns"}


def test_lists_hold_only_what_is_in_scope(locked):
    locked.client.create_campaign("a2", pool="a")
    for token, pools, campaigns in (
        ("s-pool", ["a"], ["a", "a2"]),
        ("s-campaign", ["a"], ["a"]),
        ("s-nothing", [], []),
    ):
        with Client(locked.addresses.grpc, token) as client:
            assert [pool.name for pool in client.list_pools()] == pools
            assert [campaign.name for campaign in client.list_campaigns()] == campaigns


def test_a_pool_in_scope_comes_with_its_campaigns(locked):
    assert allowed(locked, "s-pool", "a") == METHODS


def test_a_campaign_in_scope_comes_with_reading_its_pool_but_not_changing_it(locked):
    with Client(locked.addresses.grpc, "s-campaign") as client:
        ids = client.select_display("a", size=3).ids
        client.submit_labels("a", DATA.labels_of(ids))
        assert client.get_items("a", ids).ids == ids
        for change in (
            lambda: client.remove_items("a", ids),
            lambda: client.add_items("a", ["x"], DATA.vectors[:1]),
            lambda: client.triage("a", ["x"], DATA.vectors[:1], rate=1),
            lambda: client.create_campaign("new", pool="b"),  # which would make b readable
        ):
            with refused("PERMISSION_DENIED", "scope"):
                change()


def test_every_chunk_of_a_stream_is_checked_against_the_scope(locked):
    items = pools_pb2.Items(ids=["x"], vectors={"values": [1.0] * 8})
    chunks = [pools_pb2.StreamItemsRequest(pool=pool, items=items) for pool in ("a", "b")]
    with grpc.insecure_channel(locked.addresses.grpc) as channel:
        stream = channel.stream_unary(CALLS + "StreamItems", type(chunks[0]).SerializeToString)
        with pytest.raises(grpc.RpcError) as refusal:
            stream(iter(chunks), 60, [("authorization", "Bearer s-pool")])
    assert refusal.value.code() == grpc.StatusCode.PERMISSION_DENIED
    assert [pool.size for pool in locked.client.list_pools()] == [21, 20]


def test_metrics_need_a_token_with_no_scope_and_probes_need_none(locked):
    address = locked.addresses.http
    tokens = "s-metrics", "s-reader", "s-pool"
    assert [http(address, "/metrics", token).status_code for token in tokens] == [200, 200, 403]
    assert [http(address, path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_a_browser_gives_the_token_as_its_password(locked):
    address = locked.addresses.http
    assert http(address, "/metrics", auth=("anyone", "s-reader")).status_code == 200
    assert http(address, "/metrics", auth=("s-reader", "wrong")).status_code == 401
    assert http(address, "/metrics", headers={"authorization": "Basic %%%a"}).status_code == 401


def test_the_client_takes_its_token_from_the_environment(locked, monkeypatch):
    monkeypatch.setenv("PICKWISE_TOKEN", "s-reader\n")
    with Client(locked.addresses.grpc) as client:
        assert len(client.list_pools()) == 2


def test_the_client_refuses_a_token_that_no_header_can_carry_without_quoting_it():
    with pytest.raises(PickwiseError, match="printable ASCII") as refusal:
        Client(token="hunter\n2")
    assert "hunter" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no token"),
        ("[a]\nsecret = hunter2", "not valid TOML.*line 2"),
        ('secret = "hunter2"', r"under a line \[NAME\]"),
        ('[a]\nsecret = "hunter2"', "needs a role"),
        ('[a]\nsecret = "hunter2"\nrole = "owner"', "admin, reviewer, labeller, read-only"),
        ('[a]\nrole = "admin"', "needs a secret"),
        ('[a]\nsecret = ""\nrole = "admin"', "printable ASCII"),
        ('[a]\nsecret = "hunter2 x"\nrole = "admin"', "no spaces"),
        ('[a]\nsecret = "hunter2"\nrole = "admin"\npool = ["p"]', "has 'pool'"),
        ('[a]\nsecret = "hunter2"\nrole = "admin"\npools = "p"', "list of names"),
        ('[a]\nsecret = "hunter2"\nrole = "metrics"\npools = ["p"]', "cannot have a scope"),
        ('a = {secret="hunter2", role="admin"}\nb = {secret="hunter2", role="admin"}', "share"),
    ],
)
def test_a_faulty_access_file_is_refused_without_quoting_a_secret(text, cause):
    with pytest.raises(InvalidError, match=cause) as refusal:
        Tokens(parse_tokens(text))
    assert "hunter2" not in str(refusal.value)


def test_the_access_file_in_the_manual_is_accepted():
    holders = [holder for _, holder in parse_tokens(code_blocks("docs/security.md", "toml")[0])]
    assert {holder.role for holder in holders} == {
        "admin",
        "reviewer",
        "labeller",
        "read-only",
        "metrics",
    }


def test_weights_come_only_from_a_campaign_that_the_token_may_read(locked):
    with Client(locked.addresses.grpc, "s-pool") as client:
        with refused("PERMISSION_DENIED", "reading weights on campaign 'b'"):
            client.create_campaign("next", "a", weights_from="b")
        assert client.create_campaign("next", "a", weights_from="a").pool == "a"
