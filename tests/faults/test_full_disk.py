"""A write that finds no room is refused with the cause, and succeeds once there is room."""

import resource
from contextlib import contextmanager
from pathlib import Path

import pytest

from pickwise.errors import ExhaustedError
from pickwise_client import Client, PickwiseError
from support.pools import begin, blobs, label_rounds
from support.processes import Server
from support.service import running
from support.traces import files_with


@contextmanager
def files_limited_to(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_an_upload_without_room_stores_nothing_and_leaves_no_file(start, folder, refused):
    data = blobs((1000,), dim=512)
    with start() as service:
        client = service.client
        client.create_pool("p", dim=512)
        with files_limited_to(1 << 20), refused("RESOURCE_EXHAUSTED", "cannot write to the data"):
            client.add_items("p", data.ids, data.vectors)
        assert (client.get_pool("p").size, list(folder.glob("data/*/*"))) == (0, [])
        assert client.add_items("p", data.ids, data.vectors).added == 1000


def test_labels_that_sqlite_has_no_room_for_are_refused_whole(folder, data, refused):
    long_labels = dict.fromkeys(data.ids, "x" * 1000)
    with running(folder) as service:
        client, database = service.client, service.engine.store._writer.raw
        begin(client, data)
        client.submit_labels("c", {"i0": "0"})
        database.execute("PRAGMA max_page_count = 1")  # as many as it has now
        with refused("RESOURCE_EXHAUSTED", r"the disk that holds state\.sqlite is full"):
            client.submit_labels("c", long_labels, request_id="r")
        assert client.labels("c") == {"i0": "0"}
        database.execute("PRAGMA max_page_count = 100000")
        client.submit_labels("c", long_labels, request_id="r")
    with running(folder) as service:
        assert service.client.labels("c") == long_labels


def test_selection_goes_on_when_no_cache_can_be_written(folder, data):
    folder.mkdir()
    (folder / "cache").write_text("a file in the folder's place")
    with running(folder, exact_items=50) as service:
        begin(service.client, data)
        label_rounds(service.client, data, 2)
        assert len(service.client.labels("c")) == 20


@pytest.mark.slow
def test_a_file_system_that_really_fills_up_loses_nothing(tmp_path, data, refused):
    """The server gets a small tmpfs in a mount namespace of its own, which needs no root."""
    server = Server(tmp_path)
    server.data_dir.mkdir()
    mount = 'mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@"'
    server.command[:0] = ["unshare", "-Urm", "sh", "-c", mount, str(server.data_dir)]
    with server, Client(server.address, retry_seconds=0) as client:
        begin(client, data)
        label_rounds(client, data, 2)
        labels = client.labels("c")
        ballast = Path(f"/proc/{server.process.pid}/root{server.data_dir}/ballast")
        with pytest.raises(OSError, match="No space"):
            ballast.write_bytes(bytes(4 << 20))
        with pytest.raises(PickwiseError, match=r"the disk that holds state\.sqlite is full"):
            for item, label in data.truth.items():
                client.submit_labels("c", {item: label})
                labels[item] = label
        with refused("RESOURCE_EXHAUSTED", "No space left on device"):
            client.add_items("c", ["new"], data.vectors[:1])
        assert client.labels("c") == labels
        assert len(client.predict("c", ids=data.ids).labels) == len(data.ids)
        ballast.unlink()
        client.add_items("c", ["new"], data.vectors[:1])
        client.submit_labels("c", data.truth)
        assert client.labels("c") == data.truth


def test_an_erasure_without_room_is_refused_and_then_finished_by_a_repeat(start, tmp_path, refused):
    data = blobs((500, 500), dim=512)
    labels, victim = data.labels_of(data.ids[495:505]), data.ids[500]
    with start() as service:
        client = service.client
        begin(client, data)
        client.submit_labels("c", labels)
        del labels[victim]
        with files_limited_to(1 << 20), refused("RESOURCE_EXHAUSTED", "cannot write to the data"):
            client.erase_items("c", [victim])
        assert client.labels("c") == labels
        assert len(client.select_display("c", 5).ids) == 5
        client.erase_items("c", [victim])
        assert files_with(tmp_path, bytes(data.vectors[500])) == []
        assert client.labels("c") == labels


def test_a_compaction_that_sqlite_has_no_room_for_leaves_the_log_as_it_was(folder, data):
    with running(folder) as service:
        begin(service.client, data)
        service.client.submit_labels("c", data.truth)
        service.engine.store._writer.raw.execute("PRAGMA max_page_count = 1")
        with pytest.raises(ExhaustedError):
            service.engine.campaign("c").compactor.compact()
    with running(folder) as service:
        assert service.client.labels("c") == data.truth
