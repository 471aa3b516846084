"""The page of campaigns of tags, numbers and regions."""

import html
import re

import numpy as np
import pytest

from pickwise.api.page import pages
from pickwise_client import REJECT
from support.pages import settled, words
from support.scenes import only
from support.task_campaigns import (
    DATA,
    NEW_TASKS,
    TAGS,
    TRUTH,
    begin_tasks,
    label_display,
    labels_of,
    send_outputs,
)


@pytest.fixture(autouse=True)
def no_rest(monkeypatch):
    monkeypatch.setattr(pages, "DIAGNOSIS_REST", 0)


def part(http, campaign, name):
    settled(http, campaign)
    page = http.get("/campaign", params={"name": campaign}).text
    return page.partition(f'data-part="{name}"')[2].partition("</section>")[0]


def map_of(http, campaign):
    """Each labelled item's entry in the map's key and its hover text, and the key's styles."""
    markup = part(http, campaign, "map")
    key = {
        s: html.unescape(n) for n, s in re.findall(r'<li title="(.*?)"><i class="(\w*)"', markup)
    }
    dots = {
        item: (key[style], html.unescape(label))
        for style, marks in re.findall(r'<g class="marks (?!ring)(\w*)">(.*?)</g>', markup)
        for item, label in re.findall(r"<title>(\w+): (.*?)</title>", marks)
    }
    return dots, key


def test_the_index_gives_each_task_and_no_count_of_classes_for_numbers(client, http):
    begin_tasks(client, ["class", "number", "tags"])
    client.submit_labels("tags", {"i0": ["a", "b"], "i1": []})
    text = words(http.get("/"))
    assert "class tasks class auto 150 0 \u2013 0 0 0" in text
    assert "number tasks number auto 150 0 \u2013 \u2013 0 0" in text
    assert "tags tasks tags auto 150 2 \u2013 2 0 0" in text


@pytest.mark.parametrize("task", ["tags", "regions"])
def test_sets_are_scored_by_f1_and_average_precision(client, http, task):
    begin_tasks(client, [task])
    client.submit_labels(task, labels_of(task, DATA.ids[::2]))
    text, diagnosis = settled(http, task), client.diagnose(task)
    scores = diagnosis.tag_scores
    assert f"Estimated F1, mean by class {100 * scores.macro_f1:.3g}%" in text
    assert f"Mean average precision {100 * scores.mean_average_precision:.3g}%" in text
    assert f"micro F1 {100 * scores.micro_f1:.3g}%, from 75 labels" in text
    assert {score.name for score in diagnosis.class_scores} == set(TAGS)
    for s in diagnosis.class_scores:
        count = sum(s.name in label for label in labels_of(task, DATA.ids[::2]).values())
        assert re.search(
            rf"{s.name} {count} \S+ {s.recall:.0%} {s.f1:.0%} {s.average_precision:.0%}", text
        )
    assert diagnosis.advice[0] in text
    assert "accuracy" not in text


def test_numbers_are_scored_by_their_errors_and_each_residual_is_in_its_place(client, http):
    begin_tasks(client, ["number"])
    client.submit_labels("number", labels_of("number", DATA.ids[::2]))
    text, diagnosis = settled(http, "number"), client.diagnose("number")
    scores = diagnosis.number_scores
    assert f"R² {scores.r_squared:.3g} Mean absolute error {scores.mean_absolute_error:.3g}" in text
    assert f"root mean squared error {scores.root_mean_squared_error:.3g}, from 75 labels" in text
    assert diagnosis.advice[0] in text
    assert not re.search("accuracy|class", text, re.IGNORECASE)

    label, predicted, deviation = np.array(
        [(r.label, r.predicted, r.deviation) for r in scores.residuals]
    ).T
    chart = part(http, "number", "residuals")
    style, x, y = np.array(re.findall(r'<circle class="(\w+)" cx="(.*?)%" cy="(.*?)%"', chart)).T
    zero = float(re.search(r'dashed other" x2="100%" y1="(.*?)%"', chart)[1])
    assert np.corrcoef(x.astype(float), predicted)[0, 1] > 0.9999
    heights, errors = zero - y.astype(float), label - predicted
    assert heights == pytest.approx(errors * np.ptp(heights) / np.ptp(errors), abs=0.05)
    within = np.abs(errors) <= 1.645 * deviation
    assert (style == "c0").tolist() == within.tolist()
    assert f"Of these 75 labels, {100 * within.mean():.3g}% lie within" in text


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e-3, -1000), (1e3, 1.7e9), (1e25, 0)])
def test_numbers_in_any_units_have_short_ticks_and_ranges_that_differ(client, http, scale, shift):
    begin_tasks(client, ["number"])
    given = {i: shift + scale * TRUTH["number"][i] for i in DATA.ids[::4]}
    client.submit_labels("number", given)
    chart = part(http, "number", "residuals")
    for axis in ('text-anchor="end"', 'dy="18" text-anchor="middle"'):
        ticks = re.findall(f"{axis}>(.*?)<", chart)
        assert len(set(ticks)) == len(ticks) >= 3
        assert max(map(len, ticks)) <= 7
    assert len({name for name, _ in map_of(http, "number")[0].values()}) == 5


