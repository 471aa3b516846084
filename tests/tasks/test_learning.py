"""What campaigns of tags, numbers and regions learn, and what they say of it."""

import numpy as np
import pytest
from sklearn import metrics

from pickwise.tasks.tags import scores
from pickwise_client import REJECT, PickwiseError, Strategy, predicted_labels
from support.pools import begin, label_rounds
from support.targets import NAMES, TASKS, number_of, targets


def start(client, task, data=None, **settings):
    data = data or targets(task)
    begin(client, data, geometry="features", task=task, **settings)
    return data


def presence(labels, classes):
    return np.array([[name in label for name in classes] for label in labels])


@pytest.mark.parametrize("task", ["tags", "regions"])
def test_the_classes_of_new_items_are_learned_and_the_diagnosis_says_how_well(either, task):
    displays = label_rounds(either, start(either, task), rounds=6, size=20)
    assert not any(display.failed for display in displays)
    new = targets(task, items=5000, seed=1)
    prediction = either.predict("c", vectors=new.vectors)
    truth = presence(new.truth.values(), prediction.classes)
    f1 = metrics.f1_score(truth, presence(prediction.labels, prediction.classes), average="macro")
    assert f1 > 0.85
    assert prediction.probabilities.mean(axis=0) == pytest.approx(truth.mean(axis=0), abs=0.05)
    diagnosis = either.diagnose("c")
    assert [score.name for score in diagnosis.class_scores] == sorted(NAMES)
    assert diagnosis.tag_scores.macro_f1 == pytest.approx(f1, abs=0.1)
    assert diagnosis.accuracy is None and diagnosis.advice[0].startswith("Go on")


def test_a_tag_with_a_curved_border_is_learned(client):
    def ring(vector):
        return ["middle"] * bool(vector @ vector < 1)

    label_rounds(client, start(client, "tags", targets("tags", dim=2, oracle=ring)), 4, size=25)
    new = targets("tags", dim=2, seed=1, oracle=ring)
    predicted = client.predict("c", vectors=new.vectors).labels
    assert np.mean([a == b for a, b in zip(predicted, new.truth.values(), strict=True)]) > 0.9


def test_a_declared_tag_has_a_column_before_its_first_label(client):
    start(client, "tags", classes=["b", "a"])
    client.submit_labels("c", {"i0": [], "i1": []})
    for _ in range(2):
        prediction = client.predict("c", ["i5"])
        assert prediction.classes == ["a", "b"] and prediction.probabilities[0, 0] < 0.5
        client.submit_labels("c", {"i2": ["b"]})
    assert client.diagnose("c").missing_classes == ["a"]


def test_a_number_is_learned_and_the_diagnosis_says_how_well(either):
    rng = np.random.default_rng(0)
    data, new = (
        targets("number", seed=seed, oracle=lambda x: number_of(x) + rng.normal())
        for seed in (0, 1)
    )
    label_rounds(either, start(either, "number", data), rounds=6, size=25)
    truth, values = list(new.truth.values()), either.predict("c", vectors=new.vectors).labels
    found = either.diagnose("c").number_scores
    assert metrics.r2_score(truth, values) > 0.85
    assert found.r_squared == pytest.approx(metrics.r2_score(truth, values), abs=0.05)
    error = metrics.mean_absolute_error(truth, values)
    assert found.mean_absolute_error == pytest.approx(error, rel=0.2)
    assert {one.label for one in found.residuals} == set(either.labels("c").values())


SHAPES = {
    "tiny units": lambda y: 1e-12 * y,
    "a time stamp": lambda y: 1.7e9 + y,
    "prices": lambda y: 1e6 * np.exp(y / 2),
    "a long lower tail": lambda y: -np.exp(y / 2),
    "mostly zero": lambda y: max(y - 2, 0),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_nine_numbers_in_ten_lie_in_their_intervals(client, shape):
    rng = np.random.default_rng(0)
    data, new = (
        targets(
            "number", 1000, seed=seed, oracle=lambda x: SHAPES[shape](number_of(x) + rng.normal())
        )
        for seed in (0, 1)
    )
    label_rounds(client, start(client, "number", data), rounds=6, size=50)
    prediction = client.predict("c", vectors=new.vectors)
    errors = np.abs(np.array(list(new.truth.values())) - prediction.labels)
    assert 0.85 <= np.mean(errors <= 1.645 * prediction.deviations) <= 0.95


@pytest.mark.parametrize("labels", [[5.0], [5.0] * 30, [0.0] * 29 + [1e30]])
def test_numbers_that_hardly_vary_give_finite_answers(client, labels):
    data = start(client, "number")
    client.submit_labels("c", dict(zip(data.ids, labels, strict=False)))
    prediction = client.predict("c", data.ids)
    assert np.isfinite([prediction.labels, prediction.deviations]).all()
    assert np.median(prediction.labels) == pytest.approx(labels[0], abs=np.ptp(labels) / 10 + 1e-6)
    assert not client.select_display("c", 5).failed and not client.diagnose("c").should_stop


@pytest.mark.parametrize("task", TASKS)
def test_with_thousands_of_labels_it_says_to_stop_and_finds_the_wrong_ones(client, task):
    data = start(client, task, targets(task, items=2600))
    client.submit_labels("c", data.labels_of(data.ids[:2200]))
    assert client.diagnose("c").should_stop
    plainest = [data.ids[row] for row in np.argsort(np.abs(data.vectors[:2200, 0] - 1.5))[:5]]
    wrong = {"tags": [], "number": -20.0, "regions": {}}[task]
    client.submit_labels("c", dict.fromkeys(plainest, wrong))
    suspects = client.review_labels("c", 5).suspects
    assert {one.id for one in suspects} == set(plainest)
    for one in suspects:
        assert one.label == wrong
        right = data.truth[one.id]
        assert abs(one.suggested - right) < 2 if task == "number" else "red" in one.suggested


@pytest.mark.parametrize("task", TASKS)
def test_labels_that_the_vectors_cannot_explain_are_no_reason_to_stop(client, task):
    data = start(client, task)
    client.submit_labels("c", targets(task, seed=1).labels_of(data.ids[:400]))
    assert "explains almost none" in client.diagnose("c").advice[0]


@pytest.mark.parametrize("task", TASKS)
def test_rejected_items_are_told_apart_and_listed_with_what_people_said(client, task):
    data = targets(task)
    data.vectors[:60, -1] += 8
    start(client, task, data)
    said = data.labels_of(data.ids[60:120])
    client.submit_labels("c", dict.fromkeys(data.ids[:10], REJECT) | said)
    assert not set(client.select_display("c", 20).ids) & set(data.ids[:60])
    (page,) = client.prediction_pages("c")
    assert np.mean(np.array(page.rejected) == (np.arange(600) < 60)) > 0.98
    assert predicted_labels(page)[:10] == [None] * 10
    assert predicted_labels(page)[60:120] == list(said.values())


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "strategy", ["auto-frozen", "random", "uncertainty", "maxmin", "typiclust"]
)
def test_every_named_strategy_serves_the_task(client, task, strategy):
    data = start(client, task, targets(task, items=80), strategy=strategy)
    last = label_rounds(client, data, rounds=3)[-1]
    assert len(client.labels("c")) == 30 and not last.failed
    assert set(last.abstained) <= {"inlier", "platform-score", "region-doubt", "region-cost"}


