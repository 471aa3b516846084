import os
import pickle
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import distributed
import numpy as np
import pytest

from pickwise.models.platform import storage
from pickwise.pool import dask_executor
from pickwise.pool.dask_executor import DaskExecutor
from pickwise.selection import poolwide
from pickwise_client import Client, PickwiseError, Strategy, TermChoice
from support.cluster import Scheduler, Worker
from support.cluster_terms import Witness
from support.pools import begin, blobs, label_rounds
from support.service import running
from support.shortlists import passes
from support.task_campaigns import (
    EVERY_TASK,
    TRUTH,
    begin_tasks,
    label_display,
    send_outputs,
)

TESTS = str(Path(__file__).parents[1])
DATA = blobs([200] * 5, dim=64, spread=1.5)
pytestmark = pytest.mark.usefixtures("small_shards")


def worker(folder, scheduler, name, has_plugin=True):
    paths = [os.environ.get("PYTHONPATH", ""), TESTS if has_plugin else ""]
    env = {"WORKER_NAME": name, "PYTHONPATH": os.pathsep.join(filter(None, paths))}
    return Worker(folder, scheduler, name, env=env)


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with Scheduler(folder) as scheduler, ExitStack() as workers:
        for name in ("one", "two"):
            workers.enter_context(worker(folder, scheduler, name))
        yield scheduler


def on(scheduler, folder, exact_items=0):
    executor = DaskExecutor(scheduler.address)
    return running(folder, plugins=[Witness], executor=executor, exact_items=exact_items)


def witnessed(folder):
    witness = TermChoice("witness", 5, {"folder": str(folder)})
    return Strategy([witness, "margin"], policy="frozen")


def membership(service):
    found = passes(service)(alpha=0.5, sampled=False, count=len(DATA.ids), seed=0)
    return np.exp(found.keys[np.argsort(found.rows)])


@pytest.mark.parametrize("strategy", ["auto", "flat"])
def test_a_cluster_answers_as_one_machine_does(scheduler, tmp_path, strategy):
    answers = []
    for serving in (
        running(tmp_path / "alone", exact_items=0),
        on(scheduler, tmp_path / "cluster"),
    ):
        with serving as service:
            client = service.client
            begin(client, DATA, strategy=strategy)
            displays = [display.ids for display in label_rounds(client, DATA, rounds=3)]
            near = client.search("c", ids=DATA.ids[:5])
            predicted = client.predict("c", ids=DATA.ids).probabilities
            answers.append((displays, near, predicted, membership(service)))
    alone, cluster = answers
    assert cluster[:2] == alone[:2]
    assert cluster[2] == pytest.approx(alone[2], abs=1e-5)
    assert cluster[3] == pytest.approx(alone[3], rel=1e-5)
    assert cluster[3].sum() == pytest.approx(1)


def test_workers_predict_a_table_from_class_vectors_and_labels(scheduler, tmp_path):
    vectors = {name: DATA.vectors_of(DATA.first(name)) for name in set(DATA.truth.values())}
    answers = []
    for serving in (running(tmp_path / "alone", exact_items=0), on(scheduler, tmp_path / "many")):
        with serving as service:
            begin(service.client, DATA, geometry="features", class_vectors=vectors)
            label_rounds(service.client, DATA, rounds=1)
            answers.append(service.client.predict("c", ids=DATA.ids).probabilities)
    assert answers[1] == pytest.approx(answers[0], abs=1e-5)


@pytest.mark.parametrize("exact_items", [8192, 0], ids=["small-pool", "large-pool"])
def test_a_cluster_answers_as_one_machine_does_in_every_task(scheduler, tmp_path, exact_items):
    def answers(client, task):
        displays = [label_display(client, task).ids for _ in range(2)]
        send_outputs(client, task)
        last, predicted = label_display(client, task), client.predict(task, TRUTH[task])
        assert not {"platform-score", "region-doubt"} & last.abstained.keys()
        numbers = [predicted.labels, predicted.deviations] if task == "number" else None
        return [*displays, last.ids], np.array(numbers or predicted.probabilities)

    with (
        running(tmp_path / "alone", exact_items=exact_items) as alone,
        on(scheduler, tmp_path / "cluster", exact_items) as cluster,
    ):
        for service in (alone, cluster):
            begin_tasks(service.client, EVERY_TASK)
        for task in EVERY_TASK:
            (displays, numbers), expected = (answers(s.client, task) for s in (cluster, alone))
            assert displays == expected[0], task
            assert numbers == pytest.approx(expected[1], rel=1e-5, abs=1e-5), task


def test_a_cluster_skips_the_same_items_as_one_machine(scheduler, tmp_path, monkeypatch):
    shortlists, waves, wave = [], [], poolwide.Wave
    monkeypatch.setattr(poolwide, "Wave", lambda *band: waves.append(wave(*band)) or waves[-1])
    for serving in (running(tmp_path / "one", exact_items=0), on(scheduler, tmp_path / "many")):
        with serving as service:
            begin(service.client, DATA, strategy=Strategy(["density"], policy="frozen"))
            run = passes(service)
            shortlists.append([run(range(50), count=20, seed=n).rows.tolist() for n in range(3)])
    assert shortlists[0] == shortlists[1]
    assert max(wave.stop for wave in waves) < 0.5


