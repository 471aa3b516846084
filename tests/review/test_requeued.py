from concurrent.futures import ThreadPoolExecutor

import pytest

from support.pools import begin, blobs
from support.scenes import Scene


def split(client, annotators):
    """The campaign, and the 12 items that had the class."""
    scene = Scene(client, blobs([60] * 2))
    name, known = scene.campaign(labels_per_item=len(annotators)), scene.known(12)
    for annotator in annotators:
        client.submit_labels(name, known, annotator=annotator)
    client.split_class(name, "0", ["x", "y"])
    return name, {item for item, label in known.items() if label == "0"}


@pytest.mark.parametrize("annotators", ["a", "ab"])
def test_the_items_of_a_split_class_go_to_their_old_annotators_first(client, annotators):
    name, queued = split(client, annotators)
    for annotator in annotators:
        ids = client.select_display(name, 15, annotator=annotator).ids
        assert len(set(ids)) == 15 and set(ids[:12]) == queued
        client.submit_labels(name, dict.fromkeys(ids, "x"), annotator=annotator)
    assert queued.isdisjoint(client.select_display(name, 15, annotator="c").ids)


def test_annotators_who_ask_at_once_share_out_the_requeued_items(client):
    name, queued = split(client, "a")
    with ThreadPoolExecutor(6) as threads:
        displays = threads.map(lambda who: client.select_display(name, 2, annotator=who), "abcdef")
        assert {item for display in displays for item in display.ids} == queued


@pytest.mark.parametrize("query", [{"wanted_class": "x"}, {"like_ids": ["i0"]}])
def test_a_search_for_one_part_of_a_split_class_finds_the_requeued_items(client, query):
    data = blobs([6] * 3, spread=0.1)
    begin(client, data)
    client.submit_labels("c", dict.fromkeys(data.ids[:12], "both") | {"i12": "other"})
    client.split_class("c", "both", ["x", "y"])
    client.submit_labels("c", {"i0": "x", "i6": "y"})
    assert sorted(client.select_display("c", 5, **query).ids) == data.ids[1:6]
    rest = client.select_display("c", 20, **query)
    assert (len(rest.ids), rest.short_reason) == (10, "items_leased")


def test_the_advice_is_to_go_on_while_requeued_items_wait(client):
    data = blobs([150, 150, 3], spread=0.1)
    begin(client, data)
    client.submit_labels("c", data.labels_of(data.ids[5:]))
    client.split_class("c", "2", ["x", "y"])
    client.remove_items("c", data.ids[-1:])
    found = client.diagnose("c")
    assert not found.should_stop
    assert "the split class's items (2)" in found.advice[-1]
    client.remove_items("c", data.ids[-3:-1])
    assert client.diagnose("c").should_stop