@pytest.mark.parametrize("task", TASKS)
def test_auto_learns_its_weights_and_serves_streams_and_queries(client, task):
    data = start(client, task, targets(task, items=300))
    first, *_, last = label_rounds(client, data, rounds=4)
    assert last.weights != first.weights
    new = targets(task, items=100, seed=1)
    triage = client.triage("c", [f"new {item}" for item in new.ids], new.vectors, rate=0.1)
    assert 5 <= len(triage.display.ids) <= 15 and not triage.display.failed
    query = client.synthesise_query("c")
    assert query.score >= query.best_item_score


def test_a_term_for_another_task_abstains_and_says_so(client):
    data = start(client, "number", strategy=Strategy(["margin", "density"]))
    last = label_rounds(client, data, rounds=2)[-1]
    assert last.abstained == {"margin": "does not support the task 'number'"}
    with pytest.raises(PickwiseError, match="no class to be wanted"):
        client.select_display("c", 5, wanted_class="3")


def test_a_wanted_tag_is_found(client):
    data = start(client, "tags")
    label_rounds(client, data, rounds=3, size=20)
    wanted = client.select_display("c", 10, wanted_class="round")
    assert all("round" in data.truth[item] for item in wanted.ids)


def test_with_no_model_of_the_platforms_auto_seeks_a_rare_region(either):
    data = targets(
        "regions", items=2000, oracle=lambda x: {"car": 3} | ({"tram": 1} if x[0] > 2 else {})
    )
    start(either, "regions", data)
    label_rounds(either, data, rounds=8, size=20)
    usual = np.mean(["tram" in label for label in data.truth.values()])
    assert either.get_campaign("c").class_counts["tram"] > 4 * usual * 160


def test_the_scores_of_tags_agree_with_scikit_learn_even_on_ties():
    rng = np.random.default_rng(0)
    chances = rng.random((200, 4)).round(1)
    truth = rng.random(chances.shape) < chances / 2
    expected = metrics.average_precision_score(truth, chances, average=None)
    assert scores.average_precisions(truth, chances) == pytest.approx(expected)
    for average in ("macro", "micro"):
        expected = metrics.f1_score(truth, chances > 0.5, average=average)
        assert scores.SCORES[f"{average}_f1"](truth, chances) == pytest.approx(expected)


def test_a_number_typed_a_thousand_times_too_large_does_little_harm_and_is_pointed_out(client):
    data = start(client, "number", targets("number", oracle=lambda x: 50 + 5 * number_of(x)))
    client.submit_labels("c", data.labels_of(data.ids[:200]) | {"i9": 1000 * data.truth["i9"]})
    values = client.predict("c", data.ids[200:]).labels
    assert metrics.r2_score(list(data.truth.values())[200:], values) > 0.8
    assert "Review the labels: 1 " in client.diagnose("c").advice[-1]
    assert client.review_labels("c", 1).suspects[0].id == "i9"


@pytest.mark.parametrize("task", ["number", "regions"])
def test_a_small_correction_does_not_count_against_the_model(client, task):
    label_rounds(client, start(client, task), rounds=5, size=20)
    before = client.diagnose("c").agreement
    correct = {"number": lambda y: y + 1e-3, "regions": lambda y: dict.fromkeys(y, 9)}[task]
    client.submit_labels("c", {item: correct(y) for item, y in client.labels("c").items()})
    assert before > 0.4 and client.diagnose("c").agreement == pytest.approx(before, abs=0.03)
