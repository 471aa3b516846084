import threading
import time

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from pickwise.terms import Family, Scope, Term, guard
from pickwise_client import PickwiseError, Strategy
from support.pools import begin, blobs, label_rounds
from support.processes import wait_until
from support.service import running

DATA = blobs((40, 40, 40))
SEVEN_TERMS = ["unexplored", "margin", "entropy", "balance", "density", "inlier", "distance"]


def raises(count):
    raise RuntimeError("out of luck")


def exits(count):
    raise SystemExit(3)


FAULTS = {
    "RuntimeError: out of luck": raises,
    "SystemExit": exits,
    "returned NaN": lambda count: np.r_[np.ones(count - 1), np.nan],
    "returned shape": lambda count: np.ones((count, 2)),
    "returned shape ()": lambda count: None,
    "ValueError": lambda count: ["high"] * count,
}


def counted(service):
    text = httpx.get(f"http://{service.addresses.http}/metrics").text
    return sum(
        sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == "pickwise_term_failures_total" and sample.labels["term"] == "shaky"
    )


def shaky(where):
    class Shaky(Term):
        name, family = "shaky", Family.ORACLE
        scope = Scope.SHORTLIST if where == "beside" else where
        fault = None

        def score(self, items, context):
            fault = where != "beside" and type(self).fault
            return fault(len(items)) if fault else items.vectors[:, 0]

        if where == "beside":

            def beside(self, items, pick):
                return (type(self).fault or np.ones)(len(items))

    return Shaky


@pytest.mark.parametrize("where", [*Scope, "beside"])
def test_a_term_that_fails_is_left_out_named_and_counted_and_comes_back(tmp_path, where):
    term = shaky(where)
    with running(tmp_path, plugins=[term]) as service:
        begin(service.client, DATA, strategy=Strategy(["margin", "shaky"]))
        # The first fault meets a campaign with no labels, and the others one with a model.
        for reason, term.fault in FAULTS.items():
            before = counted(service)
            (display,) = label_rounds(service.client, DATA, 1)
            assert len(set(display.ids)) == 10
            assert list(display.failed) == ["shaky"]
            assert reason in display.failed["shaky"]
            assert counted(service) == before + 1
        term.fault = None
        display = service.client.select_display("c", size=10)
        assert not display.failed
        assert set(display.term_versions) == {"margin", "shaky"}


@pytest.mark.parametrize("where", [Scope.POOL, Scope.SHORTLIST])
def test_a_term_that_hangs_is_called_once_and_displays_go_on_without_it(tmp_path, where):
    term, release, calls = shaky(where), threading.Event(), []
    term.fault = lambda count: calls.append(count) or release.wait(120)
    with running(tmp_path, plugins=[term], term_seconds=0.5) as service:
        begin(service.client, DATA, strategy=Strategy(["shaky"]))
        before = counted(service)
        try:
            first, second = label_rounds(service.client, DATA, 2)
        finally:
            release.set()
        assert len({*first.ids, *second.ids}) == 20
        assert "longer than 0.5 s" in first.failed["shaky"]
        assert "still running" in second.failed["shaky"]
        assert (len(calls), counted(service)) == (1, before + 2)


def test_the_timeout_covers_all_of_a_terms_calls_for_one_display(tmp_path):
    term, calls = shaky("beside"), []
    term.fault = lambda count: calls.append(time.sleep(0.1)) or np.ones(count)
    with running(tmp_path, plugins=[term], term_seconds=0.5) as service:
        begin(service.client, DATA, strategy=Strategy(["shaky"]))
        display = service.client.select_display("c", size=30)
    assert (len(display.ids), display.failed) == (30, {"shaky": "took longer than 0.5 s"})
    assert len(calls) <= 5


def test_a_hang_costs_only_its_own_campaign_until_too_many_have_one(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "MOST_HUNG", 2)
    term, release = shaky(Scope.SHORTLIST), threading.Event()
    with running(tmp_path, plugins=[term], term_seconds=0.5) as service:
        client = service.client

        def failure(campaign, hangs=False):
            term.fault = (lambda count: release.wait(120)) if hangs else None
            return client.select_display(campaign, size=2).failed.get("shaky")

        begin(client, DATA, strategy=Strategy(["shaky"]))
        for name in ("d", "e"):
            client.create_campaign(name, "c", Strategy(["shaky"]))
        try:
            assert "longer than" in failure("c", hangs=True)
            assert failure("d") is None
            assert "longer than" in failure("d", hangs=True)
            assert failure("e") == "it hangs in 2 other campaigns"
        finally:
            release.set()
        wait_until(lambda: failure("c") is None)


def test_a_campaign_goes_on_when_its_term_is_no_longer_installed(tmp_path):
    with running(tmp_path, plugins=[shaky(Scope.POOL)]) as service:
        begin(service.client, DATA, strategy=Strategy(["shaky"]))
    with running(tmp_path) as service:
        display = service.client.select_display("c", size=10)
    assert len(display.ids) == 10
    assert "unknown term 'shaky'" in display.failed["shaky"]


def test_a_term_abstains_from_a_task_that_it_does_not_support(tmp_path):
    term = shaky(Scope.POOL)
    term.tasks, term.fault = ("number", "tags"), raises
    with running(tmp_path, plugins=[term]) as service:
        begin(service.client, DATA, strategy=Strategy(["shaky", "density"]))
        display = service.client.select_display("c", size=10)
    assert display.abstained == {"shaky": "does not support the task 'class'"}
    assert (list(display.contributions), display.failed) == (["density"], {})


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("autto", "unknown strategy 'autto'; known: 'auto', .*'maxmin'"),
        (Strategy(["margn"]), "unknown term 'margn'; known: .*'margin'.*'unexplored'"),
        (Strategy([], policy="ppo"), "unknown policy 'ppo'; known: .*'frozen'"),
        (Strategy([], draw="best"), "unknown draw 'best'; known: .*'top'"),
        (
            Strategy([], draw="top"),
            "policy 'gradient' learns from draw 'coverage', 'graded-coverage'; with",
        ),
        (Strategy(SEVEN_TERMS, "q-discrete"), "policy 'q-discrete' takes at most 6 terms"),
    ],
)
def test_a_strategy_that_cannot_work_is_refused_with_what_would(client, strategy, message):
    with pytest.raises(PickwiseError, match=message):
        begin(client, DATA, strategy=strategy)
