import subprocess

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics import f1_score, mean_absolute_error, r2_score

from pickwise import limits
from pickwise.pool.cache import CACHE
from pickwise.terms import Family, Term
from pickwise_client import Strategy
from support.operations import http, operated, refused, scrape
from support.pools import begin, blobs, label_rounds
from support.processes import wait_until
from support.task_campaigns import NEW_TASKS, TAGS, TRUTH, begin_tasks, label_display, labels_of

DATA = blobs()


def of_campaign(service, name="c"):
    return {
        key[0].removeprefix("pickwise_campaign_"): value
        for key, value in scrape(service.addresses.http).items()
        if key[1:] == (name,)
    }


def test_the_metrics_of_a_working_campaign_pass_promtool(service):
    begin(service.client, DATA, 'a "b"\n\\森', budget=100, audit_share=0.5)
    label_rounds(service.client, DATA, 4, name='a "b"\n\\森')
    assert of_campaign(service, 'a "b"\n\\森')["labels"] == 40
    begin_tasks(service.client, NEW_TASKS, audit_share=0.5)
    for task in NEW_TASKS * 2:
        label_display(service.client, task, 30)
    text = http(service.addresses.http, "/metrics").content
    check = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, b"")


def test_calls_errors_and_time_are_counted_by_rpc_and_by_stage(service):
    begin(service.client, DATA)
    before = scrape(service.addresses.http)
    label_rounds(service.client, DATA, 2)
    with refused("NOT_FOUND"):
        service.client.select_display("absent", size=1)
    after = scrape(service.addresses.http)

    def rise(*key):
        return after[key] - before.get(key, 0)

    assert rise("pickwise_calls_total", "SelectDisplay", "OK") == 2
    assert rise("pickwise_calls_total", "SelectDisplay", "NOT_FOUND") == 1
    assert rise("pickwise_call_seconds_count", "SelectDisplay") == 3
    for stage in ("index", "refit", "score", "shortlist", "draw", "lease"):
        assert rise("pickwise_stage_seconds_sum", stage) > 0
    assert rise("pickwise_store_seconds_count", "append") >= 4


def test_a_campaigns_progress_follows_its_labels_leases_and_pool(service, clock):
    client = service.client
    begin(client, DATA, budget=100, classes=["0", "1", "2"])
    client.submit_labels("c", DATA.labels_of(DATA.first("0", 15) + DATA.first("1", 5)))
    client.select_display("c", size=7, lease_seconds=10)
    assert of_campaign(service)["leased_items"] == 7
    clock.now += 11
    client.select_display("c", size=4)
    client.remove_items("c", DATA.first("0"))
    wait_until(lambda: {"finished", "shared_items"} <= of_campaign(service).keys())
    assert of_campaign(service) == pytest.approx(
        {
            "pool_items": 299,
            "labels": 20,
            "leased_items": 4,
            "displayed_items_total": 11,
            "expired_items_total": 7,
            "budget_used_ratio": 0.2,
            "classes": 2,
            "class_balance_ratio": entropy([15, 5, 0], base=3),
            "last_label_timestamp_seconds": clock.now - 11,
            "shared_items": 0,
            "disputed_items": 0,
            "finished": 0,
            "should_stop": 0,
        },
        abs=1e-6,
    )
    samples = scrape(service.addresses.http)
    weights = {key[2]: samples[key] for key in samples if key[0] == "pickwise_campaign_weight"}
    assert weights == dict(client.get_campaign("c").weights)


def test_accuracy_is_the_share_of_labels_that_were_predicted(service):
    client, data = service.client, blobs(spread=0.01)
    begin(client, data, audit_share=0.5)
    client.submit_labels("c", data.labels_of([i for c in "012" for i in data.first(c, 10)]))
    assert "accuracy_ratio" not in of_campaign(service)
    ids = client.select_display("c", size=40).ids
    client.submit_labels("c", data.labels_of(ids))
    values = of_campaign(service)
    assert (values["accuracy_ratio"], values["audit_accuracy_ratio"]) == (1, 1)
    assert values["reward"] > 0
    client.submit_labels("c", dict.fromkeys(ids[:10], "other"))
    assert of_campaign(service)["accuracy_ratio"] == 0.75


