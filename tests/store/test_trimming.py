"""Dropping the start of a log. Each test with `open_store` runs on SQLite and on a real Redis."""

import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from pickwise.errors import DamagedError
from pickwise.store.events.catalog_pb2 import Entry
from pickwise.store.journal import Journal
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from support.processes import DURABLE, Redis
from support.traces import files_with

RECORDS = [b"a", b"b", b"c", b"d", b"e"]


@pytest.fixture
def store(open_store):
    with closing(open_store()) as store:
        store.append("log", 0, RECORDS)
        yield store


def kept(store, log="log"):
    tail = store.read(log, 0)
    return tail.first, tail.records, tail.length


def test_trimming_keeps_the_later_records_at_their_offsets(store, open_store):
    store.append("other", 0, RECORDS)
    for offset in (1, 2, 4):
        store.trim("log", offset)
        assert kept(store) == (offset, RECORDS[offset:], 5)
        assert store.read("log", 4).records == [b"e"]
        assert store.read("log", 5).first == offset
    assert not store.append("log", 1, [b"x"])
    assert store.append("log", 5, [b"f"])
    store.close()
    with closing(open_store()) as again:
        assert (kept(again), kept(again, "other")) == ((4, [b"e", b"f"], 6), (0, RECORDS, 5))


@pytest.mark.parametrize("offset", [2, 4])
def test_a_restated_record_takes_the_place_of_all_up_to_it(store, offset):
    store.trim("log", offset, b"all so far")
    store.trim("log", offset, b"too late")
    assert store.append("log", 5, [b"f"])
    assert kept(store) == (offset, [b"all so far", *RECORDS[offset + 1 :], b"f"], 6)


@pytest.mark.parametrize("offset", [0, 1, 2, 5, 9])
def test_a_trim_that_is_overtaken_or_would_leave_nothing_does_nothing(store, offset):
    store.trim("log", 2)
    store.save_snapshot("log", b"later", 4)
    store.trim("log", offset)
    assert (kept(store), store.snapshot("log")) == ((2, RECORDS[2:], 5), b"later")


def test_a_snapshot_from_before_a_trim_is_dropped_even_if_it_comes_late(store):
    store.save_snapshot("log", b"early", 2)
    store.trim("log", 3)
    store.save_snapshot("log", b"late", 3)
    assert store.snapshot("log") is None


def test_a_trimmed_log_is_dropped_whole(store):
    store.trim("log", 3)
    store.drop("log")
    store.trim("log", 4)
    assert kept(store) == (0, [], 0)
    assert store.append("log", 0, [b"anew"])
    assert kept(store) == (0, [b"anew"], 1)


def test_a_journal_that_is_new_or_behind_goes_on_from_the_first_kept_record(store):
    def follower():
        seen = []
        return Journal(store, "names", Entry, lambda e, at: seen.append((at, e.name))), seen

    (writer, _), (behind, seen_behind), (new, seen_new) = follower(), follower(), follower()
    writer.commit(lambda _: [Entry(name="a")])
    behind.refresh()
    writer.commit(lambda _: [Entry(name=name) for name in "bcd"])
    writer.trim(2)
    behind.commit(lambda _: [Entry(name="e")])
    new.refresh()
    assert seen_new == [(2, "c"), (3, "d"), (4, "e")]
    assert seen_behind == [(0, "a"), *seen_new]
    assert [new.event_at(offset).name for offset in (1, 2, 3)] == ["c", "c", "d"]


def test_after_a_purge_no_file_holds_what_was_trimmed_or_dropped(store, tmp_path):
    rng, logs = np.random.default_rng(0), ["trimmed", "dropped", "kept"]
    for offset in range(60):
        for log in logs:
            store.append(log, offset, [f"<of {log}>".encode() * int(rng.integers(1, 600))])
    store.save_snapshot("trimmed", b"<of trimmed>", 60)
    store.append("trimmed", 60, [b"restated"])
    assert files_with(tmp_path, b"<of trimmed>")
    store.trim("trimmed", 60)
    store.drop("dropped")
    assert store.purge() == ""
    assert files_with(tmp_path, b"<of trimmed>", b"<of dropped>") == []
    assert len(store.read("kept", 0).records) == 60


