import csv
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from pickwise_client import REJECT
from support.task_campaigns import EVERY_TASK

# What the two annotators say, and what the lead types and means.
LABELS = {
    "class": ("cat", "=dog", "fox", "fox"),
    "tags": (["cat"], [], "cat; fox", ["cat", "fox"]),
    "number": (-1.5, 40.0, "2.25", 2.25),
    "regions": ({"car": 1}, {"car": 4}, "none", {}),
}
IDS = ["001", "002", "003", "004", "005"]


def dispute(client, task="class"):
    client.create_pool("p", dim=2)
    vectors = [[n, 1] for n in range(5)]
    client.add_items("p", IDS, vectors, {"text": list("abcde"), "confirm": ["x"] * 5})
    client.create_campaign("c", "p", task=task)
    for annotator, label in zip(("ann", "bob"), LABELS[task], strict=False):
        client.submit_labels("c", dict.fromkeys(IDS, label), annotator=annotator)


def read(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


def edit(name, edits):
    rows = [row | edits.get(row["id"], {}) for row in read(name)]
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def settled(client):
    labels = client.labels("c")
    return {one.id: labels.get(one.id, REJECT) for one in client.labelled_items("c") if one.final}


@pytest.mark.parametrize("task", EVERY_TASK)
def test_a_sheet_settles_the_rows_that_were_confirmed_or_changed(pickwise, client, task):
    dispute(client, task)
    _, later, typed, meant = LABELS[task]
    current = (-1.5 + 40) / 2 if task == "number" else {"car": 3} if task == "regions" else later
    pickwise("review c --out r.csv --annotator lead")
    edits = {
        "001": {"confirm": "X"},
        "002": {"label": typed},
        "003": {"confirm": "x", "label": typed},
        "004": {"outcome": "reject"},
    }
    edit("r.csv", edits)
    assert "4 final answers, and passed over 1 row" in pickwise("review c r.csv")
    assert settled(client) == {"001": current, "002": meant, "003": meant, "004": REJECT}
    (lease,) = pickwise.json("displays c --open")
    assert (lease["annotator"], lease["review"], lease["open_ids"]) == ("lead", True, ["005"])


def test_a_sheet_shows_the_votes_and_the_item_and_can_confirm_a_reject(pickwise, client):
    dispute(client)
    client.submit_labels("c", {"001": REJECT}, annotator="bob")
    pickwise("review c --out r.csv --where text=a")
    (row,) = read("r.csv")
    assert (row["votes"], row["text"], row["confirm"]) == ("ann: cat | bob: (reject)", "a", "")
    edit("r.csv", {"001": {"confirm": "yes"}})
    pickwise("review c r.csv")
    assert settled(client) == {"001": REJECT}


@pytest.mark.parametrize("task", EVERY_TASK)
def test_a_sheet_may_be_parquet_or_json_lines(pickwise, client, task):
    dispute(client, task)
    before = client.labels("c")
    pickwise("review c --size 2 --out r.parquet")
    table = pq.read_table("r.parquet").drop_columns("confirm")
    pq.write_table(table.append_column("confirm", [[True, False]]), "r.parquet")
    pickwise("review c --size 1 --out r.jsonl")
    row = json.loads(Path("r.jsonl").read_text())
    Path("r.jsonl").write_text(json.dumps(row | {"confirm": "x"}))
    for name in ("r.parquet", "r.jsonl"):
        pickwise(f"review c {name}")
    assert settled(client) == {item: before[item] for item in ("001", "003")}


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({}, "settles nothing"),
        ({"confirm": "cat"}, "line 2: column 'confirm' must have `x` or nothing"),
        ({"confirm": "x", "current": ""}, "line 2: it is confirmed, but"),
        ({"confirm": "x", "current": "2-Jan"}, "'2-Jan', which is no class"),
    ],
)
def test_a_sheet_that_is_unclear_settles_nothing(pickwise, client, cells, cause):
    dispute(client)
    pickwise("review c --out r.csv")
    edit("r.csv", {"001": cells})
    assert cause in pickwise.refusal("review c r.csv")
    assert "exists" in pickwise.refusal("review c --out r.csv")
    assert settled(client) == {}


def test_a_lease_can_be_listed_and_released(pickwise, client):
    dispute(client)
    assert "ann: cat | bob: =dog" in pickwise("review c --annotator lead")
    assert pickwise.json("review c")["short_reason"] == "items_leased"
    assert pickwise("displays c").splitlines()[1].split()[:3] == ["1", "lead", "review"]
    assert pickwise.json("displays c --release 1") == {"released": 5}
    assert pickwise.json("review c")["items"][0]["votes"] == {"ann": "cat", "bob": "=dog"}


def test_any_label_file_can_be_final(pickwise, client):
    dispute(client)
    Path("a.csv").write_text("id,label,final\n001,fox,draft 2\n")
    pickwise("label c a.csv")
    assert settled(client) == {}
    pickwise("label c a.csv --final")
    assert settled(client) == {"001": "fox"}


def test_exported_votes_bring_their_finals_along(pickwise, client):
    dispute(client)
    client.submit_labels("c", {"001": "fox"}, annotator="ann", final=True)
    pickwise("export labels c --votes --out v.csv")
    assert {row["time"] for row in read("v.csv")} == {"2027-01-15T08:00:00+00:00"}
    client.delete_campaign("c")
    client.create_campaign("c", "p")
    pickwise("label c v.csv")
    assert settled(client) == {"001": "fox"}
    assert client.get_campaign("c").labels == 11


def test_exported_votes_settle_as_they_did_whoever_spoke_last(pickwise, client, clock):
    dispute(client)
    for item, who, label, final in [
        ("001", "ann", "fox", False),
        ("002", "lead", "cat", True),
        ("002", "boss", "owl", True),
        ("003", "boss", "owl", True),
        ("003", "lead", "cat", True),
    ]:
        clock.now += 1
        client.submit_labels("c", {item: label}, annotator=who, final=final)
    client.set_aside_items("c", IDS[3:])
    pickwise("export labels c --votes --out v.csv")
    client.create_campaign("d", "p")
    client.set_aside_items("d", IDS[4:])
    assert "marks 1 item as `test`" in pickwise.run("label d v.csv").stderr
    assert client.labels("d") == dict(zip(IDS, ["fox", "owl", "cat", "=dog", "=dog"], strict=True))


def test_files_from_before_a_change_of_classes_are_still_read(pickwise, client):
    dispute(client)
    client.submit_labels("c", {"002": "fox"}, annotator="bob")
    pickwise("review c --out r.csv")
    edit("r.csv", {item: {"confirm": "x"} for item in ("001", "002")})
    client.map_classes("c", {"=dog": "dog", "cat": "Cat"})
    client.split_class("c", "fox", ["red", "grey"])
    said = pickwise.run("review c r.csv").stderr
    assert "stored as 'dog'" in said and "1 label of a class that has been split" in said
    Path("a.csv").write_text("id,label\n003,cat\n")
    pickwise("label c a.csv --final")
    assert settled(client) == {"001": "dog", "003": "Cat"}
