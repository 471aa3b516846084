"""`pickwise test-set`, and what the diagnosis then prints."""

import re
from pathlib import Path

import pytest

from support.task_campaigns import DATA, begin_tasks, labels_of


def test_items_join_by_id_by_file_or_at_random_and_leave_again(pickwise, client):
    begin_tasks(client, ["class"])
    assert pickwise("test-set add class i1 i2") == "Set aside 2 items. The test set has 2 items.\n"
    Path("more.csv").write_text("id,note\ni2,x\ni7,y\n")
    assert pickwise.json("test-set add class --file more.csv") == {"ids": ["i7"], "test_items": 3}
    assert pickwise("test-set list class").split() == ["i1", "i2", "i7"]
    pickwise("test-set list class --out three.csv")
    drawn = pickwise.json("test-set add class --count 5")["ids"]
    assert "Released 3 items" in pickwise("test-set release class --file three.csv")
    assert client.test_items("class") == drawn
    assert "The test set has 0 items" in pickwise("test-set release class --all")
    assert "give --count, or else" in pickwise.refusal("test-set add class i1 --count 2", 2)


@pytest.mark.parametrize(
    ("task", "line"),
    [
        ("class", r"test accuracy +[\d.]+% \(95% interval [\d.]+% to [\d.]+%\)"),
        ("tags", r"test micro F1 +[\d.]+% \(95% interval [\d.]+% to [\d.]+%\)"),
        ("number", r"test R squared +0\.\d{3} \(95% interval 0\.\d{3} to 0\.\d{3}\)"),
    ],
)
def test_diagnose_prints_the_test_scores(pickwise, client, task, line):
    begin_tasks(client, [task])
    client.set_aside_items(task, DATA.ids[:30])
    client.submit_labels(task, labels_of(task, DATA.ids[::2]))
    printed = pickwise(f"campaign diagnose {task}")
    assert re.search("test set +30 items, 15 labelled", printed)
    assert re.search(line, printed)
