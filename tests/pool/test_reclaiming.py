import errno
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pickwise.campaign import labelling
from pickwise.campaign.holding import ItemKeeper
from pickwise.engine import erasing
from pickwise.engine.engine import Engine
from pickwise.pool.cache import CACHE
from pickwise.pool.drafts import Draft
from pickwise.pool.pool import Pool
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from pickwise_client import SKIP, Between, PickwiseError, Strategy
from support.operations import refused
from support.races import meanwhile
from support.service import running
from support.traces import files_with
from support.windows import add, assert_whole, begin, bytes_in, ids, labels, number, vectors


def is_held(client, n):
    try:
        return bool(client.get_items("p", ids([n])))
    except PickwiseError as error:
        assert error.code == "NOT_FOUND"
        return False


def cost(folder):
    """The bytes on disk, and in memory."""
    with closing(Engine(SqliteStore(folder), folder)) as engine:
        pool = engine.pool("p")
        return bytes_in(folder / "data"), pool.nbytes


@pytest.mark.parametrize(
    "pattern", ["rolling", "replaced", pytest.param("scattered", marks=pytest.mark.slow)]
)
def test_space_follows_the_live_items(tmp_path, pattern):
    rng, live, version, labelled = random.Random(0), list(range(2000)), 0, {}
    with running(tmp_path / "used", exact_items=0) as service:
        client, most = service.client, 0
        begin(client, live, strategy="random")
        for step in range(4, 20):
            new = range(500 * step, 500 * step + 500)
            if pattern == "replaced":
                version = step // 4
                add(client, live[step % 4 :: 4], version)
            else:
                gone = set(live[:500] if pattern == "rolling" else rng.sample(live, 500))
                live = [n for n in (*live, *new) if n not in gone]
                add(client, new)
                client.remove_items("p", ids(gone))
            if step % 8 == 0:
                labelled |= (answers := labels(client.select_display("c", size=5).ids))
                client.submit_labels("c", answers)
            most = max(most, bytes_in(tmp_path / "used" / "data"))
    with running(tmp_path / "fresh", exact_items=0) as service:
        begin(service.client, live)
        service.client.select_display("c", size=5)
    (_, memory), (fresh_disk, fresh_memory) = cost(tmp_path / "used"), cost(tmp_path / "fresh")
    assert most < 2 * fresh_disk
    assert memory < 2 * fresh_memory
    with running(tmp_path / "used", exact_items=0) as service:
        assert list(service.client.item_ids("p")) == ids(live)
        assert service.client.labels("c") == labelled
        assert_whole(service.client, sorted({*live, *map(number, labelled)}), version)


def test_removed_items_stay_while_a_campaign_needs_them_or_they_are_recent(client, clock):
    begin(client, range(3000))
    client.submit_labels("c", labels(ids([0])) | {ids([1])[0]: SKIP})
    client.set_aside_items("c", ids([2]))
    client.select_display("c", size=1, within=ids([3]), lease_seconds=10)
    client.select_display("c", size=1, within=ids([4]))
    clock.now += 60
    assert client.remove_items("p", ids(range(2500))) == 2500
    assert_whole(client, [0, 1, 2, 3, 4, 2499])
    assert not is_held(client, 5)
    client.submit_labels("c", labels(ids([3, 4])))
    assert client.labels("c") == labels(ids([0, 3, 4]))
    assert client.remove_items("p", ids(range(2500))) == 0
    assert client.add_items("p", ids([0, 5]), vectors([0, 5])).added == 2
    assert client.labels("c") == labels(ids([0, 3, 4]))


def test_displays_and_predictions_may_still_name_removed_items_that_were_reclaimed(client):
    begin(client, range(3000), strategy=Strategy(["platform-score"], "frozen", "top"))
    client.erase_items("p", ids([2500]))
    with refused("NOT_FOUND", "no item with id"):
        client.select_display("c", size=1, within=["a slip"])
    client.remove_items("p", ids(range(2000)))
    with refused("NOT_FOUND", "If it was removed, its space has been reclaimed"):
        client.get_items("p", ids([5]))
    named = ids([5, 2001, 6, 2002])
    client.submit_predictions("c", named, labels=["odd", "odd", "even", "even"])
    client.submit_scores("c", named, [4, 1, 3, 2])
    client.submit_scores("c", ids([5]), [9])
    assert client.select_display("c", size=1, within=named).ids == ids([2002])
    assert client.select_display("c", size=3, within=named).ids == ids([2001])
    assert client.select_display("c", size=1, within=ids([5])).ids == []


def test_a_pool_with_little_waste_keeps_its_removed_items(client):
    begin(client, range(400))
    client.remove_items("p", ids(range(400)))
    assert_whole(client, range(400))