def audited_and_all(client, task, predicted):
    """Labels one display, for which the platform predicted `predicted`, and returns its ids."""
    begin_tasks(client, [task], audit_share=0.4)
    client.submit_predictions(task, predicted, labels=predicted.values())
    display = label_display(client, task, 40)
    return {"audit_": display.audit_ids, "": display.ids}


@pytest.mark.parametrize("task", ["tags", "regions"])
def test_sets_have_an_f1_in_place_of_an_accuracy(service, task):
    def table(labels):
        return [[name in label for name in TAGS] for label in labels]

    predicted = {item: [TAGS[0], *tags[-1:]] for item, tags in TRUTH["tags"].items()}
    groups = audited_and_all(service.client, task, predicted)
    values = of_campaign(service, task)
    for prefix, ids in groups.items():
        truth, said = table(labels_of(task, ids).values()), table(map(predicted.get, ids))
        assert values[f"{prefix}f1_ratio"] == pytest.approx(f1_score(truth, said, average="micro"))
    assert values["classes"] == 3
    assert not {"accuracy_ratio", "r_squared"} & values.keys()


def test_numbers_have_errors_and_no_metric_of_classes(service):
    truth = TRUTH["number"]
    predicted = {item: value + 8 * np.sin(row) for row, (item, value) in enumerate(truth.items())}
    groups = audited_and_all(service.client, "number", predicted)
    values = of_campaign(service, "number")
    for prefix, ids in groups.items():
        pair = [truth[item] for item in ids], [predicted[item] for item in ids]
        found = values[f"{prefix}r_squared"], values[f"{prefix}mean_absolute_error"]
        assert found == pytest.approx((r2_score(*pair), mean_absolute_error(*pair)), rel=1e-4)
    assert not {"accuracy_ratio", "f1_ratio", "classes", "class_balance_ratio"} & values.keys()


def test_a_failing_term_is_counted_from_zero(tmp_path):
    class Raising(Term):
        name, family = "raising-for-metrics", Family.STRUCTURAL

        def score(self, items, context):
            raise ValueError

    key = "pickwise_term_failures_total", Raising.name
    with operated(tmp_path, plugins=[Raising]) as service:
        begin(service.client, DATA, strategy=Strategy([Raising.name]))
        assert scrape(service.addresses.http)[key] == 0
        service.client.select_display("c", size=2)
        assert scrape(service.addresses.http)[key] == 1


def test_only_the_last_used_campaigns_are_reported_and_never_absent_ones(service, monkeypatch):
    def reported():
        samples = scrape(service.addresses.http)
        return {key[1] for key in samples if key[0] == "pickwise_campaign_labels"}

    monkeypatch.setattr(limits, "CAMPAIGNS_IN_METRICS", limits.Limit("campaigns", 2))
    client = service.client
    begin(client, DATA, "a")
    for name in "bcd":
        client.create_campaign(name, pool="a")
    client.select_display("a", size=1)
    with refused("NOT_FOUND"):
        client.get_campaign("absent")
    assert reported() == {"a", "d"}
    client.delete_campaign("d")
    assert reported() == {"a", "c"}


def test_a_scrape_after_a_restart_loads_no_pool_and_the_next_reads_no_record(tmp_path, monkeypatch):
    with operated(tmp_path) as service:
        begin(service.client, DATA)
        label_rounds(service.client, DATA, 2)
    with operated(tmp_path) as service:
        held, records, read = CACHE.nbytes, [], service.engine.store.read
        wait_until(lambda: "shared_items" in of_campaign(service))
        first = of_campaign(service)
        assert (first["labels"], first["pool_items"], CACHE.nbytes) == (20, 300, held)

        def counting(*arguments):
            tail = read(*arguments)
            records.extend(tail.records)
            return tail

        monkeypatch.setattr(service.engine.store, "read", counting)
        assert (of_campaign(service), records) == (first, [])
