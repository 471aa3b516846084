"""Files of predictions go as soon as they are replaced, and nothing that reads them notices."""

import os
import threading
from contextlib import closing

import numpy as np
import pytest
from scipy.stats import entropy

from pickwise.backup import saving
from pickwise.backup.restoring import open_backup
from pickwise.campaign import predictions
from pickwise.errors import DamagedError, UnavailableError
from pickwise.models.platform import storage, submitted
from pickwise.pool.cache import CACHE
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from support.pools import begin, blobs
from support.service import running

DATA = blobs((500, 500))
IDS = np.array(DATA.ids)


@pytest.fixture(autouse=True)
def small_files(monkeypatch):
    for module in (storage, submitted):
        monkeypatch.setattr(module, "FILE_ROWS", 100)
    monkeypatch.setattr(storage, "MOST_RECENT", 50)


class Model:
    """Sends random predictions, and remembers the entropy of each item's latest."""

    def __init__(self):
        self.rng, self.entropies = np.random.default_rng(0), np.zeros(len(IDS))

    def send(self, client, count=1000):
        rows = self.rng.choice(len(IDS), count, replace=False)
        probabilities = self.rng.dirichlet([1] * 20, count)
        classes = [*map(str, range(20))]
        client.submit_predictions("c", IDS[rows], classes=classes, probabilities=probabilities)
        self.entropies[rows] = entropy(probabilities, axis=1)

    def check(self, client):
        display = client.select_display("c", len(IDS))
        client.release_lease("c", display)
        rows = [int(item[1:]) for item in display.ids]
        assert sorted(rows) == list(range(len(IDS)))
        found = np.exp(display.contributions["entropy"])
        assert found == pytest.approx(self.entropies[rows], abs=1e-4)


def started(client):
    begin(client, DATA, strategy="uncertainty")
    model = Model()
    model.send(client)
    return model


def files(folder):
    return {path: path.stat().st_size for path in folder.rglob("*.predictions")}


def just_before(monkeypatch, owner, name, action):
    """Runs `action` ahead of the next call to a function."""
    function = getattr(owner, name)

    def preceded(*arguments):
        monkeypatch.setattr(owner, name, function)
        action()
        return function(*arguments)

    monkeypatch.setattr(owner, name, preceded)


def test_the_disk_follows_the_live_predictions(client, folder):
    model = started(client)
    whole = files(folder)
    model.send(client, 20)
    assert len(files(folder).keys() - whole.keys()) == 1
    for _ in range(10):
        model.send(client, 20)
        assert sum(files(folder).values()) < 1.1 * sum(whole.values())
        model.check(client)
    client.submit_predictions("c", clear=True)
    assert files(folder) == {}


@pytest.mark.parametrize("count", [20, 1000], ids=["the recent file", "the ranges"])
@pytest.mark.parametrize("call", ["selection", "submission"])
def test_a_call_goes_on_when_another_replica_replaces_its_files(
    folder, redis_server, monkeypatch, count, call
):
    with (
        running(folder, RedisStore(redis_server.url)) as one,
        running(folder, RedisStore(redis_server.url)) as other,
    ):
        model = started(one.client)
        model.send(one.client, 20)
        uid = one.engine.campaign("c").entry.uid
        CACHE.forget(uid)

        def overtake():
            model.send(other.client, count)
            CACHE.forget(uid)  # which real replicas do not share

        just_before(monkeypatch, storage, "load", overtake)
        if call == "submission":
            model.send(one.client, 60)
        model.check(one.client)
        assert len(files(folder)) == len(one.engine.campaign("c").state.predictions)


@pytest.mark.parametrize("change", ["replaced", "new classes", "cleared"])
def test_a_selection_runs_once_though_its_files_go_before_every_read(service, monkeypatch, change):
    client, load, readers = service.client, submitted.load_or_newer, set()
    model, reads, turn = started(client), [], threading.Lock()

    def overtaken(folder, file):
        with turn:
            if change == "replaced":
                model.rng = np.random.default_rng(1)
                model.send(client)
            elif change == "new classes":
                client.submit_predictions("c", IDS, labels=["new"] * len(IDS))
            else:
                client.submit_predictions("c", clear=True)
            CACHE.forget(folder.uid, "predictions")
            readers.add(file.name)
            reads.append(load(folder, file))
            return reads[-1]

    first = {path.name for path in files(service.engine.data_dir)}
    monkeypatch.setattr(submitted, "load_or_newer", overtaken)
    if change == "replaced":
        model.check(client)
    else:
        display = client.select_display("c", 5)
        assert (len(display.ids), display.failed) == (5, {})
    assert readers == first
    assert {read is None for read in reads} == {change == "cleared"}
    assert not first & {path.name for path in files(service.engine.data_dir)}


def test_a_backup_overtaken_by_a_submission_has_the_newer_files(service, tmp_path, monkeypatch):
    model = started(service.client)
    just_before(monkeypatch, saving._Saver, "_copy_arrays", lambda: model.send(service.client))
    saving.save_backup(service.engine.store, service.engine.data_dir, tmp_path / "b.zip")
    with open_backup(tmp_path / "b.zip") as backup, closing(SqliteStore(tmp_path / "new")) as store:
        backup.restore(store, tmp_path / "new")
    with running(tmp_path / "new") as restored:
        model.check(restored.client)


def test_a_backup_names_a_file_that_is_lost_and_not_replaced(service, folder, tmp_path):
    started(service.client)
    (lost := next(iter(files(folder)))).unlink()
    with pytest.raises(DamagedError, match=f"{lost.name} is missing"):
        saving.save_backup(service.engine.store, folder, tmp_path / "b.zip")


def test_files_that_never_reached_the_log_go_once_no_submission_can_own_them(
    service, folder, monkeypatch, refused
):
    def die():
        raise UnavailableError("as if killed between the write and the commit")

    model, client = started(service.client), service.client
    live = files(folder).keys()
    just_before(monkeypatch, service.engine.store, "append", die)
    with refused("UNAVAILABLE", "as if killed"):
        model.send(client, 20)
    (left,) = files(folder).keys() - live
    model.send(client, 20)
    assert left.exists()
    for path in files(folder):
        then = path.stat().st_mtime - predictions.ABANDONED_SECONDS - 1
        os.utime(path, (then, then))
    model.send(client, 20)
    assert not left.exists()
    model.check(client)
