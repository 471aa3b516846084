"""What every store must do. Each test runs on SQLite and on a real Redis."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pickwise.store.base import PAGE, Published


@pytest.fixture
def store(open_store):
    with closing(open_store()) as store:
        yield store


def test_a_log_that_was_never_written_is_empty(store):
    tail = store.read("log", 0)
    assert (tail.records, tail.length, store.snapshot("log")) == ([], 0, None)
    assert store.weights("campaign") == {}


def test_any_bytes_come_back_exactly_and_in_order(store):
    records = [b"", b"\0", bytes(range(256)), b"\r\n$-1\r\n", b"007", b"x" * 3_000_000]
    assert store.append("log", 0, records[:2])
    assert store.append("log", 2, records[2:])
    assert store.read("log", 0).records == records


@pytest.mark.parametrize(
    ("offset", "count"), [(0, 0), (0, 2), (3, 1), (3, 9), (5, 1), (6, 1), (2**62, 1)]
)
def test_a_read_is_a_slice_with_the_whole_length(store, offset, count):
    records = [b"a", b"b", b"c", b"d", b"e"]
    store.append("log", 0, records)
    tail = store.read("log", offset, count)
    assert (tail.records, tail.length) == (records[offset : offset + count], 5)


def test_a_long_log_is_appended_at_once_and_read_a_page_at_a_time(store):
    records = [str(number).encode() for number in range(10_000)]
    assert store.append("log", 0, records)
    assert store.read("log", 9000).records == records[9000 : 9000 + PAGE]


@pytest.mark.parametrize("offset", [0, 1, 3])
def test_an_append_at_the_wrong_offset_changes_nothing(store, offset):
    store.append("log", 0, [b"a", b"b"], Published("c", {"margin": 1.0}))
    assert not store.append("log", offset, [b"x", b"y"], Published("c", {"margin": 9.0}))
    assert store.read("log", 0).records == [b"a", b"b"]
    assert store.weights("c") == {"margin": 1.0}


def test_of_racing_appends_exactly_one_wins_each_offset(store):
    def race(name):
        return [(at, name) for at in range(20) if store.append("log", at, [name])]

    with ThreadPoolExecutor(8) as threads:
        wins = sorted(
            win for won in threads.map(race, [b"%d" % n for n in range(8)]) for win in won
        )
    assert wins == list(enumerate(store.read("log", 0).records))
    assert len(wins) == 20


def test_published_weights_replace_the_earlier_ones_exactly(store):
    store.append("log", 0, [b"a"], Published("森 a/b", {"margin": 1.0, "old": 2.0}))
    store.append("log", 1, [], Published("森 a/b", {"margin": 0.1 + 0.2, "tiny": 1e-300}))
    assert store.weights("森 a/b") == {"margin": 0.1 + 0.2, "tiny": 1e-300}
    assert store.read("log", 0).length == 1


def test_the_latest_snapshot_is_kept(store):
    store.append("log", 0, [b"a"])
    store.save_snapshot("log", b"first")
    store.save_snapshot("log", b"\0second")
    assert store.snapshot("log") == b"\0second"


def test_dropping_a_log_removes_all_of_it_and_nothing_else(store):
    for name in ("gone", "kept"):
        store.append(name, 0, [b"a"], Published(name, {"margin": 1.0}))
        store.save_snapshot(name, b"snapshot")
    store.drop("gone", "gone")

    def held(name):
        return store.read(name, 0).records, store.snapshot(name), store.weights(name)

    assert held("gone") == ([], None, {})
    assert held("kept") == ([b"a"], b"snapshot", {"margin": 1.0})


def test_late_writes_do_not_bring_a_dropped_log_back(store):
    store.append("log", 0, [b"a"])
    store.drop("log")
    store.save_snapshot("log", b"late")
    assert not store.append("log", 1, [b"late"])
    assert (store.read("log", 0).length, store.snapshot("log")) == (0, None)


def test_everything_is_there_when_the_store_is_opened_again(open_store):
    with closing(open_store()) as store:
        store.append("log", 0, [b"a"], Published("c", {"margin": 2.0}))
        store.save_snapshot("log", b"snapshot")
    with closing(open_store()) as store:
        assert store.read("log", 0).records == [b"a"]
        assert (store.snapshot("log"), store.weights("c")) == (b"snapshot", {"margin": 2.0})


def test_a_read_tells_the_time(store):
    before = time.time()
    assert before - 0.001 <= store.read("log", 0).now <= time.time()
