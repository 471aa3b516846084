import weakref

import numpy as np
import pytest

import pickwise
from pickwise.backup.restoring import open_backup
from pickwise.backup.saving import save_backup
from pickwise.engine import cloning, erasing
from pickwise.engine.catalog import Catalog
from pickwise.errors import UnavailableError
from pickwise.pool import pool as pool_module
from pickwise.pool.cache import CACHE
from pickwise.pool.drafts import Draft
from pickwise.selection.shortlist import Shortlist
from pickwise.store.files import read_arrays
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from pickwise_client.pools import OperatorNotice
from support.operations import refused
from support.races import meanwhile
from support.service import running
from support.traces import files_with
from support.windows import add, assert_whole, begin, ids, labels, number, texts, vectors

GONE = 7
OTHERS = [n for n in range(300) if n != GONE]


def traces(n, versions=(0,)):
    """Its id, its text and its vectors, as they would stand in a file."""
    return [ids([n])[0].encode(), texts([n])[0].encode()] + [
        vectors([n], version).tobytes() for version in versions
    ]


def test_an_erased_item_is_in_no_file_of_the_folder_the_store_or_a_later_backup(
    tmp_path, open_store
):
    folder, (item,) = tmp_path / "data", ids([GONE])
    with running(folder, open_store()) as service:
        client = service.client
        begin(client, range(300))
        client.create_campaign("d", "p", task="tags")
        add(client, [GONE], version=1)
        client.add_items("p", [item], attributes={"note": ["a private remark"]})
        client.submit_labels("c", labels(ids(range(20))) | {item: "a rare illness"})
        client.submit_labels("d", {item: ["a rare tag"], ids([8])[0]: ["common"]})
        client.select_display("c", size=3)
        (atlas,) = folder.glob("cache/*/*.atlas")
        centred, mean = (read_arrays(atlas)[name] for name in ("centres", "mean"))
        sought = [*traces(GONE, (0, 1)), centred[GONE].tobytes(), mean.tobytes()]
        sought += [b"a private remark", b"a rare illness", b"a rare tag"]
        assert all(files_with(tmp_path, trace) for trace in sought)

        assert client.erase_items("p", [item, "never held"]) == 1

        assert not files_with(tmp_path, *sought)
        client.select_display("c", size=3)
        save_backup(service.engine.store, folder, tmp_path / "backup.zip")
        assert not files_with(tmp_path, *sought)
        assert tmp_path / "backup.zip" in files_with(tmp_path, *traces(8))
    with running(folder, open_store()) as service:
        client = service.client
        assert list(client.item_ids("p")) == ids(OTHERS)
        assert client.labels("c") == labels(ids(OTHERS[:19]))
        assert client.labels("d") == {ids([8])[0]: ["common"]}
        assert client.get_pool("p").model.name == "a-model"
        stored = client.get_items("p", ids(OTHERS), with_vectors=True).vectors
        assert np.array_equal(stored, vectors(OTHERS))


def test_an_erasure_after_a_restore_into_the_old_folder_reaches_the_lost_history(tmp_path):
    folder, backup = tmp_path / "data", tmp_path / "backup.zip"
    with running(folder, SqliteStore(tmp_path / "lost")) as service:
        begin(service.client, range(20))
        save_backup(service.engine.store, folder, backup)
        for item in ids([0, 1]):
            service.client.erase_items("p", [item])
    with open_backup(backup) as saved:
        saved.restore(store := SqliteStore(tmp_path / "new"), folder)
    with running(folder, store) as service:
        service.client.erase_items("p", ids([0, 1, GONE]))
        assert not files_with(folder, *traces(GONE))
        assert_whole(service.client, [2, 19])


def test_redis_never_holds_ids_attributes_or_means(tmp_path, redis_server):
    folder = tmp_path / "data"
    with running(folder, RedisStore(redis_server.url), exact_items=0) as service:
        begin(service.client, range(300))
        service.client.submit_labels("c", labels(service.client.select_display("c", size=4).ids))
        arrays = read_arrays(next(folder.glob("cache/*/*.atlas")))
        sought = b"photo-", b"taken at", arrays["mean"].tobytes(), arrays["centres"][0].tobytes()
        assert files_with(tmp_path / "redis", b"odd", b"even")
        assert not files_with(tmp_path / "redis", *sought)
        service.client.delete_campaign("c")
        service.client.delete_pool("p")
        assert not files_with(tmp_path, *sought, b"even")


