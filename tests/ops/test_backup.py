import json
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner

from pickwise.backup import saving
from pickwise.campaign import campaign as campaign_module
from pickwise.cli.main import main
from pickwise.errors import UnavailableError
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from support.operations import refused
from support.pools import begin, blobs, label_rounds
from support.processes import wait_until
from support.service import running

DATA = blobs((40, 40, 40))


def pickwise(*arguments, fails=False):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output


def everything(client):
    items = client.get_items("c", DATA.ids, with_vectors=True)
    return (
        client.list_pools(),
        client.list_campaigns(),
        list(client.labelled_items("c")),
        items.vectors.tolist(),
        items.attributes,
    )


@pytest.fixture
def saved(service, tmp_path):
    begin(service.client, DATA)
    label_rounds(service.client, DATA, 1)
    pickwise("backup", tmp_path / "b.zip", "--data-dir", tmp_path / "data")
    return tmp_path / "b.zip"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_everything_survives_a_move_from_sqlite_to_redis_and_back(
    tmp_path, redis_server, monkeypatch
):
    monkeypatch.setattr(campaign_module, "_SNAPSHOT_AFTER", 100)
    one, two, three = (tmp_path / name for name in ("one", "two", "three"))
    redis = "--redis-url", redis_server.url
    with running(one) as service:
        client = service.client
        begin(client, blobs(), "deleted")
        client.delete_campaign("deleted")
        client.delete_pool("deleted")
        begin(client, DATA, attributes={"url": [f"森/{item}" for item in DATA.ids]})
        client.add_items("c", DATA.ids[:2], DATA.vectors[2:4], replace=True)
        client.remove_items("c", DATA.ids[5:7])
        label_rounds(client, DATA, 3)
        client.submit_predictions("c", DATA.ids, labels=DATA.truth.values())
        display = client.select_display("c", size=5, request_id="before")
        log = service.engine.campaign("c").journal.log
        wait_until(lambda: service.engine.store.snapshot(log))
        before = everything(client)
        said = pickwise("backup", tmp_path / "1.zip", "--data-dir", one)
    assert "1 pool, 118 items, 1 campaign, 30 labels" in said
    pickwise("restore", tmp_path / "1.zip", "--data-dir", two, *redis)
    with running(two, RedisStore(redis_server.url)) as service:
        assert everything(service.client) == before
        assert service.engine.store.weights("c") == dict(before[1][0].weights)
        pickwise("backup", tmp_path / "2.zip", "--data-dir", two, *redis)
    pickwise("restore", tmp_path / "2.zip", "--data-dir", three)
    with running(three) as service:
        client = service.client
        assert everything(client) == before
        assert service.engine.store.snapshot(log)
        assert client.select_display("c", size=5, request_id="before").ids == display.ids
        rest = client.select_display("c", size=120)
        assert (len(rest.ids), rest.failed) == (118 - 30 - 5, {})


def test_a_backup_taken_while_items_and_labels_arrive_is_a_state_that_was(
    tmp_path, open_store, store_flags
):
    data, stop, acknowledged = blobs((1000, 1000)), threading.Event(), []

    def write(client):
        for item, vector in zip(data.ids, data.vectors, strict=True):
            if stop.is_set():
                return
            client.add_items("c", [item], [vector])
            client.submit_labels("c", data.labels_of([item]))
            acknowledged.append(item)

    least = {}
    with running(tmp_path / "data", open_store()) as service, ThreadPoolExecutor() as threads:
        service.client.create_pool("c", dim=8)
        service.client.create_campaign("c", pool="c")
        writer = threads.submit(write, service.client)
        for number in range(3):
            wait_until(lambda: len(acknowledged) > 5 + max(least.values(), default=0))
            least[tmp_path / f"{number}.zip"] = len(acknowledged)
            pickwise("backup", list(least)[-1], "--data-dir", tmp_path / "data", *store_flags)
        stop.set()
        writer.result()
    for path, count in least.items():
        pickwise("restore", path, "--data-dir", path.with_suffix(""))
        with running(path.with_suffix("")) as service:
            labels = service.client.labels("c")
            assert len(labels) >= count
            assert labels == data.labels_of(data.ids[: len(labels)])
            stored = service.client.get_items("c", labels, with_vectors=True).vectors
            assert np.array_equal(stored, data.vectors[: len(labels)])


