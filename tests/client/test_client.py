import numpy as np
import pytest

from pickwise_client import PickwiseError, Strategy, TermChoice
from support.pools import begin, blobs


def test_ids_are_listed_in_order_without_the_removed_ones(client):
    data = blobs((10, 10))
    begin(client, data)
    client.remove_items("c", data.ids[3:9])
    assert list(client.item_ids("c", page_size=4)) == data.ids[:3] + data.ids[9:]


def test_long_ids_are_all_listed_although_a_page_cannot_hold_them(client):
    ids = [f"{number:02000}" for number in range(600)]
    client.create_pool("p", dim=1)
    client.add_items("p", ids, np.arange(600)[:, None])
    assert list(client.item_ids("p")) == ids


def test_what_cannot_be_known_yet_is_none_rather_than_zero(client):
    begin(client, blobs())
    client.submit_labels("c", {"i0": "a"}, annotator="first")
    diagnosis = client.diagnose("c")
    assert (diagnosis.accuracy, diagnosis.agreement, diagnosis.prediction_change) == (None,) * 3
    assert client.review_labels("c").annotators[0].reliability is None


ONE = ["new"], np.ones((1, 8))
REFUSALS = {
    "size must be": lambda c: c.select_display("c"),
    "select_display": lambda c: c.select_display("c", size=-1),
    "not one string": lambda c: c.select_display("c", 1, like_ids="i1"),
    "not both": lambda c: c.select_display("c", 1, like_ids=["i1"], wanted_class="a"),
    "no item has attribute 'site'": lambda c: c.select_display("c", 1, where={"site": "a"}),
    "'nowhere'": lambda c: c.replace_item("c", "nowhere"),
    "must be one class, as a string": lambda c: c.submit_labels("c", {"i0": 1}),
    "labelled_items": lambda c: list(c.labelled_items("c", page_size=-1)),
    "item_ids": lambda c: list(c.item_ids(7)),
    "prediction_pages": lambda c: list(c.prediction_pages("c", min_confidence="high")),
    "no labels to predict from": lambda c: c.pseudo_labels("c"),
    "min_confidence": lambda c: c.pseudo_labels("c", 90),
    "either threshold or rate": lambda c: c.triage("c", *ONE),
    "threshold or rate, not both": lambda c: c.triage("c", *ONE, threshold=0.5, rate=0.5),
    "rate is 10": lambda c: c.triage("c", *ONE, rate=10),
    "dimension 8": lambda c: c.triage("c", ["new"], np.ones((1, 7)), rate=0.1),
    "dimension 8, not 4$": lambda c: c.search("c", vectors=np.ones((2, 4))),
    "dimension 8, not 16$": lambda c: c.predict("c", vectors=np.ones((1, 16))),
    "count is": lambda c: c.synthesise_query("c", count=10**6),
    "known: .*entropy": lambda c: c.create_campaign("d", "c", Strategy(["entrpy"])),
    "a list of terms": lambda c: c.create_campaign("d", "c", Strategy("entropy")),
    "a name or a TermChoice": lambda c: c.create_campaign("d", "c", Strategy([("entropy", 2)])),
    "a name or a Strategy": lambda c: c.create_campaign("d", "c", ["entropy"]),
    "k must be from": lambda c: c.create_campaign(
        "d", "c", Strategy([TermChoice("knn-entropy", parameters={"k": 1})])
    ),
}


def test_every_refusal_is_a_pickwise_error_that_names_its_cause(client):
    begin(client, blobs())
    for cause, call in REFUSALS.items():
        with pytest.raises(PickwiseError, match=cause):
            call(client)
