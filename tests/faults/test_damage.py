"""Files that are deleted or damaged while the server is stopped."""

import shutil

import numpy as np
import pytest

from support.pools import begin, label_rounds
from support.service import running

EXACT_ITEMS = 50  # so that the pool has every kind of cache


def flip(position):
    def spoil(path):
        contents = bytearray(path.read_bytes())
        contents[position] ^= 0x10
        path.write_bytes(contents)

    return spoil


SPOILERS = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-5]),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "body flipped": flip(-103),
}


def next_picks(folder, data):
    with running(folder, exact_items=EXACT_ITEMS) as service:
        predicted = service.client.predict("c", ids=data.ids).probabilities
        return service.client.select_display("c", 10).ids, predicted.tolist()


@pytest.fixture
def labels(folder, data):
    with running(folder, exact_items=EXACT_ITEMS) as service:
        begin(service.client, data)
        label_rounds(service.client, data, 2)
        return service.client.labels("c")


@pytest.mark.usefixtures("labels")
def test_a_spoiled_cache_changes_no_answer(folder, data, tmp_path):
    expected = next_picks(shutil.copytree(folder, tmp_path / "sound"), data)
    for how, spoil in (SPOILERS | {"version flipped": flip(8), "sum flipped": flip(12)}).items():
        copy = shutil.copytree(folder, tmp_path / how)
        caches = list(copy.glob("cache/*/*"))
        assert {path.suffix for path in caches} >= {".atlas", ".shard"}
        for path in caches:
            spoil(path)
        assert next_picks(copy, data) == expected, how


@pytest.mark.parametrize("how", SPOILERS)
def test_a_damaged_segment_is_named_keeps_the_labels_and_can_be_put_back(
    folder, data, labels, refused, how
):
    (segment,) = folder.glob("data/*/*.vectors")
    sound = segment.read_bytes()
    SPOILERS[how](segment)
    shutil.rmtree(folder / "cache")
    with running(folder, exact_items=EXACT_ITEMS) as service:
        client = service.client
        for call in (
            lambda: client.select_display("c", 10),
            lambda: client.predict("c", ids=data.ids),
            lambda: client.get_items("c", data.ids, with_vectors=True),
        ):
            with refused("DATA_LOSS", segment.name):
                call()
        assert client.labels("c") == labels
        segment.write_bytes(sound)
        assert len(client.select_display("c", 10).ids) == 10


@pytest.mark.usefixtures("labels")
def test_a_segment_torn_before_it_was_acknowledged_is_ignored(folder, data):
    (segment,) = folder.glob("data/*/*.vectors")
    segment.with_name("torn.vectors").write_bytes(segment.read_bytes()[:100])
    with running(folder) as service:
        stored = service.client.get_items("c", data.ids, with_vectors=True).vectors
    np.testing.assert_array_equal(stored, data.vectors)


@pytest.mark.parametrize("how", ["deleted", "body flipped"])
def test_damaged_predictions_are_named_and_can_be_sent_again(folder, data, refused, how):
    def send(client, **options):
        client.submit_predictions("c", data.ids, labels=list(data.truth.values()), **options)

    with running(folder) as service:
        begin(service.client, data)
        label_rounds(service.client, data, 1)
        send(service.client)
    (file,) = folder.glob("data/*/*.predictions")
    SPOILERS[how](file)
    with running(folder) as service:
        with refused("DATA_LOSS", file.name):
            service.client.select_display("c", 10)
        send(service.client, clear=True)
        assert not service.client.select_display("c", 10).failed


def test_a_damaged_record_is_named_and_spares_the_other_campaigns(folder, data, refused, caplog):
    with running(folder) as service:
        begin(service.client, data)
        service.client.create_campaign("other", "c")
        service.client.submit_labels("c", {"i0": "forest"})
        service.client.submit_labels("other", {"i0": "lake"})
    database = folder / "state.sqlite"
    database.write_bytes(database.read_bytes().replace(b"forest", b"desert"))
    with running(folder) as service:
        with refused("DATA_LOSS", "record 1 of campaign:.* is damaged"):
            service.client.labels("c")
        assert service.client.labels("other") == {"i0": "lake"}
        with refused("DATA_LOSS", "is damaged"):
            service.client.list_campaigns()
        assert "is the damaged log of 'c'" in caplog.text
        service.client.delete_campaign("c")
        assert [campaign.name for campaign in service.client.list_campaigns()] == ["other"]