def during_backup(monkeypatch, action):
    """Runs `action` once, when the first log has been copied."""
    copy, actions = saving._Saver._copy_log, [action]

    def copy_then_act(*arguments):
        copy(*arguments)
        while actions:
            actions.pop()()

    monkeypatch.setattr(saving._Saver, "_copy_log", copy_then_act)


def test_no_label_is_saved_without_its_item(service, tmp_path, monkeypatch):
    def add_and_label():
        service.client.add_items("c", ["late"], DATA.vectors[:1])
        service.client.submit_labels("c", {"late": "0"})

    begin(service.client, DATA)
    during_backup(monkeypatch, add_and_label)
    said = pickwise("backup", tmp_path / "b.zip", "--data-dir", tmp_path / "data")
    assert "121 items, 1 campaign, 0 labels" in said


def test_what_is_deleted_during_a_backup_is_left_out_whole(service, tmp_path, monkeypatch):
    for name in ("gone", "kept"):
        begin(service.client, DATA, name)
    client = service.client
    during_backup(monkeypatch, lambda: (client.delete_campaign("gone"), client.delete_pool("gone")))
    pickwise("backup", tmp_path / "b.zip", "--data-dir", tmp_path / "data")
    pickwise("restore", tmp_path / "b.zip", "--data-dir", tmp_path / "new")
    with running(tmp_path / "new") as restored:
        found = [*restored.client.list_pools(), *restored.client.list_campaigns()]
    assert [each.name for each in found] == ["kept", "kept"]


def test_a_lost_redis_is_restored_over_the_folder_that_outlived_it(tmp_path, redis_server):
    folder, flags = tmp_path / "data", ("--redis-url", redis_server.url)
    with running(folder, RedisStore(redis_server.url)) as service:
        begin(service.client, DATA)
        pickwise("backup", tmp_path / "b.zip", "--data-dir", folder, *flags)
        later = service.engine.pool("c").folder
        later.keep("1.later", {"rows": np.arange(3)})
    with redis_server.connect() as redis:
        redis.flushall()
    pickwise("restore", tmp_path / "b.zip", "--data-dir", folder, *flags)
    assert later.cached("1.later") is None
    with running(folder, RedisStore(redis_server.url)) as service:
        assert len(service.client.select_display("c", size=200).ids) == 120


