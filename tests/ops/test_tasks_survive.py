"""Each task, with its platform's outputs, goes on after a restart or a restore as it would have."""

from contextlib import closing

import numpy as np
import pytest

from pickwise.backup.restoring import open_backup
from pickwise.backup.saving import save_backup
from pickwise.campaign import campaign as campaign_module
from pickwise.campaign.snapshots import decode_state
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore
from pickwise_client import REJECT
from support.processes import wait_until
from support.service import running
from support.states import plain, replayed
from support.task_campaigns import (
    DATA,
    EVERY_TASK,
    TRUTH,
    begin_tasks,
    label_display,
    send_outputs,
)


def work(client):
    """A head starts from its last fit, and so differs after a restart. Here none is consulted:
    the platform predicts every item, and the term on rejects has no weight."""
    begin_tasks(client, EVERY_TASK, audit_share=0.1, pinned_weights={"inlier": 0})
    for task in EVERY_TASK:
        first = label_display(client, task).ids
        send_outputs(client, task, DATA.ids)
        other = {first[0]: TRUTH[task][first[1]], first[2]: REJECT}
        client.submit_labels(task, other, annotator="second")
        label_display(client, task)
        client.select_display(task, 3, annotator="holder")


def answers(client):
    return {task: list(client.labelled_items(task)) for task in EVERY_TASK}


def go_on(client):
    """What each campaign holds and does next: the exact parts, and the predicted numbers."""
    exact, numbers = {}, []
    for task in EVERY_TASK:
        held = client.get_campaign(task), list(client.labelled_items(task))
        for vote in (vote for item in held[1] for vote in item.votes):
            vote.ClearField("time")  # which another run cannot share
        display, predicted = label_display(client, task, 10), client.predict(task, DATA.ids)
        assert not {"platform-score", "region-doubt"} & display.abstained.keys()
        exact[task] = *held, display.ids, display.abstained, list(predicted.classes)
        is_number = task == "number"
        parts = [predicted.labels, predicted.deviations] if is_number else predicted.probabilities
        numbers.extend(np.ravel(parts))
    return exact, numbers


@pytest.mark.parametrize(
    ("source", "exact_items"), [("sqlite", 8192), ("redis", 0)], ids=["small-pool", "large-pool"]
)
def test_every_task_goes_on_alike_after_a_restart_and_after_a_move_to_the_other_store(
    tmp_path, redis_server, monkeypatch, source, exact_items
):
    def store(kind, folder):
        return SqliteStore(tmp_path / folder) if kind == "sqlite" else RedisStore(redis_server.url)

    def start(kind, folder):
        return running(tmp_path / folder, store(kind, folder), exact_items=exact_items)

    monkeypatch.setattr(campaign_module, "_SNAPSHOT_AFTER", 100)
    with start("sqlite", "unbroken") as service:
        work(service.client)
        exact, numbers = go_on(service.client)
    with start(source, "first") as service:
        work(service.client)
        timed = answers(service.client)
        logs = {task: service.engine.campaign(task).journal.log for task in EVERY_TASK}
        wait_until(lambda: all(map(service.engine.store.snapshot, logs.values())))
        save_backup(service.engine.store, tmp_path / "first", tmp_path / "backup.zip")
    target = "redis" if source == "sqlite" else "sqlite"
    with open_backup(tmp_path / "backup.zip") as backup, closing(store(target, "moved")) as empty:
        backup.restore(empty, tmp_path / "moved")

    for kind, folder in ((source, "first"), (target, "moved")):
        with start(kind, folder) as service:
            engine = service.engine
            for task, log in logs.items():
                snapshot, _ = decode_state(engine.store.snapshot(log))
                assert snapshot.settings.task == task and snapshot.predictions
                assert plain(engine.campaign(task).state) == plain(replayed(engine.store, log))
            assert answers(service.client) == timed
            found = go_on(service.client)
        assert found[0] == exact
        assert found[1] == pytest.approx(numbers, rel=1e-3, abs=1e-3)
