"""The project holds a few chosen tasks, under leases."""

from pickwise_client.label_studio.leases import LEASE_SECONDS
from support.studio import item_of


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
    texts()
    connector = connect()
    project = connector.project.id
    first, second, *_ = tasks = people.tasks(project)
    people.add_tasks(project, [{"data": t["data"], "meta": t["meta"]} for t in (first, second)])
    people.answer(people.tasks(project)[-1], "0")
    connector.sync()
    left = people.tasks(project)
    assert sorted(map(item_of, left)) == sorted(map(item_of, tasks))
    assert [item_of(task) for task in left if task["annotations"]] == [item_of(second)]