def test_a_restore_that_was_cut_short_can_be_run_again(saved, tmp_path, monkeypatch):
    append = SqliteStore.append

    def failing_at_the_end(store, log, *arguments):
        if log == "catalog":
            raise UnavailableError("cut")
        return append(store, log, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(SqliteStore, "append", failing_at_the_end)
        pickwise("restore", saved, "--data-dir", tmp_path / "new", fails=True)
    pickwise("restore", saved, "--data-dir", tmp_path / "new")
    with running(tmp_path / "new") as service:
        assert len(service.client.labels("c")) == 10


def test_neither_command_replaces_anything(saved, tmp_path):
    before = saved.read_bytes()
    assert "exists" in pickwise("backup", saved, "--data-dir", tmp_path / "data", fails=True)
    assert saved.read_bytes() == before
    with running(tmp_path / "used") as service:
        service.client.create_pool("theirs", dim=2)
    assert "has been used" in pickwise(
        "restore", saved, "--data-dir", tmp_path / "used", fails=True
    )
    assert not (tmp_path / "used/data").exists()


def test_only_its_owner_can_read_a_backup(saved):
    assert saved.stat().st_mode & 0o777 == 0o600


def test_a_wrong_place_gives_no_empty_backup(tmp_path, redis_server):
    command = "backup", tmp_path / "b.zip", "--data-dir", tmp_path / "typo"
    assert "has no state.sqlite" in pickwise(*command, fails=True)
    assert "never held a pool" in pickwise(*command, "--redis-url", redis_server.url, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["redis"]


def test_a_backup_names_a_damaged_or_missing_segment_and_leaves_no_file(saved, tmp_path):
    (segment,) = (tmp_path / "data").glob("data/*/*.vectors")
    command = "backup", tmp_path / "next.zip", "--data-dir", tmp_path / "data"
    segment.write_bytes(segment.read_bytes()[:-4] + bytes(4))
    assert f"{segment.name} is damaged" in pickwise(*command, fails=True)
    segment.unlink()
    assert f"{segment.name} is missing" in pickwise(*command, fails=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b.zip", "data"]


def test_one_lost_file_comes_back_from_a_backup_and_later_labels_stay(saved, client, tmp_path):
    client.submit_labels("c", DATA.truth)
    (segment,) = (tmp_path / "data").glob("data/*/*.vectors")
    segment.unlink()
    with refused("DATA_LOSS", segment.name):
        client.get_items("c", DATA.ids, with_vectors=True)
    with zipfile.ZipFile(saved) as archive:
        archive.extract(str(segment.relative_to(tmp_path / "data")), tmp_path / "data")
    assert np.array_equal(client.get_items("c", DATA.ids, with_vectors=True).vectors, DATA.vectors)
    assert client.labels("c") == DATA.truth


def test_a_backup_into_a_missing_folder_says_so(saved, tmp_path):
    said = pickwise("backup", tmp_path / "no/b.zip", "--data-dir", tmp_path / "data", fails=True)
    assert "cannot write" in said


def test_a_newer_backup_is_refused_by_its_version(saved, tmp_path):
    rewrite(saved, lambda members: members.update({"pickwise.json": json.dumps({"version": 99})}))
    said = pickwise("restore", saved, "--data-dir", tmp_path / "new", fails=True)
    assert "b.zip has format version 99; this Pickwise reads up to 3" in said


def test_a_backup_with_any_byte_changed_is_refused_or_restores_the_same(saved, tmp_path):
    def restored(folder):
        with closing(SqliteStore(folder)) as store:
            logs = [store.read(log, 0).records for log in names]
        return logs, sorted(path.read_bytes() for path in folder.glob("data/*/*"))

    with zipfile.ZipFile(saved) as archive:
        uids = [name[5:] for name in archive.namelist() if name.startswith("logs/")]
    names = ["catalog", *(f"{kind}:{uid}" for kind in ("pool", "campaign") for uid in uids)]
    pickwise("restore", saved, "--data-dir", tmp_path / "sound")
    whole, sound, new, refusals = (
        saved.read_bytes(),
        restored(tmp_path / "sound"),
        tmp_path / "n",
        0,
    )
    # The directory at the end has no checksum, so it is tried closely.
    for position in (*range(0, len(whole), 211), *range(len(whole) - 460, len(whole), 3)):
        saved.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        command = ["restore", str(saved), "--data-dir", str(new)]
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        if result.exit_code:
            assert "damaged" in result.output or "not a Pickwise backup" in result.output
            assert not new.exists()
            refusals += 1
        else:
            assert restored(new) == sound
            shutil.rmtree(new)
    assert refusals > 50


@pytest.mark.parametrize("content", [b"", b"id,label\n"])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert "not a Pickwise backup" in pickwise("restore", tmp_path / "file", "--check", fails=True)


def test_a_members_name_cannot_lead_out_of_the_data_folder(saved, tmp_path):
    def add_stray(members):
        folder = next(name for name in members if name.startswith("data/")).rpartition("/")[0]
        members[f"{folder}/../../../stray"] = b"x"

    rewrite(saved, add_stray)
    pickwise("restore", saved, "--data-dir", tmp_path / "new")
    assert not list(tmp_path.rglob("stray"))


def test_a_check_says_what_a_backup_holds_and_writes_nothing(saved, tmp_path):
    said = pickwise("restore", saved, "--check", "--data-dir", tmp_path / "new")
    assert "is sound, and holds 1 pool, 120 items, 1 campaign, 10 labels" in said
    assert not (tmp_path / "new").exists()
