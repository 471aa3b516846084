import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pickwise.campaign.campaign import campaign_log
from pickwise.errors import UnavailableError
from pickwise.pool.cache import CACHE
from pickwise.pool.pool import pool_log
from pickwise.store.files import Folder
from support.pools import begin, blobs, label_rounds


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_deleting_a_pool_frees_its_disk_keys_and_memory(start, folder, store_kind, request):
    data, held = blobs((400, 400), dim=64), CACHE.nbytes
    with start(exact_items=100) as service:
        client = service.client
        begin(client, data, attributes={"text": [item * 500 for item in data.ids]})
        label_rounds(client, data, 2)
        client.submit_predictions("c", data.ids, labels=list(data.truth.values()))
        service.engine.store.save_snapshot(service.engine.campaign("c").journal.log, b"snapshot")
        assert size_of(folder) > 400_000
        client.delete_campaign("c")
        client.delete_pool("c")
        assert list(folder.glob("*/*")) == []
        assert size_of(folder) < 100_000
        assert CACHE.nbytes <= held
    if store_kind == "redis":
        with request.getfixturevalue("redis_server").connect() as redis:
            left = {key.decode().removeprefix("pickwise:") for key in redis.scan_iter()}
        assert left == {"format", "log:catalog", "checksums:catalog", "length:catalog"}


def test_a_deletion_that_was_interrupted_is_finished_at_the_next_start(
    start, open_store, folder, data, refused
):
    def fail(*_):
        raise UnavailableError("interrupted")

    with start() as service:
        begin(service.client, data)
        catalog = service.engine.catalog
        logs = pool_log(catalog.pool("c").uid), campaign_log(catalog.campaign("c").uid)
        service.engine.store.drop = fail
        for delete in (service.client.delete_campaign, service.client.delete_pool):
            with refused("UNAVAILABLE", "interrupted"):
                delete("c")
        assert list(folder.glob("data/*"))
    with start():
        assert list(folder.glob("*/*")) == []
    with closing(open_store()) as store:
        assert [store.read(log, 0).length for log in logs] == [0, 0]
        assert store.weights("c") == {}


@pytest.fixture
def overtaken(monkeypatch):
    """Runs `call`, and `deletion` just before the call's first use of the named method."""

    def run(owner, method, call, deletion):
        original, first = getattr(owner, method), threading.Lock()

        def late(*arguments, **options):
            if first.acquire(blocking=False):
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(deletion).result()
            return original(*arguments, **options)

        monkeypatch.setattr(owner, method, late)
        call()

    return run


def test_an_upload_overtaken_by_deletion_is_not_found_and_leaves_no_file(
    start, folder, data, refused, overtaken
):
    with start() as service, refused("NOT_FOUND", "'p' was deleted during the call"):
        client = service.client
        client.create_pool("p", dim=8)
        overtaken(
            Folder,
            "write",
            lambda: client.add_items("p", data.ids, data.vectors),
            lambda: client.delete_pool("p"),
        )
    assert list(folder.glob("*/*")) == []


def test_a_read_overtaken_by_deletion_does_not_pass_for_lost_data(start, data, refused, overtaken):
    with start() as service, refused("NOT_FOUND", "'p' was deleted during the call"):
        client = service.client
        client.create_pool("p", dim=8)
        client.add_items("p", data.ids, data.vectors)
        overtaken(
            service.engine.pool("p"),
            "read",
            lambda: client.get_items("p", data.ids, with_vectors=True),
            lambda: client.delete_pool("p"),
        )


def test_a_lost_log_does_not_pass_for_a_deletion_or_an_empty_pool(start, data, refused):
    with start() as service:
        begin(service.client, data)
        service.engine.store.drop(pool_log(service.engine.catalog.pool("c").uid))
        for call in (service.client.list_pools, lambda: service.client.select_display("c", 1)):
            with refused("DATA_LOSS", "lost records of pool"):
                call()
