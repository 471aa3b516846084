"""Classes that are renamed, merged and split, in the campaign and so in the project."""

import pytest

from pickwise_client import PickwiseError
from support.studio import THEIRS, item_of
from support.studio_controls import BOXES, TAGS

only_fake = pytest.mark.parametrize("site", ["fake"], indirect=True)


def said(people, project, part="annotations", key="choices"):
    """The names in each task that has such records."""
    return [
        [name for one in task[part] for result in one["result"] for name in result["value"][key]]
        for task in people.tasks(project)
        if task[part]
    ]


def choice(name, control="mood"):
    return [
        {"from_name": control, "to_name": "text", "type": "choices", "value": {"choices": [name]}}
    ]


def labelled(people, connector, labels):
    tasks = people.waiting(connector.project.id)[: len(labels)]
    for task, label in zip(tasks, labels, strict=True):
        people.answer(task, label)
    return list(map(item_of, tasks))


def test_a_rename_and_a_merge_reach_all_of_an_attached_project(texts, connect, people, client):
    texts(classes=["0", "1"])
    other = '<Choices name="other" toName="text"><Choice value="0"/></Choices></View>'
    project = people.create_project(THEIRS.replace("</View>", other))
    connector = connect(project=project)
    first, second, third, _ = people.tasks(project)
    people.submit(first, choice("0") + choice("0", "other"))
    people.answer(second, "1", control="mood")
    people.predict(third, choice("0"))
    people.draft(third, choice("0"))
    connector.sync()
    client.map_classes("c", {"0": "zero"})
    connector.sync()
    assert people.choices(project) == ["zero", "one", "0"]
    assert said(people, project) == [["zero", "0"], ["1"]]
    assert said(people, project, "predictions") == said(people, project, "drafts") == [["zero"]]
    client.map_classes("c", {"zero": "1"})
    connect()
    assert people.choices(project) == ["one", "0"]
    assert said(people, project) == [["1", "0"], ["1"]]
    assert client.labels("c") == {item_of(first): "1", item_of(second): "1"}
    assert not list(client.labelled_items("c", history=True))


def test_a_swap_made_while_the_connector_was_down_is_applied_once(texts, connect, people, client):
    texts()
    connector = connect()
    project, items = connector.project.id, labelled(people, connector, "0")
    connector.sync()
    items += labelled(people, connector, "12")  # which the campaign has not yet had
    client.map_classes("c", {"0": "1", "1": "0"})
    client.map_classes("c", {"2": "two"})
    items += labelled(people, connect(), "0")
    connect()
    assert said(people, project) == [["1"], ["0"], ["two"], ["0"]]
    assert client.labels("c") == dict(zip(items, ["1", "0", "two", "0"], strict=True))


@only_fake
@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_swap_that_is_cut_short_is_finished(
    texts, connect, people, client, studio, monkeypatch, writes
):
    texts()
    connector, request, methods = connect(), studio._request, []
    items = labelled(people, connector, "010")
    client.map_classes("c", {"0": "1", "1": "0"})

    def losing_a_reply(method, *arguments, **options):
        reply = request(method, *arguments, **options)
        methods.append(method)
        if method == "PATCH" and methods.count(method) == writes:
            raise PickwiseError("down", "UNAVAILABLE")
        return reply

    monkeypatch.setattr(studio, "_request", losing_a_reply)
    with pytest.raises(PickwiseError, match="down"):
        connector.sync()
    connect()
    assert said(people, connector.project.id) == [["1"], ["0"], ["1"]]
    assert client.labels("c") == dict(zip(items, "101", strict=True))


@only_fake
def test_a_record_that_cannot_be_rewritten_is_named_and_holds_up_no_other(
    texts, connect, people, client, site, lines, monkeypatch
):
    texts()
    connector, answer = connect(), site.answer
    items, project = labelled(people, connector, "00"), connector.project.id
    refused = f"PATCH /api/annotations/{people.tasks(project)[0]['annotations'][0]['id']}/"
    monkeypatch.setattr(
        site, "answer", lambda call, *rest: (400, {}) if call == refused else answer(call, *rest)
    )
    client.map_classes("c", {"0": "zero"})
    connector.sync()
    assert said(people, project) == [["0"], ["zero"]]
    assert client.labels("c") == dict.fromkeys(items, "zero")
    assert any("stays in 1 record" in line and refused in line for line in lines)