def test_a_set_has_the_colour_of_its_rarest_class(client, http):
    begin_tasks(client, ["regions"])
    given = {"i0": {"car": 2}, "i1": {"car": 1, "<b>": 12}, "i2": {}, "i3": REJECT}
    client.submit_labels("regions", given)
    assert map_of(http, "regions")[0] == {
        "i0": ("car", "car \u00d7\u00a02"),
        "i1": ("<b>", "<b> \u00d7\u00a012, car \u00d7\u00a01"),
        "i2": ("(none)", "(none)"),
        "i3": ("(rejected)", "(rejected)"),
    }


@pytest.mark.parametrize(
    ("values", "ranges"),
    [
        ([3, 1, 3, 2.5], ["1", "2.5", "3"]),
        ([*range(1, 11), 1e6], ["1 to 2", "3 to 4", "5 to 6", "7 to 8", "9 to 1,000,000"]),
        ([0] * 40 + [*range(1, 7)], ["0", "1 to 6"]),
    ],
    ids=["ratings", "an outlier", "mostly zero"],
)
def test_numbers_are_coloured_by_range_from_blue_to_red(client, http, values, ranges):
    begin_tasks(client, ["number"])
    given = dict(zip(DATA.ids, values, strict=False))
    client.submit_labels("number", given)
    dots, key = map_of(http, "number")
    assert list(key.values()) == ["pool", *ranges]
    assert (key["c0"], key["c3"]) == (ranges[0], ranges[-1])
    assert dots.keys() == given.keys()
    for item, (name, label) in dots.items():
        ends = [float(end) for end in name.replace(",", "").split(" to ")]
        assert ends[0] <= float(label.replace(",", "")) == given[item] <= ends[-1]


def test_the_last_display_shows_the_platforms_predictions_and_the_answers(client, http):
    begin_tasks(client, ["number", "tags"])
    client.submit_predictions("number", ["i7"], labels=[2019.2731], deviations=[0.2])
    chances = [[0.9, 0.8, 0.7, 0.3, 0.1]]
    client.submit_predictions("tags", ["i7"], classes=list("abcde"), probabilities=chances)
    for task, first, second, shown in (
        ("number", 0, 1234.5678, "2,019.27 ± 0.33 0 1,234.5678 by b"),
        ("tags", [], ["b", "a"], "a (90%) b (80%) c (70%) d (30%) (none) a, b by b"),
    ):
        client.select_display(task, 1, within=["i7"])
        client.submit_labels(task, {"i7": first})
        client.submit_labels(task, {"i7": second}, annotator="b")
        assert shown in settled(http, task)


@pytest.mark.parametrize(
    ("task", "reasons"),
    [
        ("tags", {"tag-doubt": "unsure which classes it has", "rarity": "a class with few labels"}),
        ("number", {"deviation": "unsure of its number", "platform-score": "scored it as useful"}),
        ("regions", {"region-doubt": "unsure of its regions", "region-cost": "quick to label"}),
    ],
)
def test_each_new_term_has_a_plain_reason(client, http, task, reasons):
    begin_tasks(client, [])
    for term, reason in reasons.items():
        client.create_campaign(task, "tasks", only(term), task=task)
        client.submit_labels(task, labels_of(task, DATA.ids[::10]))
        send_outputs(client, task)
        label_display(client, task, 5)
        assert f"{reason} ({term})" in settled(http, task)
        client.delete_campaign(task)


def test_each_task_has_a_page_with_no_label_only_rejects_and_only_blank_labels(client, http):
    begin_tasks(client, NEW_TASKS)
    for task, blank in zip(NEW_TASKS, ([], 0, {}), strict=True):
        for label in (None, REJECT, blank):
            if label is not None:
                client.submit_labels(
                    task, dict.fromkeys(client.select_display(task, 12).ids, label)
                )
            text = settled(http, task)
            assert "Too few labels to tell" in text
            assert not re.search(r"\bnan\b", text)
        assert ("No label names a class yet" in text) == (task != "number")
