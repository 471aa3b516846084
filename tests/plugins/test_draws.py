"""The draws, against brute force."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pickwise.campaign.view import CampaignView
from pickwise.terms import Candidates, Slots
from pickwise.threads import never_cancelled
from pickwise_client import Strategy, TermChoice
from pickwise_plugins.draws import coverage, process
from pickwise_plugins.draws.regions import split
from support.pools import Data, begin, blobs, label_rounds


def kernel(a, b):
    return np.exp(-cdist(a, b, "sqeuclidean")) + 4 * a @ b.T + 0.3


def test_the_posterior_is_a_gaussian_processs():
    vectors = np.random.default_rng(0).standard_normal((450, 24), "f4") / 5
    free, known = vectors[:300], vectors[300:]
    prior = kernel(known, known) + process.Shape().noise * np.eye(len(known))
    expected = kernel(free, free) - kernel(free, known) @ np.linalg.solve(
        prior, kernel(known, free)
    )
    covariance, _ = process.posterior(
        process.Kernel(process.Shape(), vectors), 300, np.empty(0, int), None
    )
    assert covariance == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("regions", [1, 3])
def test_each_slot_takes_the_item_that_removes_most_variance_and_error(regions):
    rng = np.random.default_rng(1)
    vectors, errors = rng.standard_normal((60, 5)) / 2, rng.standard_normal((60, 3)) / 5
    covariance, mass = kernel(vectors, vectors), rng.dirichlet(np.ones(60))
    candidates = Candidates(None, np.log(mass), np.zeros(60), np.ones(60), None)
    slots = Slots(candidates, None, mass > 0, 10, rng)
    home = rng.integers(regions, size=60)
    covariance *= home[:, None] == home

    def region(members):
        arrays = covariance[members][:, members], errors[members], mass[members]
        return coverage.Region(
            members, *(np.array(a, "f4", order="C") for a in arrays), 10, process.Shape().noise
        )

    parts = [region(np.flatnonzero(home == number)) for number in range(regions)]
    taken = slots.fill_by(lambda *_: coverage.fill_greedily(parts, np.ones(60, "f4"), slots), None)

    def after(pick):
        gain = covariance[pick] / (covariance[pick, pick] + process.Shape().noise)
        return covariance - np.outer(gain, covariance[pick]), errors - np.outer(gain, errors[pick])

    def merit(pick):
        left, unlearned = after(pick)
        removed = mass @ (covariance - left).diagonal()
        taught = mass @ (errors**2 - unlearned**2).sum(axis=1)
        gain = max(removed + coverage.ERROR_WEIGHT * taught, removed / 100)
        return np.log(gain) + coverage.MEMBERSHIP_STRENGTH * np.log(mass[pick])

    expected = []
    for _ in range(10):
        expected.append(max(set(range(60)) - set(expected), key=merit))
        covariance, errors = after(expected[-1])
    assert list(taken) == expected


@pytest.mark.parametrize("size", [40, 1400])  # one process, and regions
def test_coverage_starts_where_no_class_has_a_vector(client, size):
    data = blobs([size] * 3, spread=0.05)
    vectors = {"0": data.vectors[0], "1": data.vectors[size]}
    begin(client, data, strategy=Strategy([], policy="frozen"), class_vectors=vectors)
    first = client.select_display("c", size // 2).ids[0]
    assert data.truth[first] == "2"


def test_the_top_draw_takes_the_largest_memberships(client):
    data = blobs(spread=1)
    begin(client, data, strategy=Strategy(["margin"], policy="frozen", draw="top", diversity=0))
    label_rounds(client, data, rounds=1)
    best = client.select_display("c", size=10).contributions["margin"]
    assert best.min() >= client.select_display("c", size=280).contributions["margin"].max()


@pytest.mark.parametrize("strategy", ["rl-discrete", "rl-continuous"])
def test_the_papers_policies_hold_a_tenth_out_and_move_the_weights(service, client, strategy):
    data = blobs(spread=1)
    begin(client, data, strategy=strategy)
    displays = label_rounds(client, data, rounds=6)
    assert len({tuple(display.weights.values()) for display in displays[1:]}) > 1
    view = CampaignView.of(service.engine.campaign("c"), never_cancelled)
    assert (len(view.consensus), len(view.training.labels)) == (60, 54)


def test_pinned_weights_stay_while_the_others_learn(client):
    data = blobs(spread=1)
    begin(client, data, pinned_weights={"margin": 2.5})
    displays = label_rounds(client, data, rounds=4)
    assert {display.weights["margin"] for display in displays} == {2.5}
    assert len({display.weights["balance"] for display in displays}) > 1
    client.update_campaign("c", pinned_weights={})
    assert client.select_display("c", size=1).weights["margin"] != 2.5


def test_regions_are_of_one_size_and_keep_groups_together():
    data = blobs([100] * 4, dim=32, spread=0.1)
    parts = split(data.vectors, 100)
    assert sorted(part.tolist() for part in parts) == np.arange(400).reshape(4, 100).tolist()
    assert sorted(map(len, split(np.zeros((1001, 3), "f4"), 500))) == [250, 250, 250, 251]


def test_with_many_labels_a_display_still_covers_what_they_left_out(client):
    """Over 512 labels, so the shortlist is drawn from region by region."""
    data = blobs([50] * 40, dim=32, spread=0.2)
    begin(client, data, strategy=Strategy([], policy="frozen"))
    client.submit_labels("c", dict.fromkeys(data.ids[:1400:2], "seen"))
    groups = set(data.labels_of(client.select_display("c", 16).ids).values())
    assert groups >= set(map(str, range(28, 40)))


@pytest.mark.parametrize("spread", [0, 1e-3, 0.3])
def test_a_late_group_of_far_outliers_does_not_stop_a_display(client, spread):
    data = blobs((1000, 1000), dim=32, spread=1)
    begin(client, data, geometry="features")
    client.select_display("c", 1)
    noise = np.random.default_rng(0).standard_normal((35, 32))
    far = Data.of(2500 + spread * noise, np.arange(35) % 2, "far")
    client.add_items("c", far.ids, far.vectors)
    client.submit_labels("c", data.labels_of(data.ids[::100]) | far.labels_of(far.ids[:5]))
    assert len(client.select_display("c", 100, within=far.ids[5:] + data.ids[1:100]).ids) == 100


def test_a_pinned_weight_is_not_perturbed(client):
    """Every item is shortlisted, so only a perturbation could tell one seed from another."""
    data, picks = blobs(spread=1), {}
    for pinned in ({}, {"margin": 3.0}):
        for seed in range(3):
            name, strategy = f"{seed} {len(pinned)}", Strategy(["margin"], diversity=0)
            begin(client, data, name, strategy=strategy, seed=seed, pinned_weights=pinned)
            client.submit_labels(name, data.labels_of(data.ids[::30]))
            picks.setdefault(len(pinned), set()).add(tuple(client.select_display(name, 10).ids))
    assert (len(picks[0]), len(picks[1])) == (3, 1)


def test_rehearsals_leave_a_pinned_terms_factor_alone(client):
    strategy = Strategy([TermChoice("isolation", 3.0), TermChoice("density", 3.0)])
    begin(client, blobs(spread=1), strategy=strategy, pinned_weights={"isolation": 3.0})
    client.select_display("c", size=5)
    weights = client.update_campaign("c", pinned_weights={}).weights
    assert weights["isolation"] == 3.0
    assert weights["density"] != 3.0
