"""Erasure, compaction and the migration lose nothing, wherever they are killed or copied."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from pickwise.backup.restoring import open_backup
from pickwise.backup.saving import _Saver, save_backup
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from pickwise_client import WITHDRAW, PickwiseError
from support import formats
from support.crashes import before_each_write, crashes_during, started
from support.pools import begin, blobs
from support.processes import Redis
from support.service import running
from support.traces import PLAIN, files_with

DATA = blobs((30, 30), dim=512)
VICTIM, KEPT = "<private id>", DATA.ids
VECTOR = np.random.default_rng(1).standard_normal(512).astype("<f4")
TRACES = VICTIM.encode(), b"<private text>", b"<private label>", bytes(VECTOR[:8])
LABELS = DATA.labels_of(DATA.ids[25:35])
FIXTURES = Path(__file__).parents[1] / "ops/formats"

# `make test` tries some of the steps, and `make faults` all.
EVERY_STEP = [pytest.param(kind, 1, marks=pytest.mark.slow) for kind in ("sqlite", "redis")]
steps = pytest.mark.parametrize(("store_kind", "stride"), [("sqlite", 11), *EVERY_STEP])


@pytest.fixture
def live(tmp_path, store_kind):
    (tmp_path / "live" / ("redis" if store_kind == "redis" else "data")).mkdir(parents=True)
    return tmp_path / "live"


def fill(client):
    ids = [*KEPT, VICTIM]
    client.create_pool("c", dim=512)
    client.add_items("c", ids, [*DATA.vectors, VECTOR], {"text": [*KEPT, "<private text>"]})
    client.create_campaign("c", "c")
    client.submit_labels("c", LABELS, request_id="labels")
    client.submit_scores("c", ids, range(len(ids)))
    client.select_display("c", 2, within=[VICTIM, KEPT[0]], request_id="display")
    client.submit_labels("c", {VICTIM: "<private label>"}, annotator="slip")
    client.submit_labels("c", {VICTIM: WITHDRAW}, annotator="slip")
    client.submit_labels("c", {VICTIM: "0"}, final=True)
    client.clone_campaign("c", "clone")


def has_victim(client):
    try:
        return client.get_items("c", [VICTIM]).attributes == {"text": ["<private text>"]}
    except PickwiseError as error:
        assert error.code == "NOT_FOUND"
        return False


def check_whole(client):
    """The victim is there with its label or not at all, and all the rest is there."""
    is_there = has_victim(client)
    for campaign in ("c", "clone"):
        assert client.labels(campaign) == LABELS | ({VICTIM: "0"} if is_there else {})
    items = client.get_items("c", KEPT, with_vectors=True)
    assert (items.vectors.tolist(), items.attributes) == (DATA.vectors.tolist(), {"text": KEPT})
    again = client.select_display("c", 2, within=[VICTIM, KEPT[0]], request_id="display")
    assert set(again.ids) == {KEPT[0], VICTIM} if is_there else again.ids == [KEPT[0]]
    display = client.select_display("c", 5)
    assert (len(display.ids), display.failed) == (5, {})
    return is_there


def restored(backup):
    folder = backup.with_suffix("")
    with open_backup(backup) as saved, closing(SqliteStore(folder / "data")) as store:
        saved.restore(store, folder / "data")
    return folder


@pytest.mark.parametrize(("store_kind", "stride"), [("sqlite", 7), ("redis", 11), *EVERY_STEP])
def test_an_erasure_that_is_killed_is_finished_at_the_next_start_or_never_began(
    live, tmp_path, stride
):
    with started(live) as service:
        fill(service.client)
        assert files_with(live, b"<private label>")
        crashes = crashes_during(lambda: service.client.erase_items("c", [VICTIM]), live, tmp_path)
        assert files_with(live, *TRACES) == []
    assert len(crashes) > 12
    for crash in crashes[::stride]:
        with started(crash) as service:
            if check_whole(service.client):
                assert crash in crashes[:2]
                service.client.erase_items("c", [VICTIM])
            assert files_with(crash, *TRACES) == []


@steps
def test_a_backup_at_any_step_of_an_erasure_is_whole_and_a_later_one_has_no_trace(
    live, tmp_path, stride
):
    def back_up():
        backups.append(tmp_path / f"{len(backups)}.zip")
        save_backup(service.engine.store, live / "data", backups[-1])

    backups = []
    with started(live) as service:
        fill(service.client)
        with before_each_write(back_up):
            service.client.erase_items("c", [VICTIM])
        back_up()
    assert backups[-1] not in (holding := files_with(tmp_path, *TRACES)) and backups[0] in holding
    for backup in backups[::-stride]:
        with started(folder := restored(backup)) as service:
            assert check_whole(service.client) == bool(files_with(folder, *TRACES))


@pytest.mark.parametrize("copied", [0, 2])
def test_a_backup_that_an_erasure_overtakes_has_no_trace(service, tmp_path, monkeypatch, copied):
    def overtaken(*arguments):
        if len(files) == copied:
            service.client.erase_items("c", [VICTIM])
        files.append(copy(*arguments))

    copy, files = _Saver._copy_file, []
    fill(service.client)
    monkeypatch.setattr(_Saver, "_copy_file", overtaken)
    save_backup(service.engine.store, tmp_path / "data", tmp_path / "b.zip")
    assert files_with(tmp_path, *TRACES) == []
    with started(restored(tmp_path / "b.zip")) as service:
        assert not check_whole(service.client)


@steps
def test_reclaiming_space_loses_nothing_wherever_it_is_killed_or_copied(live, tmp_path, stride):
    def size(folder):
        return sum(path.stat().st_size for path in folder.glob("data/data/*/*"))

    passing = blobs((400,), dim=512, seed=2, prefix="passing")
    with started(live) as service:
        client = service.client
        fill(client)
        client.add_items("c", passing.ids, passing.vectors)
        client.submit_scores("c", passing.ids, range(400))
        client.remove_items("c", KEPT[25:30])  # which have labels
        before = size(live)

        def reclaim():
            client.remove_items("c", passing.ids)
            service.engine._eraser.close()  # which waits for it
            service.engine.campaign("c").compactor.compact()

        crashes = crashes_during(reclaim, live, tmp_path)
        assert size(live) < before / 2
    for crash in crashes[::-stride]:
        with started(crash) as service:
            save_backup(
                service.engine.store, crash / "data", crash.with_name(f"of-{crash.name}.zip")
            )
            assert check_whole(service.client)
        with started(restored(crash.with_name(f"of-{crash.name}.zip"))) as service:
            assert check_whole(service.client)


@steps
@pytest.mark.parametrize("release", ["1", pytest.param("3", marks=pytest.mark.slow)])
def test_the_migration_of_an_older_store_loses_nothing_wherever_it_is_killed(
    live, tmp_path, store_kind, release, stride
):
    old = FIXTURES / release / store_kind
    shutil.copytree(old, live / "data", ignore=shutil.ignore_patterns("*.rdb"), dirs_exist_ok=True)
    if store_kind == "redis":
        shutil.copy(old / "dump.rdb", live / "redis")
        with (
            Redis(live / "redis", "--appendonly", "no", *PLAIN) as server,
            server.connect() as redis,
        ):
            redis.config_set("appendonly", "yes")
            with closing(RedisStore(server.url, managed=True)) as store:
                store.purge()  # which waits for the append-only file
        (live / "redis/dump.rdb").unlink()

    def migrate():
        service.client.add_items("p", ["new"], [[1, 2, 3]])
        service.engine._eraser.close()
        service.client.erase_items("p", formats.IDS[-1:])

    with started(live) as service:
        crashes = crashes_during(migrate, live, tmp_path)
    trace = formats.URLS[-1].encode()
    assert files_with(crashes[0], trace) and len(crashes) > 12
    for crash in crashes[::-stride]:
        with started(crash) as service:
            client = service.client
            items = client.get_items("p", formats.IDS[:-1], with_vectors=True)
            assert items.vectors.tolist() == formats.VECTORS[:-1]
            assert items.attributes == {"url": formats.URLS[:-1]}
            assert client.labels("c") == formats.LABELS
            again = client.select_display("c", 2, within=formats.LEASED, request_id="kept")
            assert sorted(again.ids) == formats.LEASED
            assert client.predict("c", ids=formats.IDS[8:10]).labels == ["even", "odd"]
            client.erase_items("p", formats.IDS[-1:])
            assert files_with(crash, trace) == []


def test_a_replica_forgets_what_another_has_erased(tmp_path, redis_server):
    with (
        running(tmp_path / "data", RedisStore(redis_server.url)) as one,
        running(tmp_path / "data", RedisStore(redis_server.url)) as other,
    ):
        fill(one.client)
        assert check_whole(other.client)
        one.client.erase_items("c", [VICTIM])
        assert not check_whole(other.client)
        assert "<private label>" not in other.engine.campaign("c").state.answers.labels.names
        assert files_with(tmp_path, *TRACES) == []


def test_erasing_rewrites_a_models_output_and_deletes_what_a_crash_left(service, tmp_path):
    client, score = service.client, np.float32(0.123456)
    begin(client, DATA, strategy="uncertainty")
    chances = [[0.5, 0.5]] + [[0.99, 0.01]] * 58 + [[score, 1 - score]]
    client.submit_predictions("c", KEPT, classes=["0", "1"], probabilities=chances)
    client.submit_predictions("c", KEPT[-1:], labels=["0"], model="only the victim")
    stored = files_with(tmp_path, score.tobytes())
    (file,) = (path for path in stored if path.suffix == ".predictions")
    shutil.copy(file, file.with_stem("0" * 32))
    client.erase_items("c", KEPT[-1:])
    assert files_with(tmp_path, score.tobytes()) == []
    (left,) = tmp_path.rglob("*.predictions")
    assert left != file
    display = client.select_display("c", 59)
    assert display.ids[np.argmax(display.contributions["entropy"])] == KEPT[0]