def test_workers_go_on_when_predictions_are_replaced(scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MOST_RECENT", 0)
    with on(scheduler, tmp_path) as service:
        client, hold = service.client, service.engine.executor.hold

        def send():
            client.submit_predictions("c", DATA.ids, labels=list(DATA.truth.values()))

        begin(client, DATA, strategy="uncertainty")
        send()
        monkeypatch.setattr(service.engine.executor, "hold", lambda *job: send() or hold(*job))
        before = set(tmp_path.rglob("*.predictions"))
        display = client.select_display("c", 5)
        assert (len(display.ids), display.failed) == (5, {})
        assert not any(path.exists() for path in before)


def test_no_stored_vector_passes_through_the_scheduler(scheduler, tmp_path, monkeypatch):
    sent, dumps = [], pickle.dumps
    spy = SimpleNamespace(dumps=lambda value: sent.append(dumps(value)) or sent[-1])
    monkeypatch.setattr(dask_executor, "pickle", spy)
    with on(scheduler, tmp_path) as service:
        begin(service.client, DATA)
        label_rounds(service.client, DATA, rounds=2, size=100)
        service.client.predict("c", ids=DATA.ids)
        scaled = service.engine.pool("c").view().read(np.arange(len(DATA.ids))).compact.vectors()
    everything = b"".join(sent)
    assert sent
    assert not any(vector.tobytes() in everything for vector in (*DATA.vectors, *scaled))


def test_a_deleted_cache_is_written_again_for_the_workers(scheduler, tmp_path):
    with on(scheduler, tmp_path) as service:
        begin(service.client, DATA)
        service.engine.pool("c").view()
        shutil.rmtree(tmp_path / "cache")
        assert len(service.client.select_display("c", size=5).ids) == 5


def test_a_worker_that_lacks_a_term_is_named(scheduler, tmp_path):
    with on(scheduler, tmp_path / "data") as service:
        begin(service.client, DATA, strategy=witnessed(tmp_path))
        with worker(tmp_path, scheduler, "bare", has_plugin=False):
            display = service.client.select_display("c", size=5)
    assert len(display.ids) == 5
    assert "on Dask worker bare" in display.failed["witness"]


def test_an_added_worker_is_used_and_a_selection_outlives_it(scheduler, tmp_path):
    with on(scheduler, tmp_path / "data") as service:
        begin(service.client, DATA, strategy=witnessed(tmp_path))
        service.client.select_display("c", size=5)
        assert {path.name for path in tmp_path.glob("ran-on-*")} == {"ran-on-one", "ran-on-two"}
        with worker(tmp_path, scheduler, "late") as late:
            service.client.select_display("c", size=5)
            assert (tmp_path / "ran-on-late").exists()
            (tmp_path / "kill-late").touch()
            display = service.client.select_display("c", size=5)
            assert late.process.wait(30) == -signal.SIGKILL
    assert (len(display.ids), display.failed) == (5, {})
    assert DATA.vectors_of(display.ids)[:, 0].mean() > DATA.vectors[:, 0].mean() + 1


def test_without_a_scheduler_labels_are_accepted_and_selection_comes_back_with_it(tmp_path):
    scheduler = Scheduler(tmp_path)

    def refusal(client):
        with pytest.raises(PickwiseError) as raised:
            client.select_display("c", size=5)
        assert raised.value.code == "UNAVAILABLE"
        return str(raised.value)

    with on(scheduler, tmp_path / "data") as service:
        client = service.client
        begin(client, DATA)
        with scheduler:
            assert "no workers" in refusal(client)
            with worker(tmp_path, scheduler, "first"):
                ids = client.select_display("c", size=5).ids
                scheduler.kill()
        assert "scheduler" in refusal(client)
        client.submit_labels("c", DATA.labels_of(ids))
        with scheduler, worker(tmp_path, scheduler, "second"), Client(client.address) as patient:
            assert len(patient.select_display("c", size=5).ids) == 5
        assert client.labels("c") == DATA.labels_of(ids)


def test_workers_drop_an_erased_item_and_serve_a_pool_with_gaps(scheduler, tmp_path):
    def cached(uid):
        from pickwise.pool.cache import CACHE

        return [key for key in CACHE._values if key[0] == uid]

    with on(scheduler, tmp_path) as service, distributed.Client(scheduler.address) as cluster:
        client = service.client
        begin(client, DATA)
        label_rounds(client, DATA, 1)
        uid = service.engine.pool("c").entry.uid
        assert any(cluster.run(cached, uid).values())
        client.erase_items("c", DATA.ids[::3])
        assert not any(cluster.run(cached, uid).values())
        left = {*DATA.ids} - {*DATA.ids[::3]}
        assert client.search("c", ids=["i1"], count=1000)[0].keys() == left
        assert {*client.select_display("c", size=20).ids} <= left