def test_a_large_pool_loses_the_item_from_its_shards_and_cells(tmp_path, small_shards):
    with running(tmp_path, exact_items=0) as service:
        client = service.client
        begin(client, range(300))
        client.search("p", ids=ids([0]))
        atlas = read_arrays(next(tmp_path.glob("cache/*/*.atlas")))
        shard = read_arrays(next(tmp_path.glob("cache/*/*.0.*.shard")))
        sampled = atlas["sample"][atlas["sample_rows"] == GONE]
        sought = shard["codes"][GONE].tobytes(), sampled.tobytes(), atlas["mean"].tobytes()
        assert all(files_with(tmp_path, trace) for trace in sought)
        client.erase_items("p", ids([GONE]))
        assert not files_with(tmp_path, *sought, *traces(GONE))
        (near,) = client.search("p", vectors=vectors([GONE]), count=300)
        assert sorted(near) == ids(OTHERS)


def test_erasing_one_item_leaves_the_other_segments_and_shards_alone(tmp_path, small_shards):
    def files(pattern):
        return set(tmp_path.glob(pattern))

    with running(tmp_path, exact_items=0) as service:
        client = service.client
        begin(client, range(100))
        for start in range(100, 500, 100):
            add(client, range(start, start + 100))
        client.search("p", ids=ids([0]))
        add(client, range(500, 600))  # after the pool was measured
        client.search("p", ids=ids([0]))
        segments, cached = files("data/*/*.vectors"), files("cache/*/*")
        shard = read_arrays(*files("cache/*/*.500.*.shard"))
        client.erase_items("p", ids([550]))
        assert len(segments - files("data/*/*.vectors")) == 1
        assert len(cached - files("cache/*/*")) == 1
        assert not files_with(tmp_path, shard["codes"][50].tobytes(), *traces(550))
        (near,) = client.search("p", ids=ids([551]), count=600)
        assert sorted(near) == ids(n for n in range(600) if n != 550)
        assert next(iter(near)) == ids([551])[0]


def test_an_erased_id_is_unknown_and_can_start_afresh():
    (item,) = ids([GONE])
    with pickwise.local() as client:
        begin(client, range(10))
        first = client.select_display("c", size=10, request_id="once")
        client.submit_labels("c", labels([item]))
        client.remove_items("p", [item])
        assert client.erase_items("p", [item, item]) == 1
        assert client.erase_items("p", [item]) == 0
        assert client.remove_items("p", [item]) == 0
        with refused("NOT_FOUND", "no item with id"):
            client.submit_labels("c", labels([item]))
        again = client.select_display("c", size=10, request_id="once")
        assert again.ids == [other for other in first.ids if other != item]
        assert client.add_items("p", [item], vectors([99])).added == 1
        assert client.get_items("p", [item]).attributes == {"text": [None], "n": [None]}
        assert client.labels("c") == {}
        assert client.select_display("c", size=10).ids == [item]


def test_a_pool_whose_items_are_all_erased_can_be_filled_again(either):
    begin(either, range(40))
    either.submit_labels("c", labels(either.select_display("c", size=6).ids))
    assert either.erase_items("p", ids(range(40))) == 40
    assert either.get_pool("p").size == 0
    assert either.select_display("c", size=3).ids == []
    add(either, range(40, 43))
    assert sorted(either.select_display("c", size=5).ids) == ids(range(40, 43))


def test_the_model_forgets_what_an_erased_item_taught_it(client):
    begin(client, range(100))
    client.submit_labels("c", labels(ids(range(20))) | {ids([GONE])[0]: "rare"})
    assert "rare" in client.predict("c", vectors=vectors([GONE])).classes
    client.erase_items("p", ids([GONE]))
    assert sorted(client.predict("c", vectors=vectors([GONE])).classes) == ["even", "odd"]


def test_the_atlas_that_held_an_erased_item_leaves_the_memory(service, client):
    begin(client, range(50))
    client.submit_labels("c", labels(ids(range(10))))
    client.select_display("c", size=3)
    atlas = weakref.ref(service.engine.pool("p").view().atlas)
    client.erase_items("p", ids([GONE]))
    assert atlas() is None