def test_sqlite_gives_the_space_back(tmp_path):
    with closing(SqliteStore(tmp_path)) as store:
        store.append("log", 0, [bytes(10_000)] * 500)
        store.trim("log", 499)
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 100_000


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM records WHERE position = 2",
        "DELETE FROM logs WHERE log = 'log trimmed'",
        "UPDATE logs SET length = 3 WHERE log = 'log trimmed'",
    ],
)
def test_records_that_sqlite_lost_do_not_pass_for_trimmed_ones(tmp_path, statement):
    with closing(SqliteStore(tmp_path)) as store:
        store.append("log", 0, RECORDS)
        store.trim("log", 2)
    with closing(sqlite3.connect(tmp_path / "state.sqlite", isolation_level=None)) as database:
        database.execute(statement)
    with closing(SqliteStore(tmp_path)) as store, pytest.raises(DamagedError, match="lost records"):
        store.read("log", 0)


@pytest.mark.parametrize(
    "command",
    [
        ("LPOP", "pickwise:log-2:log"),
        ("DEL", "pickwise:length:log"),
        ("SET", "pickwise:length:log", "5 3 1"),
    ],
)
def test_records_that_redis_lost_do_not_pass_for_trimmed_ones(redis_server, command):
    with closing(RedisStore(redis_server.url)) as store, redis_server.connect() as redis:
        store.append("log", 0, RECORDS)
        store.trim("log", 2)
        redis.execute_command(*command)
    with closing(RedisStore(redis_server.url)) as store, pytest.raises(DamagedError):
        store.read("log", 0)


def test_a_redis_at_its_memory_limit_can_be_trimmed(redis_server):
    with closing(RedisStore(redis_server.url)) as store, redis_server.connect() as redis:
        store.append("log", 0, RECORDS)
        redis.config_set("maxmemory", 1)
        store.trim("log", 4)
        assert kept(store) == (4, [b"e"], 5)
        assert not redis.exists("pickwise:log:log")


def test_a_purge_also_replaces_a_dump(tmp_path, redis_server):
    with closing(RedisStore(redis_server.url)) as store, redis_server.connect() as redis:
        store.append("log", 0, [b"<secret>", b"restated"])
        redis.save()
        assert "dump.rdb" in {path.name for path in files_with(tmp_path, b"<secret>")}
        store.trim("log", 1)
        assert (store.purge(), files_with(tmp_path, b"<secret>")) == ("", [])


@pytest.mark.parametrize("command", ["BGREWRITEAOF", "INFO"])
def test_a_redis_that_refuses_to_rewrite_its_files_is_left_to_the_operator(tmp_path, command):
    with (
        Redis(tmp_path, *DURABLE, "--rename-command", command, "") as server,
        closing(RedisStore(server.url)) as store,
    ):
        assert re.search("may still hold the data.*run BGREWRITEAOF", store.purge())


@pytest.mark.parametrize(
    "then", ["append", *(pytest.param(then, marks=pytest.mark.slow) for then in ("trim", "other"))]
)
def test_half_a_trim_that_redis_replays_at_its_second_restart_loses_nothing(tmp_path, then):
    with Redis(tmp_path / "redis") as server:
        with closing(RedisStore(server.url)) as store:
            store.append("log", 0, RECORDS)
            (file,) = tmp_path.glob("redis/appendonlydir/*.incr.aof")
            start = file.stat().st_size
            store.trim("log", 3)
        whole = file.read_bytes()
        commands = [start + found.start() for found in re.finditer(rb"\*\d+\r\n", whole[start:])]
        assert len(commands) > 8
        for cut in commands:
            server.kill()
            file.write_bytes(whole[: cut + 2])
            server.start()
            with closing(RedisStore(server.url)) as store:
                if then == "trim":
                    store.trim("log", 2)
                assert store.append(*(("log", 5) if then == "append" else ("other", 0)), [b"f"])
            server.kill()
            server.start()
            with closing(RedisStore(server.url)) as store:
                first, records, _ = kept(store)
                assert first in (0, 2, 3)
                assert records == [*RECORDS[first:], *[b"f"] * (then == "append")]
