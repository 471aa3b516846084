import dataclasses
import inspect
import threading

import numpy as np
import pytest

import pickwise
from pickwise.pool.cache import CACHE
from pickwise.terms import Family, Term
from pickwise_client import Client, PickwiseError, Strategy
from support.pools import begin, blobs, label_rounds
from support.processes import Server, wait_until
from support.task_campaigns import NEW_TASKS, begin_tasks, labels_of

DATA = blobs((150, 150, 40), spread=0.9)


def comparable(value):
    """Without the times, which differ between any two runs."""
    if dataclasses.is_dataclass(value):
        return {k: comparable(v) for k, v in vars(value).items() if k not in ("expires_at", "time")}
    if isinstance(value, list):
        return list(map(comparable, value))
    if isinstance(value, dict):
        return {key: comparable(part) for key, part in value.items()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def every_call(client):
    """What a campaign's whole life returns, by the name of the client's method."""
    said = {}

    def call(name, *arguments, keep=lambda result: result, **options):
        result = getattr(client, name)(*arguments, **options)
        said.setdefault(name, []).append(comparable(keep(result)))
        return result

    call("create_pool", "p", 8)
    call("add_items", "p", DATA.ids, DATA.vectors, {"row": range(len(DATA.ids))})
    call("create_campaign", "c", "p", seed=5, audit_share=0.1, keep=lambda made: made.weights)
    for _ in range(4):
        call("submit_labels", "c", DATA.labels_of(call("select_display", "c", 10).ids))
    held = call("select_display", "c", 5)
    call("renew_lease", "c", held, 900, keep=lambda expiry: expiry > held.expires_at)
    call("replace_item", "c", held.ids[0])
    call("release_lease", "c", held)
    call("triage", "c", ["x", "y"], DATA.vectors[:2] + 0.5, rate=0.5)
    call("synthesise_query", "c")
    call("predict", "c", DATA.ids[:20])
    call("prediction_pages", "c", keep=list)
    call("labelled_items", "c", keep=lambda items: [(item.id, item.label) for item in items])
    for name in ("labels", "pseudo_labels", "diagnose", "review_labels"):
        call(name, "c")
    call("submit_predictions", "c", DATA.ids, labels=DATA.truth.values())
    call("submit_scores", "c", DATA.ids, DATA.vectors[:, 0])
    begin_tasks(client, NEW_TASKS)
    call("submit_regions", "regions", {"i1": [("car", 0.5), ("car", 0.9)], "i2": []})
    for task in NEW_TASKS:
        for _ in range(2):
            call("submit_labels", task, labels_of(task, call("select_display", task, 15).ids))
        call("predict", task, ["i1", "i2"])
        for name in ("labels", "pseudo_labels", "diagnose", "review_labels"):
            call(name, task)
    call("submit_labels", "c", {DATA.ids[0]: "1"}, annotator="lead", final=True)
    call("select_display", "c", 3, review=True, keep=lambda display: display.ids)
    call("list_displays", "c", keep=list)
    call("set_aside_items", "c", count=5)
    call("test_items", "c")
    call("export_model", "c", keep=len)
    call("create_pool", "q", 4)
    call("add_items", "q", DATA.ids, DATA.vectors[:, :4])
    call("compare_embeddings", "c", ["q"], keep=lambda found: [one.pool for one in found.scores])
    call("clone_campaign", "c", "d", "q", keep=lambda made: made.campaign.labels)
    call("map_classes", "d", {"0": "zero"}, keep=lambda campaign: dict(campaign.class_counts))
    call("split_class", "d", "1", ["a", "b"])
    call("erase_items", "q", DATA.ids[:2])
    call("update_campaign", "c", budget=70, keep=lambda campaign: campaign.weights)
    call("select_display", "c", 10)
    call("get_campaign", "c", keep=lambda campaign: campaign.weights)
    call("list_campaigns", keep=lambda found: [campaign.name for campaign in found])
    call("search", "p", ids=DATA.ids[:2])
    call("get_items", "p", DATA.ids[:3], with_vectors=True)
    call("remove_items", "p", DATA.ids[:5])
    call("item_ids", "p", keep=list)
    call("get_pool", "p")
    call("delete_campaign", "c")
    call("delete_pool", "p")
    call("list_pools")
    return said


@pytest.mark.parametrize("exact_items", [8192, 0], ids=["small-pool", "large-pool"])
def test_every_call_answers_as_a_server_does(tmp_path, exact_items):
    with (
        Server(tmp_path, "--exact-items", str(exact_items)) as server,
        Client(server.address) as remote,
    ):
        expected = every_call(remote)
    with pickwise.local(exact_items=exact_items) as client:
        said = every_call(client)
    methods = {name for name, _ in inspect.getmembers(Client) if not name.startswith("_")}
    assert said.keys() == methods - {"close"}
    for name in said:
        assert said[name] == expected[name], name


def test_a_folder_keeps_the_state_for_the_next_client_and_for_a_server(tmp_path):
    with pickwise.local(tmp_path / "data") as client:
        begin(client, DATA)
        labelled = DATA.labels_of(label_rounds(client, DATA, 1)[0].ids)
    with pickwise.local(str(tmp_path / "data")) as client:
        assert client.labels("c") == labelled
    with Server(tmp_path) as server, Client(server.address) as remote:
        assert remote.labels("c") == labelled


def test_without_a_folder_nothing_is_left_on_disk_or_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = CACHE.nbytes
    with pickwise.local() as client:
        begin(client, DATA)
        label_rounds(client, DATA, 2)
        client.diagnose("c")
        assert list(tmp_path.iterdir()) and before < CACHE.nbytes < CACHE.limit < np.inf
    assert not list(tmp_path.iterdir()) and CACHE.nbytes <= before


def test_two_clients_do_not_share_their_pools_and_one_outlives_the_other():
    with pickwise.local() as first:
        begin(first, DATA)
        with pickwise.local() as second:
            assert second.list_pools() == []
        assert len(first.select_display("c", 3).ids) == 3
    with pytest.raises(PickwiseError, match="closed"):
        first.list_pools()


def test_a_cell_that_is_run_again_takes_over_its_folder(tmp_path):
    with pickwise.local(tmp_path) as earlier:
        begin(earlier, DATA)
        earlier.submit_labels("c", {"i0": "kept"})
        with pickwise.local(tmp_path) as later:
            assert later.labels("c") == {"i0": "kept"}
            with pytest.raises(PickwiseError, match="taken over"):
                earlier.submit_labels("c", {"i1": "lost"})
            with pytest.raises(PickwiseError, match="must be a list"):
                pickwise.local(tmp_path, plugins=Term)
            assert later.labels("c") == {"i0": "kept"}


def test_a_class_from_the_notebook_is_a_plugin():
    class Last(Term):
        name, family = "last", Family.STRUCTURAL

        def score(self, items, context):
            return items.rows.astype("f4")

    with pickwise.local(plugins=[Last]) as client:
        begin(client, DATA, strategy=Strategy(["last"], "frozen", "top", diversity=0))
        assert client.select_display("c", 1).ids == DATA.ids[-1:]


def test_a_call_that_runs_out_of_time_leases_nothing():
    may_end = threading.Event()

    class Slow(Term):
        name, family = "slow", Family.STRUCTURAL

        def score(self, items, context):
            may_end.wait(30)
            return items.squared_norms

    with pickwise.local(plugins=[Slow]) as client:
        begin(client, DATA, strategy=Strategy(["slow"]))
        client.timeout = 0.5
        with pytest.raises(PickwiseError) as refusal:
            client.select_display("c", 5)
        assert refusal.value.code == "DEADLINE_EXCEEDED"
        may_end.set()
        client.timeout = 60
        wait_until(lambda: len(client.select_display("c", 1000).ids) == len(DATA.ids))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"plugins": "module:Class"}, "must be a list"),
        ({"plugins": ["nowhere:Nothing"]}, "nowhere"),
        ({"timeout": None}, "timeout must be"),
        ({"data_dir": ""}, "data_dir is empty"),
        ({"memory_limit": 4}, "must be bytes"),
        ({"data_dir": __file__}, "test_local.py"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(PickwiseError, match=cause):
        pickwise.local(**options)
