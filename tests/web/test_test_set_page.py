"""The test set on the campaign page."""

import pytest

from support.pages import settled
from support.task_campaigns import DATA, begin_tasks, labels_of


@pytest.mark.parametrize(
    ("task", "name", "heading"),
    [("class", "accuracy", "accuracy"), ("regions", "macro_f1", "macro F1")],
)
def test_the_page_gives_a_test_score_with_its_interval(client, http, task, name, heading):
    begin_tasks(client, [task])
    client.set_aside_items(task, DATA.ids[::5])
    client.submit_labels(task, labels_of(task, DATA.ids[::2]))
    score, text = client.diagnose(task).test_set.scores[name], settled(http, task)
    assert "Test set 15 of 30 items labelled" in text
    assert f"Test {heading} {score.value:.1%} (95% interval {score.low:.1%} to" in text


def test_the_page_gives_the_errors_of_numbers_in_their_own_units(client, http):
    begin_tasks(client, ["number"])
    client.set_aside_items("number", DATA.ids[::5])
    client.submit_labels("number", labels_of("number", DATA.ids[::2]))
    error = client.diagnose("number").test_set.scores["mean_absolute_error"].value
    shown = settled(http, "number").partition("Test mean absolute error ")[2].split()[0]
    assert float(shown) == pytest.approx(error, rel=0.01)
