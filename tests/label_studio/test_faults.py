"""Either side may stop at any moment."""

import itertools
import threading

import pytest

from pickwise_client import PickwiseError
from pickwise_client.label_studio import Connector
from pickwise_client.label_studio.leases import LEASE_SECONDS
from support.pools import begin, blobs
from support.processes import wait_until
from support.studio import item_of

pytestmark = pytest.mark.parametrize("site", ["fake"], indirect=True)


class Killed(BaseException):
    pass


class Fuse:
    """Lets `left` calls through, and loses the reply to the last of them."""

    def __init__(self, monkeypatch, client, studio):
        self.left, self.error = -1, None
        for owner, name in ((client, "_call"), (studio, "_request")):
            monkeypatch.setattr(owner, name, self._around(getattr(owner, name)))

    def _around(self, call):
        def fused(*arguments, **options):
            reply = call(*arguments, **options)
            self.left -= 1
            if self.left == 0:
                raise self.error
            return reply

        return fused


@pytest.mark.parametrize("error", [Killed(), PickwiseError("down", "UNAVAILABLE")], ids=repr)
def test_a_stop_after_any_call_doubles_no_task_and_loses_no_label(
    client, studio, people, clock, monkeypatch, error
):
    """`Killed` ends the connector, and the other error stands for the end of a server."""
    data = blobs((3, 3))
    begin(client, data, attributes={"text": data.ids})
    fuse = Fuse(monkeypatch, client, studio)
    monkeypatch.setattr(studio, "delete_task", lambda task: pytest.fail("a task was doubled"))
    for calls in itertools.count(1):
        name, connector = f"c{calls}", None
        client.create_campaign(name, "c", "random", classes=["0", "1"])
        fuse.left, fuse.error = calls, error
        for turn in range(7):
            if turn == 2:
                is_blown, fuse.left = fuse.left <= 0, -1
            clock.now += LEASE_SECONDS if turn == 4 else 1
            try:
                connector = connector or Connector(
                    client, studio, name, queue=3, report=lambda line: None, clock=clock
                )
                connector.sync()
            except Killed:
                connector = None
            except PickwiseError as raised:
                assert raised is error
            for project in people.projects():
                for task in people.waiting(project["id"]):
                    people.answer(task, data.truth[item_of(task)])
        (project,) = people.projects()
        assert sorted(map(item_of, people.tasks(project["id"]))) == data.ids
        assert client.labels(name) == data.truth
        people.delete_projects()
        if not is_blown:
            break
    assert calls > 20


def test_a_deletion_while_the_project_is_read_hides_no_other_task(studio, people):
    config = '<View><Text name="text" value="$text"/></View>'
    project = people.create_project(config, [{"text": str(number)} for number in range(150)])
    reading = studio.tasks(project)
    people.delete_task(next(reading))
    assert len(list(reading)) == 149


def test_the_loop_outlasts_an_outage_and_takes_in_the_last_labels(
    texts, connect, people, client, site, lines
):
    texts()
    connector, stop = connect(), threading.Event()
    loop = threading.Thread(target=connector.run, args=[stop, 0.02])
    site.is_down = True
    loop.start()
    try:
        wait_until(lambda: lines[-1].startswith("Trying again"))
        site.is_down = False
        first, last, *_ = people.tasks(connector.project.id)
        people.answer(first, "0")
        wait_until(lambda: client.labels("c"))
        people.answer(last, "1")
    finally:
        stop.set()
        loop.join()
    assert client.labels("c") == {item_of(first): "0", item_of(last): "1"}
    assert sum(line.startswith("Trying again") for line in lines) == 1


def test_the_loop_ends_when_its_project_is_deleted_and_the_labels_stay(
    texts, connect, people, client
):
    texts()
    connector = connect()
    people.answer(people.tasks(connector.project.id)[0], "0")
    connector.sync()
    people.delete_projects()
    with pytest.raises(PickwiseError, match="404"):
        connector.run(threading.Event())
    assert len(client.labels("c")) == 1


def test_another_installation_at_the_same_address_withdraws_nothing(
    texts, connect, people, client, site, clock
):
    texts()
    connector = connect()
    people.answer(people.tasks(connector.project.id)[0], "0")
    connector.sync()
    site.tasks.clear()
    site.projects[connector.project.id]["created_at"] = "later"
    with pytest.raises(PickwiseError, match="has been replaced"):
        connector.sync()
    connect()
    assert len(client.labels("c")) == 1