def test_deleting_a_campaign_frees_the_removed_items_that_it_had_labelled(client):
    begin(client, range(2000))
    client.submit_labels("c", labels(ids(range(2000))))
    client.remove_items("p", ids(range(1900)))
    assert is_held(client, 0)
    client.delete_campaign("c")
    assert not is_held(client, 0)


def test_a_reclaimed_item_is_in_no_file_so_a_later_erasure_misses_nothing(client, tmp_path):
    begin(client, range(3000))
    add(client, range(2900, 3000), version=1)
    add(client, [5, *range(3000, 3100)], version=1)
    client.remove_items("p", ids(range(2000)))
    assert not is_held(client, 5)
    assert not files_with(tmp_path, *(vectors([5], version).tobytes() for version in (0, 1)))


def test_items_that_come_one_by_one_are_gathered_into_few_files(client, tmp_path):
    begin(client, [0])
    for n in range(1, 70):
        add(client, [n])
    assert len(list(tmp_path.glob("data/data/*/*"))) < 20
    assert_whole(client, range(70))


def test_filters_and_spatial_terms_work_across_gaps(either, small_shards):
    either.create_pool("p", dim=64)
    place = {"x": [n % 50 for n in range(3000)], "y": [n // 50 for n in range(3000)]}
    either.add_items("p", ids(range(3000)), vectors(range(3000)), place)
    either.remove_items("p", ids(n for n in range(3000) if n % 7 or n < 1000))
    assert not is_held(either, 1002)
    either.create_campaign("c", "p", strategy=Strategy(["colocation"], policy="frozen"))
    either.submit_labels("c", labels(ids([1001, 1008])))
    display = either.select_display("c", size=50, where={"y": Between(30, 31)})
    assert not display.failed and not display.abstained
    assert sorted(display.ids) == ids(range(1505, 1600, 7))


@pytest.mark.parametrize(
    ("owner", "step"), [(erasing, "awaited_rows"), (erasing.Eraser, "_unneeded"), (Draft, "_write")]
)
def test_a_label_that_comes_during_a_compaction_keeps_its_item(client, monkeypatch, owner, step):
    def label(_):
        client.submit_labels("d", labels(ids([5])))

    begin(client, range(3000))
    client.create_campaign("d", "p")
    meanwhile(monkeypatch, owner, step, label)
    client.remove_items("p", ids(range(2500)))
    assert client.labels("d") == labels(ids([5]))
    assert_whole(client, [5])
    assert not is_held(client, 6)


def test_a_label_that_a_compaction_overtakes_is_refused_whole(client, monkeypatch):
    begin(client, range(3000))
    meanwhile(
        monkeypatch, labelling, "_encoded", lambda _: client.remove_items("p", ids(range(2500)))
    )
    with refused("NOT_FOUND", ids([5])[0]):
        client.submit_labels("c", labels(ids([5, 2999])))
    assert client.labels("c") == {}


def test_a_label_that_was_decided_before_its_item_was_removed_is_decided_again(
    tmp_path, redis_server, monkeypatch
):
    """The label's server has found the item present, and is just about to append."""
    with (
        running(tmp_path / "data", RedisStore(redis_server.url)) as one,
        running(tmp_path / "data", RedisStore(redis_server.url)) as other,
    ):
        begin(one.client, range(3000))
        meanwhile(
            monkeypatch,
            ItemKeeper,
            "keep",
            lambda _: other.client.remove_items("p", ids(range(2500))),
        )
        with refused("NOT_FOUND", ids([5])[0]):
            one.client.submit_labels("c", labels(ids([5])))
        assert other.client.labels("c") == {}


def test_uploads_during_a_compaction_are_kept(service, client, monkeypatch, tmp_path):
    def upload(_):
        add(client, range(2990, 3010), version=1)
        client.remove_items("p", ids([2600]))

    begin(client, range(3000))
    meanwhile(monkeypatch, Draft, "write_vectors", upload)
    client.remove_items("p", ids(range(2500)))
    assert not is_held(client, 5)
    for _ in ("in memory", "from the files"):
        assert_whole(client, range(2500, 2990))
        assert_whole(client, range(2990, 3010), version=1)
        assert list(client.item_ids("p")) == ids(n for n in range(2500, 3010) if n != 2600)
        CACHE.forget()


def test_a_selection_that_a_compaction_overtakes_starts_again(either, monkeypatch):
    begin(either, range(3000))
    meanwhile(monkeypatch, Pool, "view", lambda _: either.remove_items("p", ids(range(2995))))
    assert sorted(either.select_display("c", size=10).ids) == ids(range(2995, 3000))


def test_a_compaction_that_fails_does_not_fail_the_removal(client, monkeypatch, caplog):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    begin(client, range(3000))
    monkeypatch.setattr("pickwise.store.files.os.fsync", no_room)
    assert client.remove_items("p", ids(range(2500))) == 2500
    assert "cannot compact pool 'p'" in caplog.text
    assert_whole(client, range(3000))


@pytest.mark.parametrize("steps", [25, pytest.param(600, marks=pytest.mark.slow)])
def test_replicas_agree_with_a_simple_model_through_random_changes(
    tmp_path, redis_server, small_shards, monkeypatch, steps
):
    for module in ("pages", "state"):
        monkeypatch.setattr(f"pickwise.pool.{module}.PAGE_ROWS", 64)
    monkeypatch.setattr("pickwise.pool.waste._LEAST_WASTE", 0)
    monkeypatch.setattr("pickwise.pool.waste._LEAST_GRACE", 1)
    rng, versions, labelled = random.Random(steps), dict.fromkeys(range(200), 0), {}
    with (
        running(tmp_path / "data", RedisStore(redis_server.url), exact_items=0) as one,
        running(tmp_path / "data", RedisStore(redis_server.url), exact_items=0) as other,
    ):
        begin(one.client, list(versions), strategy="random")
        for step in range(1, steps):
            client, checker = (rng.choice([one, one, other]).client for _ in range(2))
            some, action = rng.sample(list(versions), len(versions) // 6), rng.random()
            if action < 0.4 or len(versions) < 30:
                numbers = sorted({*some[:10], *rng.sample(range(step * 20 + 200), 50)})
                add(client, numbers, step)
                versions |= dict.fromkeys(numbers, step)
            elif action < 0.7:
                assert client.remove_items("p", ids(some)) == len(some)
                versions = {n: version for n, version in versions.items() if n not in some}
            elif action < 0.8:
                gone = {*some[:3], *map(number, list(labelled)[:1])}
                assert client.erase_items("p", ids(gone)) == len(gone)
                versions = {n: version for n, version in versions.items() if n not in gone}
                labelled = labels(item for item in labelled if number(item) not in gone)
            else:
                answers = labels(client.select_display("c", size=3).ids)
                assert {*map(number, answers)} <= versions.keys()
                client.submit_labels("c", answers)
                labelled |= answers
            assert sorted(checker.item_ids("p")) == ids(sorted(versions))
            assert checker.labels("c") == labelled
            for n in rng.sample(list(versions), 2):
                assert_whole(checker, [n], versions[n])
            if step % 4 == 0:
                (near,) = checker.search("p", vectors=vectors([n], versions[n]), count=1)
                assert near == {ids([n])[0]: pytest.approx(0, abs=1e-3)}


@pytest.mark.slow
def test_no_label_is_lost_while_replicas_select_label_erase_and_compact_at_once(
    tmp_path, redis_server
):
    def roll(client):
        for start in range(2000, 40_000, 500):
            add(client, range(start, start + 500))
            client.remove_items("p", ids(range(start - 2000, start - 1500)))

    def annotate(client, name):
        given = {}
        while not rolling.done():
            answers = labels(client.select_display("c", size=4, annotator=name).ids)
            client.submit_labels("c", answers, annotator=name)
            given |= answers
        return given

    def label_removed_items(client):
        given, rng = {}, random.Random(0)
        while not rolling.done():
            oldest = number(next(client.item_ids("p", page_size=1)))
            answer = labels(ids([max(oldest - rng.randrange(1200), 0)]))
            try:
                client.submit_labels("c", answer, annotator="late")
                given |= answer
            except PickwiseError as error:
                assert error.code == "NOT_FOUND"
        return given

    def erase(client):
        for n in range(10**6, 10**6 + 20):
            add(client, [n])
            client.erase_items("p", ids([n]))
            assert not files_with(tmp_path / "data", vectors([n]).tobytes())

    with (
        running(tmp_path / "data", RedisStore(redis_server.url), exact_items=0) as one,
        running(tmp_path / "data", RedisStore(redis_server.url), exact_items=0) as other,
        ThreadPoolExecutor(5) as threads,
    ):
        begin(one.client, range(2000))
        rolling, erased = threads.submit(roll, one.client), threads.submit(erase, other.client)
        jobs = [threads.submit(annotate, s.client, n) for s, n in ((one, "a"), (other, "b"))]
        jobs.append(threads.submit(label_removed_items, other.client))
        given = {item: label for job in jobs for item, label in job.result().items()}
        rolling.result(), erased.result()
        given = labels(item for item in given if number(item) < 10**6)
        assert one.client.labels("c") == given
        assert_whole(other.client, sorted(map(number, given)))
