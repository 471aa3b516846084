"""Only an annotation deleted from a task that still exists withdraws a label."""

import copy
import random
import shlex

import pytest
from click.testing import CliRunner

from pickwise.cli.main import main
from pickwise_client.label_studio import StudioError
from support.studio import THEIRS, item_of

only_fake = pytest.mark.parametrize("site", ["fake"], indirect=True)
SECOND_CONTROL = """<Choices name="quality" toName="text">
<Choice value="clear"/><Choice value="vague"/></Choices><Choices """


@pytest.fixture(params=["running", "stopped"])
def catch_up(request, connect, clock):
    """The same connector reads the project whole, or a new one starts."""

    def catch_up(connector):
        if request.param == "stopped":
            return connect()
        clock.now += 60
        connector.sync()
        return connector

    return catch_up


def label(people, connector, count):
    tasks = people.waiting(connector.project.id)[:count]
    for task in tasks:
        people.answer(task, "1")
    connector.sync()
    return tasks, dict.fromkeys(map(item_of, tasks), "1")


def withdrawals(lines):
    return [line for line in lines if line.startswith("Withdrew")]


def test_deleted_tasks_keep_their_answers_and_only_waiting_items_come_back(
    texts, connect, people, client, catch_up, clock, lines
):
    texts(sizes=(2, 2))
    connector = connect()
    project = connector.project.id
    *_, skipped, waiting = tasks = people.tasks(project)
    people.answer(skipped, None, skip=True)
    _, labels = label(people, connector, 2)
    people.act("delete_tasks", project, tasks)
    clock.now += 120  # a lease outlasts a connector that has stopped
    catch_up(connector)
    assert client.labels("c") == labels
    assert list(map(item_of, people.tasks(project))) == [item_of(waiting)]
    assert not withdrawals(lines)


def test_a_deleted_task_that_waited_is_free_at_once(texts, connect, people, client):
    texts(sizes=(2, 2))
    connector = connect()
    task = people.tasks(connector.project.id)[0]
    people.delete_task(task)
    connector.sync()
    assert client.select_display("c", 4).ids == [item_of(task)]


def test_a_label_outlives_a_new_task_for_its_item(texts, connect, people, client, catch_up):
    texts(sizes=(1,), labels_per_item=2)
    connector, (second, _) = connect(), people.join()
    (task,), _ = label(people, connector, 1)
    people.delete_task(task)
    connector.sync()
    (again,) = people.tasks(connector.project.id)
    connector = catch_up(connector)
    people.answer(again, "1", completed_by=second)
    catch_up(connector)
    assert client.get_campaign("c").labels == 2


@only_fake
@pytest.mark.parametrize("backup", ["no tasks", "the same tasks"])
def test_a_restored_database_withdraws_nothing(
    texts, connect, people, client, site, catch_up, backup
):
    texts()
    connector = connect()
    saved = {} if backup == "no tasks" else copy.deepcopy(site.tasks)
    _, labels = label(people, connector, 3)
    site.tasks = saved
    connector = catch_up(connector)
    for task in people.tasks(connector.project.id):
        people.predict(task)
    catch_up(connector)
    assert client.labels("c") == labels


@only_fake
def test_an_answer_in_a_restored_database_withdraws_nothing(
    texts, connect, people, client, site, catch_up
):
    texts()
    connector, (second, _) = connect(), people.join()
    saved = copy.deepcopy(site.tasks)
    (task,), _ = label(people, connector, 1)
    site.tasks = saved
    people.answer(task, "0", completed_by=second)
    catch_up(connector)
    assert client.get_campaign("c").class_counts == {"0": 1, "1": 1}


def test_a_task_that_is_deleted_while_it_is_read_keeps_its_label(
    texts, connect, people, client, studio, catch_up, monkeypatch
):
    """Label Studio fetches a page's tasks, and then their annotations."""
    texts()
    connector = connect()
    (labelled,), labels = label(people, connector, 1)
    read = studio.tasks

    def overtaken(*arguments, **options):
        monkeypatch.setattr(studio, "tasks", read)
        tasks = list(read(*arguments, **options))
        people.delete_task(labelled)
        return [task | {"annotations": []} for task in tasks]

    monkeypatch.setattr(studio, "tasks", overtaken)
    catch_up(connector)
    assert client.labels("c") == labels


def test_a_second_control_changes_no_label(texts, connect, people, client, catch_up):
    texts()
    connector = connect()
    _, labels = label(people, connector, 2)
    people.edit_config(connector.project.id, "<Choices ", SECOND_CONTROL)
    connector = catch_up(connector)
    labels |= label(people, connector, 1)[1]
    assert client.labels("c") == labels
    people.edit_config(connector.project.id, "single-radio", "multiple")
    with pytest.raises(StudioError, match="one single-choice"):
        catch_up(connector)
    assert client.labels("c") == labels


@pytest.mark.parametrize("choice", [None, "no class"])
def test_an_edit_that_gives_no_label_leaves_the_old_one(texts, connect, people, client, choice):
    texts()
    connector = connect()
    task = people.tasks(connector.project.id)[0]
    annotation = people.answer(task, "1")
    connector.sync()
    people.edit(annotation, choice)
    connector.sync()
    assert client.labels("c") == {item_of(task): "1"}
    people.delete_annotation(annotation)
    connect()
    assert client.labels("c") == {}


@only_fake
def test_a_deleted_users_labels_count_once(texts, connect, people, client, site, catch_up):
    texts()
    connector = connect()
    (task,), _ = label(people, connector, 1)
    site.tasks[task["id"]]["annotations"][0]["created_username"] = ""
    catch_up(connector)
    assert client.get_campaign("c").labels == 1


