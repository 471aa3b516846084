import csv
from pathlib import Path

import pytest

from pickwise_client import REJECT, SKIP, WITHDRAW
from support.pools import begin, blobs

DATA = blobs((20, 20, 20), spread=0.1)


def rows_of(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_withdrawn_labels_can_be_exported_and_restored(pickwise, client):
    begin(client, DATA)
    client.submit_labels("c", {"i0": "0", "i1": REJECT, "i2": "0", "i3": "0"}, annotator="a")
    before = list(client.labelled_items("c"))
    client.submit_labels("c", {"i0": WITHDRAW, "i1": WITHDRAW, "i2": SKIP}, annotator="a")
    client.submit_labels("c", {"i0": WITHDRAW, "i9": WITHDRAW}, annotator="a")
    assert client.labels("c") == {"i3": "0"}
    pickwise("export labels c --withdrawn --out taken-back.csv")
    assert [row["id"] for row in rows_of("taken-back.csv")] == ["i0", "i1", "i2"]
    pickwise("label c taken-back.csv")
    assert list(client.labelled_items("c")) == before
    assert list(client.labelled_items("c", withdrawn=True)) == []


def test_an_export_gives_people_s_labels_and_says_who_spoke(pickwise, client):
    begin(client, DATA)
    client.submit_labels("c", DATA.labels_of(DATA.ids[::2]) | {"i1": "2", "i3": REJECT})
    pickwise("export predictions c --out all.csv")
    rows = {row["id"]: row for row in rows_of("all.csv")}
    assert client.predict("c", ["i1"]).labels == ["0"]
    said = [[rows[item][key] for key in ("label", "source")] for item in ("i1", "i3", "i5")]
    assert said == [["2", "person"], ["", "person"], ["0", "model"]]
    assert float(rows["i1"]["confidence"]) == 1
    assert [item for item, row in rows.items() if row["rejected"].lower() == "true"] == ["i3"]


def test_a_class_can_be_added_and_the_refusal_says_how(pickwise, client):
    begin(client, DATA, classes=["0", "1"])
    client.submit_labels("c", {"i0": "0"})
    assert "--add-class" in pickwise.refusal("campaign update c --classes 2")
    pickwise("campaign update c --add-class 2 --add-class 'a, b' --add-class 0")
    assert client.get_campaign("c").settings.classes == ["0", "1", "2", "a, b"]


def test_adding_a_class_never_closes_an_open_list(pickwise, client):
    begin(client, DATA)
    assert "takes any label already" in pickwise.refusal("campaign update c --add-class 2")


@pytest.mark.parametrize(("before", "after"), [(0, 0.5), (0.5, 0)])
def test_the_audit_share_can_be_changed(pickwise, client, before, after):
    begin(client, DATA, audit_share=before)
    assert len(client.select_display("c", 10).audit_ids) == 10 * before
    pickwise(f"campaign update c --audit-share {after}")
    assert len(client.select_display("c", 10).audit_ids) == 10 * after


def test_classes_are_merged_and_split_from_the_command_line(pickwise, client):
    begin(client, DATA)
    client.submit_labels("c", {"i0": "a", "i1": "b", "i2": "size>=5"})
    assert "is not OLD=NEW" in pickwise.refusal("campaign map-classes c 'size>=5=big'", 2)
    assert "two new names" in pickwise.refusal("campaign map-classes c a=x a=y", 2)
    mapped = pickwise.json("campaign map-classes c a=b 'size>==5=big'")
    assert mapped["class_counts"] == {"b": 2, "big": 1}
    asked = pickwise.run("campaign split-class c b x y", status=1, answer="n\n")
    assert "the 2 labels of 'b'" in asked.stderr
    assert "its 2 items" in pickwise("campaign split-class c b x y --yes")
    assert client.labels("c") == {"i2": "big"}


def test_a_campaign_moves_to_better_embeddings_from_the_command_line(pickwise, client):
    begin(client, blobs((60,)))  # the same ids, with vectors that say nothing of the classes
    client.submit_labels("c", DATA.labels_of(DATA.ids[::2]))
    client.create_pool("better", dim=8)
    client.add_items("better", DATA.ids[1:], DATA.vectors[1:])
    report = pickwise("campaign compare-embeddings c better")
    assert report.splitlines()[1].split() == ["better", "1.000"]
    assert "Pool 'better' suits the labels best." in report
    cloned = pickwise.run("campaign clone c moved --pool better")
    assert "with 29 labelled items" in cloned.stdout
    assert "'i0'" in cloned.stderr
    assert pickwise.json("campaign clone c again --pool better")["missing_ids"] == ["i0"]
    changed = pickwise.json("campaign update moved --strategy random")
    assert changed["settings"]["strategy"] == "random"
