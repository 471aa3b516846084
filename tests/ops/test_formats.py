"""The fixtures come from scripts/make_format_fixtures.py."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pickwise.backup.restoring import open_backup
from pickwise.campaign.snapshots import decode_state
from pickwise.errors import NotReadyError
from pickwise.pool import segments
from pickwise.store import files
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from support.formats import IDS, LABELS, LEASED, URLS, VECTORS, VERSIONS, fill
from support.operations import refused
from support.processes import Redis
from support.service import running

FIXTURES = sorted((Path(__file__).parent / "formats").iterdir())


def versions_in(fixture):
    return json.loads((fixture / "versions.json").read_text())


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def fixture(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "fixture")


def check_contents(service):
    client = service.client
    items, campaign = client.get_items("p", IDS, with_vectors=True), client.get_campaign("c")
    assert (items.vectors.tolist(), items.attributes) == (VECTORS, {"url": URLS})
    assert (client.get_pool("p").size, client.labels("c")) == (11, LABELS)
    assert campaign.settings.task == "class"
    assert (campaign.settings.budget, campaign.weights["margin"]) == (50, 0.75)
    assert sorted(client.select_display("c", 2, within=LEASED, request_id="kept").ids) == LEASED
    display = client.select_display("c", size=3, within=IDS[8:])
    assert (set(display.ids), display.failed) == (set(IDS[8:11]), {})
    assert client.predict("c", ids=IDS[8:10]).labels == ["even", "odd"]
    with refused("INVALID_ARGUMENT", "task is 'class'"):
        client.submit_labels("c", {IDS[8]: ["even"]})
    client.submit_scores("c", IDS, range(len(IDS)))
    client.release_lease("c", display)
    display = client.select_display("c", size=1)
    assert display.weights["platform-score"] > 0 and "platform-score" not in display.abstained


def test_the_current_versions_have_a_fixture():
    assert VERSIONS in map(versions_in, FIXTURES)


def test_a_committed_sqlite_folder_opens(fixture):
    with running(fixture / "sqlite") as service:
        journal = service.engine.campaign("c").journal
        if versions_in(fixture)["snapshot"] == VERSIONS["snapshot"]:  # an older one is passed over
            assert decode_state(journal.store.snapshot(journal.log))[1] == journal.offset
        check_contents(service)


def test_a_committed_redis_dump_opens(fixture):
    with (
        Redis(fixture / "redis", "--appendonly", "no") as redis,
        running(fixture / "redis", RedisStore(redis.url, managed=True)) as service,
    ):
        check_contents(service)


def test_a_committed_backup_restores(fixture, tmp_path, open_store):
    with open_backup(fixture / "backup.zip") as backup, closing(open_store()) as store:
        backup.restore(store, tmp_path / "data")
    with running(tmp_path / "data", open_store()) as service:
        check_contents(service)


def test_an_older_store_takes_the_new_version_only_when_it_is_written_to(tmp_path, redis_server):
    def versions():
        with closing(sqlite3.connect(tmp_path / "state.sqlite")) as database:
            return {*database.execute("PRAGMA user_version").fetchone(), int(redis.get(key))}

    shutil.copy(FIXTURES[0] / "sqlite/state.sqlite", tmp_path)
    with redis_server.connect() as redis:
        redis.set(key := "pickwise:format", 1)
        with closing(SqliteStore(tmp_path)) as one, closing(RedisStore(redis_server.url)) as other:
            assert one.read("log", 0).length == other.read("log", 0).length == 0
            assert versions() == {1}
            assert one.append("log", 0, [b"a"]) and other.append("log", 0, [b"a"])
            assert versions() == {VERSIONS["store"]}


def test_a_newer_store_is_refused_by_name(tmp_path, redis_server):
    newer = VERSIONS["store"] + 1
    with closing(sqlite3.connect(tmp_path / "state.sqlite")) as database:
        database.execute(f"PRAGMA user_version = {newer}")
    with pytest.raises(NotReadyError, match=f"state.sqlite has format version {newer}"):
        SqliteStore(tmp_path)
    with redis_server.connect() as redis:
        redis.set("pickwise:format", newer)
    with pytest.raises(NotReadyError, match=f"the data in Redis has format version {newer}"):
        RedisStore(redis_server.url)


def test_a_newer_file_is_refused_by_name(tmp_path, monkeypatch):
    for module, version, suffix, write in (
        (segments, "SEGMENT_VERSION", "vectors", lambda c: c.add_items("p", ["new"], [[1, 2, 3]])),
        (files, "ARRAYS_VERSION", "items", lambda c: c.add_items("p", ["new"], [[1, 2, 3]])),
        (files, "ARRAYS_VERSION", "predictions", lambda c: c.submit_scores("c", IDS[:1], [1])),
    ):
        with running(tmp_path / suffix) as service, monkeypatch.context() as newer:
            fill(service.client)
            newer.setattr(module, version, 99)
            write(service.client)
        shutil.rmtree(tmp_path / suffix / "cache")
        with (
            running(tmp_path / suffix) as service,
            refused("FAILED_PRECONDITION", rf"\.{suffix} has format version 99"),
        ):
            service.client.select_display("c", size=1)