def test_a_deleted_annotation_is_withdrawn_aloud_and_stays_restored(
    texts, connect, people, client, catch_up, lines, service, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    texts()
    connector = connect()
    (task,), labels = label(people, connector, 1)
    people.act("delete_tasks_annotations", connector.project.id, [task])
    connector = catch_up(connector)
    assert client.labels("c") == {}
    assert client.get_campaign("c").leased == len(people.tasks(connector.project.id)) == 4
    (line,) = withdrawals(lines)
    assert f"1 label whose annotation was deleted ({item_of(task)!r}, by a@example.com)" in line
    for command in line.partition("To restore: ")[2].split("&&"):
        arguments = [*shlex.split(command)[1:], "--server", service.addresses.grpc]
        assert CliRunner().invoke(main, arguments).exit_code == 0
    connector = catch_up(connector)
    assert client.labels("c") == labels
    for person in (people.join()[0], 1):
        skip = people.answer(task, None, skip=True, completed_by=person)
        connector = catch_up(connector)
        people.delete_annotation(skip)
        connector = catch_up(connector)
    connect()
    assert client.labels("c") == labels


def test_two_annotations_are_withdrawn_one_by_one(texts, connect, people, client, catch_up):
    texts(labels_per_item=2)
    connector, (second, _) = connect(), people.join()
    task = people.tasks(connector.project.id)[0]
    first = people.answer(task, "0")
    wrong = people.answer(task, "1", completed_by=second)
    connector.sync()
    people.delete_annotation(wrong)
    connector = catch_up(connector)
    assert client.get_campaign("c").class_counts == {"0": 1}
    people.delete_annotation(first)
    catch_up(connector)
    assert client.labels("c") == {}


@pytest.mark.parametrize("change", ["another's skip", "their own skip", "a prediction"])
def test_a_change_to_an_items_next_task_withdraws_nothing(
    texts, connect, people, client, catch_up, lines, change
):
    texts(sizes=(1,), labels_per_item=2)
    connector = connect()
    (task,), labels = label(people, connector, 1)
    people.act("delete_tasks", connector.project.id, [task])
    connector.sync()
    (again,) = people.tasks(connector.project.id)
    if change == "a prediction":
        people.predict(again)
    else:
        person = people.join()[0] if change == "another's skip" else 1
        skip = people.answer(again, None, skip=True, completed_by=person)
        connector = catch_up(connector)
        people.delete_annotation(skip)
    catch_up(connector)
    connect()
    assert client.labels("c") == labels
    assert not withdrawals(lines)


def test_labels_of_the_first_release_stay_and_can_be_withdrawn_from_then_on(
    texts, connect, people, client
):
    """It kept the labels under the same names, and no receipts."""
    texts()
    connector = connect()
    kept, emptied, *_ = people.tasks(connector.project.id)
    annotation = people.answer(kept, "1")
    people.delete_annotation(people.answer(emptied, None, skip=True))
    labels = {item_of(kept): "1", item_of(emptied): "2"}
    client.submit_labels("c", labels, annotator=f"{connector.project.name}/a@example.com")
    connect()
    assert client.labels("c") == labels
    people.delete_annotation(annotation)
    connect()
    assert client.labels("c") == {item_of(emptied): "2"}


@only_fake
@pytest.mark.parametrize("seed", range(6))
def test_in_any_sequence_a_label_goes_only_with_its_own_annotation(
    texts, connect, people, client, site, seed
):
    """With a pass after every step, each such deletion must also be seen."""
    rng, is_watched = random.Random(seed), seed % 2
    texts(sizes=(1, 1), labels_per_item=2)
    project = people.create_project(THEIRS, [{"review": "about i0"}] * 2)
    connector, team = connect(project=project), [1, people.join()[0]]
    given, deleted, before = {}, set(), {}  # `given` has the key and the label of each annotation
    sources = {}  # the annotations that held each label when a pass last saw one

    def labels(**options):
        return {
            (vote.annotator, item.id): vote.answer.label.class_name
            for item in client.labelled_items("c", **options)
            for vote in item.votes
            if vote.answer.label.class_name
        }

    for _ in range(80):
        if not people.tasks(project):
            people.add_tasks(project, [{"data": {"review": "about i0"}}])
        task, person = rng.choice(people.tasks(project)), rng.choice(team)
        step = rng.choice(["label", "skip", "delete", "delete", "drop", "predict", "restore"])
        if step in ("label", "skip"):
            choice = rng.choice("01") if step == "label" else None
            number = people.answer(
                task, choice, skip=not choice, control="mood", completed_by=person
            )
            name = f"{connector.project.name}/{site.users[person]}"
            given[number] = (name, task["data"]["review"].removeprefix("about ")), choice
        elif step == "delete" and task["annotations"]:
            deleted.add(number := rng.choice(task["annotations"])["id"])
            people.delete_annotation(number)
        elif step == "drop":
            people.delete_task(task)
        elif step == "predict":
            people.predict(task)
        elif step == "restore":
            for (name, item), choice in labels(withdrawn=True).items():
                client.submit_labels("c", {item: choice}, annotator=name)
            before, connector = labels(), None
        if connector and not is_watched and rng.random() < 0.6:
            continue
        present = {one["id"] for task in people.tasks(project) for one in task["annotations"]}
        if connector and rng.random() < 0.5:
            connector.sync()
        else:
            connector = connect()
        now, live = labels(), {given[number][0] for number in present if given[number][1]}
        may_go = {key for key, numbers in sources.items() if numbers & deleted} - live
        assert before.keys() - now.keys() <= may_go
        assert live <= now.keys()
        assert not is_watched or may_go.isdisjoint(now)
        sources = {key: {n for n in present if given[n] == (key, now[key])} for key in now}
        before = now