def test_triage_forgets_the_arrivals_that_it_held_in_memory(service, client):
    begin(client, range(50))
    client.triage("c", ids([99]), vectors([99]), threshold=1)
    key = service.engine.campaign("c").entry.uid, "arrivals"
    assert CACHE.peek(key) is not None
    client.erase_items("p", ids([99]))
    assert CACHE.peek(key) is None


@pytest.mark.parametrize("step", ["measure_epoch", "build", "draw"])
def test_a_selection_that_an_erasure_overtakes_brings_nothing_back(tmp_path, monkeypatch, step):
    owner = {"measure_epoch": pool_module, "build": pool_module.Atlas, "draw": Shortlist}[step]
    with running(tmp_path) as service:
        client, sought = service.client, traces(GONE)

        def erase(_):
            for atlas in tmp_path.glob("cache/*/*.atlas"):
                sought.append(read_arrays(atlas)["centres"][GONE].tobytes())
            client.erase_items("p", ids([GONE]))

        begin(client, range(10))
        meanwhile(monkeypatch, owner, step, erase)
        assert sorted(map(number, client.select_display("c", size=10).ids)) == OTHERS[:9]
        assert not files_with(tmp_path, *sought)


def test_a_view_from_before_an_erasure_cannot_write_the_item_to_the_cache(tmp_path):
    with running(tmp_path) as service:
        begin(service.client, range(10))
        atlas = service.engine.pool("p").view().atlas
        service.client.erase_items("p", ids([GONE]))
        atlas.__reduce__()  # as for a Dask worker, which reads it from the cache
        assert not files_with(tmp_path, atlas.centres[GONE].tobytes())


def test_an_upload_that_an_erasure_overtakes_is_stored_whole(client, monkeypatch):
    begin(client, range(10))
    meanwhile(monkeypatch, Draft, "write_vectors", lambda _: client.erase_items("p", ids([GONE])))
    assert add(client, range(10, 20)).added == 10
    assert_whole(client, OTHERS[:19])


def test_a_label_that_comes_during_an_erasure_is_refused(client, monkeypatch):
    def label(_):
        with refused("NOT_FOUND", "no item with id"):
            client.submit_labels("c", labels(ids([GONE])))
        client.submit_labels("c", labels(ids([8])))

    begin(client, range(10))
    meanwhile(monkeypatch, erasing, "erase_rows", label)
    client.erase_items("p", ids([GONE]))
    assert client.labels("c") == labels(ids([8]))


def test_a_clone_that_an_erasure_overtakes_does_not_keep_the_label(client, monkeypatch):
    begin(client, range(10))
    client.submit_labels("c", labels(ids([GONE, 8])))
    meanwhile(monkeypatch, cloning, "copy_to", lambda _: client.erase_items("p", ids([GONE])))
    client.clone_campaign("c", "d")
    assert client.labels("d") == labels(ids([8]))
    assert client.get_campaign("d").labels == 1


@pytest.mark.parametrize("ending", ["erasure", "deletion"])
def test_the_labels_of_a_clone_that_was_cut_short_do_not_outlast_their_item(
    client, monkeypatch, tmp_path, ending
):
    def die(*_):
        raise UnavailableError("as if the server had died")

    begin(client, range(10))
    client.submit_labels("c", {ids([GONE])[0]: "a rare illness"})
    with monkeypatch.context() as dying, refused("UNAVAILABLE", "had died"):
        dying.setattr(Catalog, "commit", die)
        client.clone_campaign("c", "d")
    if ending == "erasure":
        client.erase_items("p", ids([GONE]))
    else:
        client.delete_campaign("c")
        client.delete_pool("p")
    assert not files_with(tmp_path, b"a rare illness")


def test_the_client_warns_when_redis_will_not_rewrite_its_files(tmp_path, redis_server):
    with running(tmp_path / "data", RedisStore(redis_server.url)) as service:
        begin(service.client, range(10))
        with redis_server.connect() as redis:
            redis.execute_command("ACL", "SETUSER", "default", "-bgrewriteaof")
        with pytest.warns(OperatorNotice, match="BGREWRITEAOF"):
            assert service.client.erase_items("p", ids([GONE])) == 1
