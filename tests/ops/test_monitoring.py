"""The dashboard, the alerts and the manual, against a real Prometheus scraping a real server."""

import json
import math
import re
import subprocess
import time
from unittest.mock import patch

import pytest
import yaml

from pickwise.api import upkeep
from pickwise.api.tokens import Holder, Role, Tokens
from pickwise.pool.cache import CACHE
from pickwise.pool.memory import MEMORY
from pickwise.store.sqlite import SqliteStore
from pickwise.terms import Family, Term
from pickwise_client import Strategy
from support.docs import ROOT
from support.operations import http, operated
from support.pools import begin, blobs, label_rounds
from support.processes import Process, free_port, wait_until
from support.service import Clock
from support.task_campaigns import begin_tasks, label_display

FILES = ROOT / "deploy/helm/pickwise/files"
RULES = [
    rule
    for group in yaml.safe_load((FILES / "alerts.yaml").read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
]
ALERTS = {rule["alert"] for rule in RULES}
MANUAL = ROOT / "docs/operations.md"
# By the campaign that has them.
OWN_METRICS = {"tags": "f1_ratio", "number": "r_squared|absolute_error", "team": "annotator|drift"}


class Failing(Term):
    name, family = "failing", Family.STRUCTURAL

    def score(self, items, context):
        raise ValueError


class Prometheus(Process):
    """With the Compose file's configuration, on loopback and quicker."""

    def __init__(self, folder, target, token):
        config = yaml.safe_load((ROOT / "deploy/compose/prometheus.yaml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(FILES / "alerts.yaml")]
        config["scrape_configs"][0] |= {
            "authorization": {"credentials": token},
            "static_configs": [{"targets": [target]}],
        }
        (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
        self.address = f"127.0.0.1:{free_port()}"
        command = [
            "prometheus",
            f"--config.file={folder / 'prometheus.yaml'}",
            f"--storage.tsdb.path={folder / 'series'}",
            f"--web.listen-address={self.address}",
        ]
        super().__init__(command, folder / "prometheus.log")

    def is_ready(self):
        return "Server is ready" in self.output

    def get(self, path, **params):
        return (
            http(self.address, f"/api/v1/{path}", params=params).raise_for_status().json()["data"]
        )

    def values(self, query):
        return [float(series["value"][1]) for series in self.get("query", query=query)["result"]]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("monitoring"), blobs()
    clock = Clock()
    clock.now = time.time() - 3600
    tokens = Tokens([("admin", Holder("admin")), ("scraper", Holder("prometheus", Role.METRICS))])
    with (
        patch.object(MEMORY, "limit", 2**30),  # as `pickwise serve` sets it
        patch.object(CACHE, "limit", 2**30),
        patch.object(upkeep, "REST", 0),
        operated(folder, SqliteStore(folder, clock), [Failing], "admin", tokens=tokens) as service,
        Prometheus(folder, service.addresses.http, "scraper") as prometheus,
    ):
        client = service.client
        begin(client, data, budget=65, audit_share=0.5)
        client.create_campaign("broken", pool="c", strategy=Strategy(["failing"]))
        begin_tasks(client, ["number", "tags"], audit_share=0.5)
        for task in ("number", "tags") * 2:
            label_display(client, task, 30)
        client.create_campaign("team", pool="c")
        for annotator in ("ann", "bob"):
            client.submit_labels("team", data.labels_of(data.ids[::5]), annotator=annotator)
        clock.now += 3600
        client.add_items("c", [f"later{row}" for row in range(300)], data.vectors + 0.01)
        data.truth |= {f"later{row}": data.truth[item] for row, item in enumerate(data.ids)}
        for rounds in (5, 1):  # a rate needs a scrape before the work and one after
            label_rounds(client, data, rounds)
            client.select_display("broken", size=1)
            labels = client.get_campaign("c").labels
            wait_until(lambda n=labels: n in prometheus.values("pickwise_campaign_labels"))
            scrapes = prometheus.values("count_over_time(up[1h])")
            wait_until(lambda n=scrapes: prometheus.values("count_over_time(up[1h])") > n)
        wait_until(lambda: prometheus.values("pickwise_campaign_annotator_reliability_ratio"))
        wait_until(lambda: prometheus.values('pickwise_campaign_drift_ratio{campaign="team"}'))
        yield prometheus


def test_every_query_of_the_dashboard_has_data(prometheus):
    dashboard = json.loads((FILES / "dashboard.json").read_text())
    queries = [
        target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())
    ]
    assert len(queries) > 20
    for query in queries:
        campaign = next((name for name, own in OWN_METRICS.items() if re.search(own, query)), "c")
        values = prometheus.values(
            query.replace("$__rate_interval", "1h").replace("$campaign", campaign)
        )
        assert values and all(map(math.isfinite, values)), query
    (variable,) = (each for each in dashboard["templating"]["list"] if each["type"] == "query")
    series, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    names = prometheus.get(f"label/{label}/values", **{"match[]": series})
    assert names == ["broken", "c", "number", "tags", "team"]


def test_every_series_that_an_alert_names_exists_and_a_real_one_fires(prometheus):
    for rule in RULES:
        for selector in re.findall(
            r"\b(?:(?:campaign:)?pickwise_[\w:]+|up)\b(?:\{[^}]*\})?", rule["expr"]
        ):
            assert prometheus.values(selector), selector
    wait_until(lambda: prometheus.values('ALERTS{alertname="PickwiseBudgetNearlyUsed"}'))


def test_the_manual_lists_every_metric_and_every_alert(prometheus):
    text = MANUAL.read_text()
    served = {name for name in prometheus.get("metadata") if name.startswith("pickwise_")}
    assert set(re.findall(r"`(pickwise_\w+)`", text)) == served
    assert set(re.findall(r"^\| `(Pickwise\w+)`", text, re.MULTILINE)) == ALERTS


def test_every_alert_passes_its_rule_test():
    files = sorted(ROOT.glob("deploy/alerts-test*.yaml"))
    tests = [test for file in files for test in yaml.safe_load(file.read_text())["tests"]]
    assert {test["name"] for test in tests} == ALERTS
    result = subprocess.run(["promtool", "test", "rules", *files], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
