"""The platform's own predictions, regions and scores, in each task."""

import numpy as np
import pytest

from pickwise.terms.registry import Registry
from pickwise.terms.testing import scores_of
from pickwise_client import PickwiseError, Strategy, TermChoice
from support.pools import begin, blobs
from support.targets import TASKS, targets


def by_term(name, **parameters):
    return Strategy([TermChoice(name, 1, parameters)], "frozen", "top", diversity=0)


def start(client, task, items=300, **settings):
    data = blobs((items // 2,) * 2) if task == "class" else targets(task, items)
    begin(client, data, task=task, **settings)
    return data


def test_the_platforms_chances_of_tags_take_the_heads_place(either):
    data = start(either, "tags", strategy="uncertainty")
    either.submit_labels("c", data.labels_of(data.ids[:50]))
    chances = np.full((300, 3), 0.99)
    chances[[70, 80, 90]] = 0.5
    either.submit_predictions(
        "c", data.ids, classes=["red", "round", "large"], probabilities=chances
    )
    assert set(either.select_display("c", 3).ids) == {"i70", "i80", "i90"}


def test_two_models_that_disagree_on_an_items_tags_make_it_doubtful(client):
    data = start(client, "tags", strategy="uncertainty")
    client.submit_predictions("c", data.ids, labels=[["a"]] * 300, model="one")
    client.submit_predictions("c", data.ids, labels=[["a"]] * 299 + [[]], model="other")
    assert client.select_display("c", 1).ids == ["i299"]


def test_the_platforms_deviations_and_its_models_disagreement_guide_numbers(client):
    data = start(client, "number", strategy="uncertainty")
    values, deviations = np.full(300, 1.7e9), np.ones(300)
    deviations[7] = 5
    client.submit_predictions("c", data.ids, labels=values, deviations=deviations, model="one")
    client.submit_predictions("c", ["i9"], labels=[1.7e9 + 20], model="other")
    assert client.select_display("c", 2).ids == ["i9", "i7"]


@pytest.mark.parametrize(
    ("parameters", "best"),
    [({"rarity": 0}, "i1"), ({"rarity": 0, "average": True}, "i2"), ({"rarity": 1}, "i3")],
)
def test_the_doubt_of_regions_is_summed_or_averaged_and_weighted_by_rarity(
    either, parameters, best
):
    data = start(either, "regions", strategy=by_term("region-doubt", **parameters))
    either.submit_labels("c", {"i0": {"car": 99}})
    either.submit_regions("c", {item: [("car", 0.99)] for item in data.ids[:200]} | {"i4": []})
    doubtful = {"i1": [("car", 0.7)] * 3, "i2": [("car", 0.5)], "i3": [("tram", 0.9)]}
    either.submit_regions("c", doubtful)
    assert either.select_display("c", 1).ids == [best]


def test_regions_cost_by_their_expected_number():
    regions = {0: [], 1: [("car", 1.0)], 2: [("car", 0.5)] * 6}
    term = Registry().make("region-cost", {})
    found = scores_of(term, np.eye(3), task="regions", regions=regions)
    assert found.tolist() == [1, 1 / 2, 1 / 4]


def test_auto_follows_doubtful_regions_until_they_are_cleared(either):
    data = start(either, "regions", items=3000)
    doubtful = set(data.ids[::10])
    either.submit_regions("c", {i: [("car", 0.5 if i in doubtful else 0.99)] for i in data.ids})
    assert len(doubtful & set(either.select_display("c", 20).ids)) >= 18
    either.submit_regions("c", {}, clear=True)
    assert either.select_display("c", 1).abstained["region-doubt"] == "needs the platform's regions"


@pytest.mark.parametrize("task", ["class", *TASKS])
def test_auto_follows_the_platforms_scores_in_any_units(either, task):
    data = start(either, task)
    ranks = dict(zip(data.ids, data.vectors[:, -1].argsort().argsort() / 300, strict=True))
    either.submit_scores("c", data.ids, [-1e200 * (1 - rank) for rank in ranks.values()])
    display = either.select_display("c", 10)
    assert np.mean([ranks[item] for item in display.ids]) > 0.8
    either.submit_scores("c", clear=True)
    assert "platform-score" in either.select_display("c", 1).abstained


def test_scores_regions_and_predictions_are_kept_and_cleared_apart(client):
    data = start(client, "regions", classes=["car"])
    client.submit_scores("c", data.ids, range(300))
    client.submit_regions("c", {"i0": [("car", 0.5)]})
    client.submit_predictions("c", ["i1"], labels=[["car"]])
    client.submit_predictions("c", clear=True)
    assert {"platform-score", "region-doubt"} <= client.select_display("c", 1).contributions.keys()


def regions(found):
    return lambda client: client.submit_regions("c", {"i3": found})


def predictions(**output):
    return lambda client: client.submit_predictions("c", ["i3"], **output)


@pytest.mark.parametrize(
    ("task", "send", "message"),
    [
        ("tags", regions([]), "task is 'tags', so it takes no regions"),
        ("regions", regions([("car", 90)]), "'i3' must have confidences from 0 to 1"),
        ("regions", regions([("car", np.nan)]), "'i3' must have confidences"),
        ("regions", regions([("bus", 0.5)]), "'bus' is not one of the campaign's classes"),
        ("regions", regions(["car"]), "'i3' must be pairs"),
        (
            "tags",
            lambda client: client.submit_scores("c", ["i3"], [np.nan]),
            "'i3' must have a fin",
        ),
        ("tags", predictions(classes=["car"], probabilities=[[1.5]]), "'i3' must have numbers"),
        ("tags", predictions(labels=["car"]), "task is 'tags'.*'i3'"),
        ("tags", predictions(labels=[[]], deviations=[1]), "only numbers have deviations"),
        ("class", predictions(labels=[["car"]]), "task is 'class'.*'i3'"),
        ("number", predictions(scores=[1.0]), "sent as labels"),
        ("number", predictions(labels=[np.inf]), "'i3' must be finite"),
        ("number", predictions(labels=[1], deviations=[-1]), "'i3' must have a deviation"),
    ],
)
def test_an_output_that_makes_no_sense_is_refused(client, task, send, message):
    start(client, task, items=10, classes=["car"] * (task != "number"))
    with pytest.raises(PickwiseError, match=message):
        send(client)


@pytest.mark.parametrize("task", ["tags", "regions"])
def test_a_class_that_the_platforms_model_misses_is_still_sought(client, task):
    data = start(client, task)
    client.submit_labels("c", data.labels_of(data.ids[:80]))
    if task == "tags":
        client.submit_predictions("c", data.ids, labels=[["red"]] + [[]] * 299)
    else:
        client.submit_regions("c", {item: [] for item in data.ids} | {"i0": [("red", 0.3)]})
    wanted = client.select_display("c", 10, wanted_class="red")
    assert all("red" in data.truth[item] for item in wanted.ids)


def test_a_model_has_no_say_on_another_models_tags(client):
    data = start(client, "tags", strategy="uncertainty")
    client.submit_predictions("c", data.ids, classes=["a"], probabilities=[[0.999]] * 299 + [[0.6]])
    client.submit_predictions(
        "c", data.ids, classes=["b"], probabilities=[[0.001]] * 300, model="b"
    )
    assert client.select_display("c", 1).ids == ["i299"]


def test_the_top_draw_takes_exactly_the_highest_of_many_scores(client):
    data = start(client, "tags", items=20_000, strategy=by_term("platform-score"))
    scores = np.random.default_rng(0).random(20_000)
    client.submit_scores("c", data.ids, scores)
    assert client.select_display("c", 10).ids == [data.ids[row] for row in np.argsort(-scores)[:10]]
