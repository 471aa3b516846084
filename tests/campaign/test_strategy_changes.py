"""Changing the strategy of a campaign that is under way."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from pickwise_client import Strategy, TermChoice
from support.operations import gate, refused
from support.pools import begin, blobs, label_rounds
from support.service import running

DATA = blobs((40, 40, 40), spread=1)
MARGIN, DENSITY = TermChoice("margin", 2), TermChoice("density", 0.4)


@pytest.fixture
def learned(client):
    begin(client, DATA, strategy=Strategy([MARGIN, DENSITY]))
    label_rounds(client, DATA, 3)
    weights = dict(client.get_campaign("c").weights)
    assert weights["margin"] != 2
    assert weights["density"] != 0.4
    return weights


def test_the_next_display_has_the_new_terms_and_only_their_pins(client):
    begin(client, DATA, pinned_weights={"margin": 3, "diversity": 0.5})
    label_rounds(client, DATA, 1)
    changed = client.update_campaign("c", strategy="uncertainty")
    assert (changed.settings.strategy, changed.labels) == ("uncertainty", 10)
    assert changed.settings.pinned_weights == {"diversity": 0.5}
    assert client.select_display("c", 5).weights == {"entropy": 1, "diversity": 0.5}


def test_only_a_term_that_is_unchanged_keeps_its_learned_weight(client, learned):
    assert client.update_campaign("c", strategy=Strategy([MARGIN, DENSITY])).weights == learned
    new = Strategy([MARGIN, TermChoice("density", 3), "distance"])
    expected = learned | {"density": 3, "distance": 1}
    assert dict(client.update_campaign("c", strategy=new).weights) == expected
    label_rounds(client, DATA, 1)
    display = client.select_display("c", 5)
    assert display.weights["distance"] != 1
    assert not display.failed


def test_another_policy_starts_from_the_priors(client, learned):
    frozen = client.update_campaign("c", strategy=Strategy([MARGIN, DENSITY], "frozen"))
    assert frozen.weights == {"margin": 2, "density": 0.4, "diversity": 0.1}


def test_labels_from_an_older_display_count_but_move_no_weight(client, learned):
    late = client.select_display("c", 10)
    before = client.update_campaign("c", strategy=Strategy([MARGIN, "distance"]))
    client.submit_labels("c", DATA.labels_of(late.ids))
    after = client.get_campaign("c")
    assert (after.labels, after.weights) == (40, before.weights)
    assert not client.select_display("c", 5).failed


def test_a_display_that_is_under_way_follows_the_new_strategy(tmp_path):
    held = gate()
    with running(tmp_path, plugins=[held]) as service, ThreadPoolExecutor() as threads:
        client = service.client
        begin(client, DATA, strategy=Strategy(["gate"], "frozen"))
        selecting = threads.submit(client.select_display, "c", 5)
        assert held.entered.wait(60)
        client.update_campaign("c", strategy="maxmin")
        held.opened.set()
        assert selecting.result().weights.keys() == {"distance", "diversity"}
        assert set(client.get_campaign("c").weights) == {"distance", "diversity"}


def test_labels_that_q_learning_held_out_are_learned_from_afterwards(client):
    begin(client, DATA, strategy="rl-discrete")
    shown = client.select_display("c", 40).ids
    client.submit_labels("c", dict(zip(shown, shown, strict=True)))  # a class each
    assert set(client.predict("c", ["i0"]).classes) < set(shown)
    client.update_campaign("c", strategy="auto")
    assert set(client.predict("c", ["i0"]).classes) == set(shown)


def test_a_strategy_that_cannot_run_is_refused(client):
    begin(client, DATA, task="tags")
    with refused("INVALID_ARGUMENT", "unknown strategy 'badge'.*in a tags campaign"):
        client.update_campaign("c", strategy="badge")
    with refused("INVALID_ARGUMENT", "no-such-term"):
        client.update_campaign("c", strategy=Strategy(["no-such-term"]))
    with refused("INVALID_ARGUMENT", "pinned_weights names 'rarity'"):
        client.update_campaign("c", strategy="random", pinned_weights={"rarity": 1})
    assert client.get_campaign("c").settings.strategy == "auto"
