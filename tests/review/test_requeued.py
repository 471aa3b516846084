from concurrent.futures import ThreadPoolExecutor

import pytest

from support.pools import blobs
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
