"""Class vectors in campaigns of tags and regions."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from pickwise_client import REJECT
from support.pools import Data, begin, blobs

TAGS = list("abcdefgh")
_RNG = np.random.default_rng(0)
_MEANINGS = _RNG.standard_normal((len(TAGS), 96))
PRESENT = _RNG.random((600, len(TAGS))) < 0.12
IDS = [f"i{row}" for row in range(len(PRESENT))]
DATA = Data(
    IDS,
    (PRESENT @ _MEANINGS + 2.2 * _RNG.standard_normal((len(IDS), 96))).astype("f4"),
    {item: np.compress(row, TAGS).tolist() for item, row in zip(IDS, PRESENT, strict=True)},
)
NAMES = dict(zip(TAGS, _MEANINGS + 0.5 * _RNG.standard_normal(_MEANINGS.shape), strict=True))
SHUFFLED = dict(zip(TAGS, np.roll([*NAMES.values()], 1, axis=0), strict=True))


def start(client, name="c", labels=0, task="tags", **settings):
    begin(client, DATA, name, task=task, classes=TAGS, **settings)
    if labels:
        client.submit_labels(name, DATA.labels_of(IDS[:labels]))


def chances(client, name="c"):
    return client.predict(name, IDS[200:]).probabilities


def precision(client, name="c"):
    return average_precision_score(PRESENT[200:], chances(client, name))


@pytest.mark.parametrize("task", ["tags", "regions"])
def test_with_no_label_the_vectors_predict_and_find_a_wanted_tag(either, task):
    start(either, task=task, class_vectors=NAMES)
    assert precision(either) > 0.8
    assert chances(either).mean() == pytest.approx(PRESENT.mean(), abs=0.04)
    wanted = either.select_display("c", 10, wanted_class="d")
    assert sum("d" in DATA.truth[item] for item in wanted.ids) >= 9
    assert not either.select_display("c", 10).failed
    assert either.labels("c") == {} and not either.get_campaign("c").class_counts
    diagnosis = either.diagnose("c")
    assert diagnosis.missing_classes == TAGS and not diagnosis.class_scores


def test_right_vectors_help_and_shuffled_ones_soon_do_no_harm(client):
    for name, vectors in {"none": {}, "right": NAMES, "shuffled": SHUFFLED}.items():
        start(client, name, 40, class_vectors=vectors)
    assert 1 - precision(client, "right") < 0.6 * (1 - precision(client, "none"))
    assert precision(client, "shuffled") > precision(client, "none") - 0.01
    wanted = client.select_display("shuffled", 10, wanted_class="d")
    assert sum("d" in DATA.truth[item] for item in wanted.ids) >= 8


@pytest.mark.parametrize("vectors", [NAMES, SHUFFLED], ids=["right", "shuffled"])
def test_the_chances_and_the_diagnosis_match_what_happens_on_other_items(client, vectors):
    start(client, labels=120, class_vectors=vectors)
    found = chances(client)
    for band in (found < 0.1, (found >= 0.1) & (found < 0.5), found >= 0.5):
        assert PRESENT[200:][band].mean() == pytest.approx(found[band].mean(), abs=0.12)
    said = client.diagnose("c").tag_scores.mean_average_precision
    assert said == pytest.approx(precision(client), abs=0.08)


def test_a_tag_may_have_only_vectors_or_only_labels_or_neither(client):
    start(client, class_vectors={"a": NAMES["a"], "c": [NAMES["c"], NAMES["c"] / 2]})
    known = [item for item in IDS[:200] if {"a", "h"}.isdisjoint(DATA.truth[item])]
    client.submit_labels("c", DATA.labels_of(known) | {known[0]: REJECT})
    found = chances(client)
    assert (average_precision_score(PRESENT[200:], found, average=None)[:3] > 0.7).all()
    assert np.ptp(found[:, -1]) == 0 and found[0, -1] < 0.05
    wanted = client.select_display("c", 10, wanted_class="a")
    assert sum("a" in DATA.truth[item] for item in wanted.ids) >= 9


@pytest.mark.parametrize("answer", [REJECT, [], ["a"]])
def test_one_answer_does_not_undo_the_vectors(client, answer):
    start(client, class_vectors=NAMES)
    client.submit_labels("c", {IDS[PRESENT[:, 0].argmax() if answer == ["a"] else 0]: answer})
    assert precision(client) > 0.8 and chances(client).mean() < 0.2
    assert not client.select_display("c", 5).failed


def test_items_near_a_tags_vector_are_not_taken_for_rejects(client):
    data = blobs((50, 50, 50, 50), seed=1)
    first, second, outliers, fourth = np.split(np.array(data.ids), 4)
    vectors = {"a": data.vectors[0], "d": data.vectors[-1]}
    begin(client, data, task="tags", class_vectors=vectors)
    client.submit_labels("c", {item: ["b"] for item in second[:12]})
    client.submit_labels("c", dict.fromkeys(outliers[:2], REJECT))
    assert client.predict("c", outliers).rejected.mean() > 0.9
    assert not client.predict("c", [*first, *fourth]).rejected.any()


def test_more_labels_than_the_exact_fit_takes_give_about_the_same_chances(client, monkeypatch):
    start(client, "exact", 200, class_vectors=NAMES)
    exact = chances(client, "exact")
    for module in ("tagger", "kernel_ridge"):
        monkeypatch.setattr(f"pickwise.models.{module}.MOST_SUPPORT", 150)
    start(client, labels=200, class_vectors=NAMES)
    assert 0 < np.abs(chances(client) - exact).mean() < 0.01


def test_the_models_follow_vectors_that_come_and_go(client):
    start(client, labels=20)
    before = chances(client)
    client.update_campaign("c", class_vectors=NAMES)
    assert precision(client) > average_precision_score(PRESENT[200:], before) + 0.1
    client.update_campaign("c", class_vectors={})
    assert chances(client) == pytest.approx(before, abs=1e-4)