@only_fake
def test_a_screen_that_was_left_open_brings_no_old_class_back(texts, connect, people, client):
    texts()
    connector = connect()
    client.map_classes("c", {"0": "1"})
    client.split_class("c", "2", ["2a", "2b"])
    connector.sync()
    merged, _ = labelled(people, connector, "02")
    connector.sync()
    assert client.labels("c") == {merged: "1"}
    assert said(people, connector.project.id)[0] == ["1"]
    assert people.choices(connector.project.id) == ["1", "2a", "2b"]


@pytest.mark.parametrize(
    ("site", "into"),
    [
        ("fake", ["0", "new"]),
        ("fake", ["old", "new"]),
        pytest.param("real", ["old", "new"], marks=pytest.mark.slow),
    ],
    indirect=["site"],
)
def test_the_items_of_a_split_class_get_new_tasks(texts, connect, people, client, into):
    texts(sizes=(1, 1, 1))
    connector = connect()
    project, (split, other) = connector.project.id, labelled(people, connector, "01")
    connector.sync()
    (unsent,) = labelled(people, connector, "0")
    client.split_class("c", "0", into)
    client.map_classes("c", {"1": "one"})
    connect()
    connector = connect()
    assert client.labels("c") == {other: "one"}
    assert people.choices(project) == [*into, "one", "2"]
    assert sorted(map(item_of, people.waiting(project))) == sorted([split, unsent])
    again = dict(zip(labelled(people, connector, into), into, strict=True))
    connect()
    assert client.labels("c") == {other: "one"} | again
    assert (client.get_campaign("c").requeued, people.waiting(project)) == (0, [])


@only_fake
def test_an_outvoted_label_on_a_split_item_is_not_sent_again(texts, connect, people, client):
    texts(sizes=(1,))
    connector = connect()
    (item,) = labelled(people, connector, "1")
    connector.sync()
    client.submit_labels("c", {item: "0"}, annotator="lead", final=True)
    client.split_class("c", "0", ["a", "b"])
    for _ in range(2):
        connector.sync()
    assert client.labels("c") == {}
    assert list(map(item_of, people.waiting(connector.project.id))) == [item]


@only_fake
@pytest.mark.parametrize(
    ("control", "names", "label"),
    [(TAGS, ["car"], ["car"]), (BOXES, ["car"] * 3, {"car": 3})],
    ids=["tags", "regions"],
)
def test_merged_tags_become_one_and_regions_keep_their_shapes(
    connect, people, client, control, names, label
):
    control.begin(client)
    project = connect().project.id
    task, result = people.tasks(project)[0], control.result(control.labels[0])
    people.submit(task, result)
    client.map_classes("c", {"bus": "car"})
    connect()
    assert said(people, project, key=control.tag.lower()) == [names]
    (annotation,) = people.tasks(project)[0]["annotations"]
    places = [
        [(one["id"], one["value"].get("x")) for one in r] for r in (annotation["result"], result)
    ]
    assert (client.labels("c"), places[0]) == ({item_of(task): label}, places[1])


@only_fake
def test_a_project_that_is_attached_later_loses_only_the_names_that_are_out_of_use(
    texts, connect, people, client
):
    texts(classes=["0", "1", "2"])
    client.map_classes("c", {"0": "zero", "1": "2", "2": "1"})
    project = people.create_project(THEIRS, [{"review": "about i1"}, {"review": "about i2"}])
    for task, label in zip(people.tasks(project), "01", strict=True):
        people.answer(task, label, control="mood")
    connect(project=project)
    assert client.labels("c") == {"i1": "zero", "i2": "1"}
    assert said(people, project) == [["zero"], ["1"]]
