"""kill -9 in the middle of labelling, and proof that the harness would notice a loss."""

import copy
import os
from dataclasses import replace

import pytest

from support.history import violations
from support.storm import Storm

SEED = int(os.environ.get("SEED", 0))


def lose_a_label(history):
    history.views[-1]["single"].answers.popitem()


def undo_a_correction(history):
    answers = history.views[0]["double"].answers
    answers[next(key for key, given in answers.items() if given == "class-1")] = "class-0"


def lose_an_item(history):
    history.items_found[-1].popitem()


def lose_a_lease(history):
    history.views[-1]["single"].leased -= 1


def lease_twice_for_one_request(history):
    history.views[0]["single"].displays += 1


def lease_a_labelled_item_again(history):
    told = history.told["single"]
    lease = next(lease for lease in told.leases if float("inf") in lease.until.values())
    told.leases.append(replace(lease, annotator="another", granted=history.ended))


def reward_twice(history):
    history.rewards["double"] += 1


def let_a_weight_differ(history):
    history.views[1]["single"].weights["margin"] += 1e-9


def read_stale(history):
    least, _ = history.told["single"].counts[-1]
    history.told["single"].counts.append((least, least - 1))


COMPLAINTS = {
    lose_a_label: "is None, not",
    undo_a_correction: "is class-0, not class-1",
    lose_an_item: "was lost",
    lose_a_lease: "under a lease",
    lease_twice_for_one_request: "were handed out",
    lease_a_labelled_item_again: "overbooked",
    reward_twice: "rewards were counted",
    let_a_weight_differ: "differ between replicas",
    read_stale: "stale read",
}


def test_kills_of_replicas_and_redis_lose_nothing_where_any_fault_would_be_noticed(tmp_path):
    with Storm(tmp_path, replicas=2, annotators=16, seed=SEED, lead_waves=4) as storm:
        storm.begin(items=500)
        for victims in ([storm.redis], storm.servers[:1], [storm.redis], [storm.redis]):
            storm.wave(victims)
        history = storm.finish()
    assert list(violations(history)) == []
    for fault, complaint in COMPLAINTS.items():
        spoiled = copy.deepcopy(history)
        fault(spoiled)
        assert complaint in " ".join(violations(spoiled)), fault.__name__


def test_kills_of_a_server_on_sqlite_lose_nothing(tmp_path):
    with Storm(tmp_path, annotators=8, seed=SEED, lead_waves=1) as storm:
        storm.begin(items=300)
        storm.wave(storm.servers)
        assert list(violations(storm.finish())) == []


@pytest.mark.slow
@pytest.mark.parametrize(("replicas", "kills"), [(2, 200), (0, 20)], ids=["redis", "sqlite"])
def test_many_kills_among_32_annotators_lose_nothing(tmp_path, replicas, kills):
    with Storm(tmp_path, replicas, annotators=32, seed=SEED, lead_waves=kills) as storm:
        storm.begin(items=500 + 15 * kills)
        for victims in storm.draw_victims(kills):
            storm.wave(victims)
        history = storm.finish()
    print(dict(storm.tally))
    assert list(violations(history)) == []
    assert storm.tally["repeated after the write"], "no kill fell between a write and its reply"
    assert storm.tally["trims"] > kills


@pytest.mark.slow
def test_the_harness_catches_a_redis_that_really_loses_writes(tmp_path):
    with Storm(tmp_path, replicas=1, annotators=16, seed=SEED) as storm:
        storm.begin(items=500)
        storm.wave([storm.redis])
        (journal,) = tmp_path.glob("redis/appendonlydir/*.incr.aof")
        earlier = journal.read_bytes()
        storm.wave([storm.redis])
        for process in (*storm.servers, storm.redis):
            process.kill()
        journal.write_bytes(earlier)
        storm.restart([storm.redis, *storm.servers])
        complaints = " ".join(violations(storm.finish()))
    for complaint in ("was lost", "is None, not class-", "were handed out", "rewards were counted"):
        assert complaint in complaints
