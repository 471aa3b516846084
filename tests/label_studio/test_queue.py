"""The project holds a few chosen tasks, under leases."""

from datetime import UTC, datetime, timedelta

import pytest

from pickwise_client.label_studio.leases import LEASE_SECONDS
from support.studio import THEIRS, item_of


def test_the_queue_is_topped_up_once_it_is_half_empty(texts, connect, people):
    data = texts()
    connector, lengths = connect(), []
    for _ in range(4):
        task = people.waiting(connector.project.id)[0]
        people.answer(task, data.truth[item_of(task)])
        connector.sync()
        lengths.append(len(people.waiting(connector.project.id)))
    assert lengths == [3, 4, 3, 4]


def test_the_queue_ends_with_the_budget_and_goes_on_when_it_is_raised(
    texts, connect, people, client, clock, lines
):
    data = texts(budget=6)
    connector = connect()
    for _ in range(3):
        for task in people.waiting(connector.project.id):
            people.answer(task, data.truth[item_of(task)])
        connector.sync()
    assert len(people.tasks(connector.project.id)) == len(client.labels("c")) == 6
    assert "No more items for now: budget exhausted." in lines
    client.update_campaign("c", budget=8)
    clock.now += 30
    connector.sync()
    assert len(people.waiting(connector.project.id)) == 2


def test_leases_last_while_tasks_wait_even_across_a_restart(texts, connect, client, clock):
    texts()
    for _ in range(2):
        connector = connect()
        for _ in range(3):
            clock.now += LEASE_SECONDS * 0.9
            connector.sync()
    campaign = client.get_campaign("c")
    assert (campaign.leased, campaign.displays) == (4, 1)


def test_leases_that_ran_out_are_taken_again_on_the_same_items(
    texts, connect, people, client, clock
):
    data = texts()
    connect()
    clock.now += 86_400
    tasks = people.tasks(connect().project.id)
    others = client.select_display("c", 30, annotator="elsewhere").ids
    assert sorted([*others, *map(item_of, tasks)]) == sorted(data.ids)


def test_a_task_that_was_imported_twice_is_removed_unless_it_has_answers(texts, connect, people):
    texts(budget=4)
    connector = connect()
    project = connector.project.id
    first, second, *_ = tasks = people.tasks(project)
    people.add_tasks(project, [{"data": t["data"], "meta": t["meta"]} for t in (first, second)])
    people.answer(people.tasks(project)[-1], "0")
    connector.sync()
    left = people.tasks(project)
    assert sorted(map(item_of, left)) == sorted(map(item_of, tasks))
    assert [item_of(task) for task in left if task["annotations"]] == [item_of(second)]


@pytest.mark.parametrize("site", ["fake"], indirect=True)
@pytest.mark.parametrize(("seconds_each", "waiting"), [(30, 14), (1.4, 27), (0.7, 41)])
def test_the_queue_follows_the_teams_pace(texts, connect, people, site, seconds_each, waiting):
    """Two people have ten seconds' work in hand, a task each on screen, and a batch of ten."""
    texts(sizes=(40, 40))
    connector, team = connect(queue=None), [1, people.join()[0]]
    tasks = people.tasks(connector.project.id)
    assert len(tasks) == 20
    now = datetime.now(UTC)
    for turn, task in enumerate(tasks[:6]):
        people.answer(task, "0", completed_by=team[turn % 2])
        when = now - timedelta(seconds=seconds_each * (2 - turn // 2))
        site.tasks[task["id"]]["annotations"][0]["created_at"] = when.isoformat()
    connector.sync()
    assert len(people.waiting(connector.project.id)) == waiting


def test_postponed_tasks_do_not_stall_the_queue(texts, connect, people):
    texts()
    connector = connect()
    for task in people.tasks(connector.project.id)[:3]:
        people.postpone(task)
    for _ in range(2):
        connector.sync()
        assert len(people.waiting(connector.project.id)) == 3 + 4


def test_tasks_that_others_have_passed_do_not_stall_the_queue(texts, connect, people):
    """Three people have left with a task open, so Label Studio gives the next one the last."""
    texts()
    connector = connect()
    people.answer(people.tasks(connector.project.id)[-1], "0")
    for _ in range(2):
        connector.sync()
        assert len(people.waiting(connector.project.id)) == 3 + 4


@pytest.mark.parametrize("labels_per_item", [1, 2])
@pytest.mark.parametrize("is_attached", [False, True], ids=["own", "attached"])
def test_skips_do_not_overrun_the_budget(
    texts, connect, people, client, is_attached, labels_per_item
):
    """The first person skips the whole first queue, and two others label."""
    texts(budget=6, labels_per_item=labels_per_item)
    theirs = people.create_project(THEIRS) if is_attached else None
    if theirs:
        people.call(
            "PATCH", f"/api/projects/{theirs}/", json={"maximum_annotations": labels_per_item}
        )
    connector = connect(project=theirs)
    for task in people.tasks(connector.project.id):
        people.answer(task, None, skip=True)
    for _ in range(2):
        connector.sync()
    for person in [people.join()[0] for _ in range(2)] * 3:
        for task in people.tasks(connector.project.id):
            if not task["is_labeled"] and person not in [
                a["completed_by"] for a in task["annotations"]
            ]:
                people.answer(task, "0", control="mood" if theirs else "label", completed_by=person)
        connector.sync()
    assert all(task["is_labeled"] for task in people.tasks(connector.project.id))
    # Three skipped tasks of its own get one label each, and the last label buys no task for two.
    assert client.get_campaign("c").labels == (6 if theirs or labels_per_item == 1 else 5)


def test_skipped_tasks_that_hold_the_budget_are_named_and_deleting_them_frees_it(
    texts, connect, people, lines
):
    texts(budget=2)
    connector = connect(project=people.create_project(THEIRS))
    skipped = people.tasks(connector.project.id)
    for task in skipped:
        people.answer(task, None, skip=True)
    connector.sync()
    assert any(line.startswith("The budget allows for 2 skipped tasks") for line in lines)
    people.act("delete_tasks", connector.project.id, skipped)
    connector.sync()
    others = set(map(item_of, people.waiting(connector.project.id)))
    assert len(others - set(map(item_of, skipped))) == 2
