"""Campaigns of tags, numbers and regions. test_controls.py gives such labels in a browser."""

import shlex

import pytest
from click.testing import CliRunner

from pickwise.cli.main import main
from pickwise_client import label_value
from pickwise_client.label_studio import StudioError
from support.studio import THEIRS, item_of
from support.studio_controls import ALL, BOXES, MASKS, NUMBER, POLYGONS, RATING, SPANS, TAGS, TYPED

only_fake = pytest.mark.parametrize("site", ["fake"], indirect=True)
each_task = pytest.mark.parametrize("control", [TAGS, TYPED, BOXES], ids=str)
with_classes = pytest.mark.parametrize("control", [TAGS, BOXES], ids=str)


def votes(client):
    return {
        (item.id, vote.annotator.partition("/")[2]): label_value(vote.answer.label)
        for item in client.labelled_items("c")
        for vote in item.votes
        if "/" in vote.annotator
    }


def work(people, project):
    """All that people have submitted or begun."""
    return {
        task["id"]: saved
        for task in people.tasks(project)
        if (saved := [(one["id"], one["result"]) for one in task["annotations"] + task["drafts"]])
    }


@pytest.mark.parametrize("control", ALL, ids=str)
def test_an_attached_project_gives_its_labels_and_keeps_its_work(control, connect, people, client):
    control.begin(client)
    items = ["i0", "i1", "i2"]
    project = people.create_project(
        control.config(), [{"shown": control.content(i)} for i in items]
    )
    for task, label in zip(people.tasks(project), control.labels, strict=True):
        people.submit(task, control.result(label, "theirs"))
    before, config = work(people, project), people.projects()[0]["label_config"]
    connect(project=project)
    assert client.labels("c") == dict(zip(items, control.labels, strict=True))
    assert len(people.waiting(project)) == 4
    assert (work(people, project), people.projects()[0]["label_config"]) == (before, config)


@each_task
def test_two_people_label_correct_skip_and_delete(control, connect, people, client):
    control.begin(client, labels_per_item=2)
    connector, (second, other) = connect(), people.join()
    some, more, least = control.labels
    shared, skipped, deleted, _ = people.tasks(connector.project.id)
    corrected = people.submit(shared, control.result(some))
    people.submit(shared, control.result(least), completed_by=second)
    people.submit(skipped, control.result(some), skip=True)
    mistake = people.submit(deleted, control.result(least))
    connector.sync()
    expected = {
        (item_of(shared), "a@example.com"): some,
        (item_of(shared), other): least,
        (item_of(skipped), "a@example.com"): None,
    }
    assert votes(client) == expected | {(item_of(deleted), "a@example.com"): least}
    assert people.tasks(connector.project.id)[0]["is_labeled"]
    people.delete_annotation(mistake)
    for label in (more, least):
        people.update(corrected, control.result(label))
        connector.sync()
        assert votes(client) == expected | {(item_of(shared), "a@example.com"): label}


@only_fake
@each_task
def test_a_restart_sends_nothing_again_and_sees_deletions(
    control, connect, people, client, service
):
    control.begin(client, budget=3)
    project = connect().project.id
    tasks = people.tasks(project)
    *_, last = map(people.submit, tasks, map(control.result, control.labels), strict=True)
    connect()
    state = service.engine.campaign("c").state
    written = state.unsaved
    connect()
    assert state.unsaved == written
    assert len(people.tasks(project)) == 3  # the least of labels uses the budget too
    people.delete_task(tasks[0])
    people.delete_annotation(last)
    connect()
    assert client.labels("c") == dict(zip(map(item_of, tasks), control.labels[:2], strict=False))


@only_fake
@each_task
def test_withdrawn_labels_come_back_by_the_commands_that_are_named(
    control, connect, people, client, service, lines, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    control.begin(client)
    connector = connect()
    tasks = people.tasks(connector.project.id)[:3]
    for task, label in zip(tasks, control.labels, strict=True):
        people.submit(task, control.result(label))
    connector.sync()
    people.act("delete_tasks_annotations", connector.project.id, tasks)
    connector.sync()
    assert client.labels("c") == {}
    (commands,) = (line.partition("To restore: ")[2] for line in lines if "To restore" in line)
    for command in commands.split(" && "):
        arguments = [*shlex.split(command)[1:], "--server", service.addresses.grpc]
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 0, result.output
    connector.sync()
    assert client.labels("c") == dict(zip(map(item_of, tasks), control.labels, strict=True))


@only_fake
@pytest.mark.parametrize(
    ("control", "number"),
    [(NUMBER, None), (NUMBER, -1.1e30)]
    + [(TYPED, text) for text in (None, "many", "1,5", "1,000", "2 kg", "1_0", "nan", "-1.1e30")],
    ids=str,
)
def test_an_unusable_number_leaves_the_old_one_and_holds_up_no_other(
    connect, people, client, lines, control, number
):
    control.begin(client)
    connector = connect(control=control.tag)
    first, second, third, _ = people.tasks(connector.project.id)
    annotation = people.submit(first, control.result(0))
    connector.sync()
    people.update(annotation, control.result(number))
    people.submit(second, control.result(1e30))
    mistyped = people.submit(third, control.result(number))
    connector.sync()
    assert client.labels("c") == {item_of(first): 0, item_of(second): 1e30}
    named = [line.partition("Task ids: ")[2] for line in lines if "gives no label unless" in line]
    assert named == [f"{first['id']}, {third['id']}."] * (number is not None)
    people.update(mistyped, control.result(1.5))
    connector.sync()
    assert client.labels("c")[item_of(third)] == 1.5


@only_fake
@pytest.mark.parametrize("name", ["label", "comment"])
def test_a_text_field_beside_a_number_field_is_a_comment(connect, people, client, name):
    NUMBER.begin(client)
    config = NUMBER.config(TYPED.xml(name), NUMBER.xml("score"))
    project = people.create_project(config, [{"shown": NUMBER.content("i0")}])
    people.submit(people.tasks(project)[0], NUMBER.result(3, "score") + TYPED.result(7, name))
    connect(project=project)
    assert client.labels("c") == {"i0": 3}


@with_classes
def test_a_class_that_is_in_use_stays_in_the_project(control, connect, people, client, lines):
    control.begin(client, classes=["car", "bus", "van", "cart"])
    project = connect().project.id
    submitted, begun, *_ = people.tasks(project)
    some, other, _ = control.labels
    people.submit(submitted, control.result(some))
    people.draft(begun, control.result(other))
    client.update_campaign("c", classes=["car", "$new"])
    connector = connect()
    assert people.choices(project) == ["car", "bus", "van", "\u2060$\u2060new"]
    assert client.labels("c") == {}  # a part of the label would deny the rest
    assert any(line.endswith("--add-class bus --add-class van") for line in lines)
    client.update_campaign("c", add_classes=["bus"])
    connector.sync()
    assert client.labels("c") == {item_of(submitted): some}


def test_a_doubled_task_stays_if_somebody_is_drawing_on_it(connect, people, client):
    BOXES.begin(client)
    connector = connect()
    project = connector.project.id
    originals = people.tasks(project)
    people.add_tasks(project, [{"data": t["data"], "meta": t["meta"]} for t in originals[:2]])
    *_, begun, _ = people.tasks(project)
    people.draft(begun, BOXES.result({"car": 3}))
    connector.sync()
    assert [task["id"] for task in people.tasks(project)] == [t["id"] for t in (*originals, begun)]


@only_fake
@pytest.mark.parametrize("classes", [["car", "bus", "van"], []], ids=["listed", "any class"])
def test_the_shapes_of_several_controls_add_up(connect, people, client, classes):
    BOXES.begin(client, classes=classes)
    controls = BOXES.xml("boxes"), POLYGONS.xml("outlines", ["car"]), MASKS.xml("blur", ["face"])
    project = people.create_project(BOXES.config(*controls), [{"shown": BOXES.content("i0")}])
    drawn = BOXES.result({"car": 1, "bus": 1}, "boxes") + POLYGONS.result({"car": 2}, "outlines")
    drawn += MASKS.result({"face": 1}, "blur")
    drawn.append(drawn[0] | {"from_name": "outlines"})  # one region, named by two controls
    relation = {"type": "relation", "from_id": drawn[0]["id"], "to_id": drawn[1]["id"]}
    people.submit(people.tasks(project)[0], [*drawn, relation | {"labels": ["van"]}])
    connect(project=project)
    assert client.labels("c") == {"i0": {"car": 3, "bus": 1} | ({} if classes else {"face": 1})}


@only_fake
def test_a_new_class_reaches_each_control_that_has_all_the_others(connect, people, client):
    BOXES.begin(client)
    connector = connect()
    added = POLYGONS.xml("outlines") + MASKS.xml("masks", ["bus"])
    people.edit_config(connector.project.id, "<Image ", f"{added}<Image ")
    client.update_campaign("c", classes=["car", "bus", "new"])
    connector.sync()
    assert people.choices(connector.project.id) == ["car", "bus", "new"] * 2 + ["bus"]


@only_fake
@with_classes
def test_classes_under_another_controls_name_are_not_an_empty_label(
    control, connect, people, client
):
    control.begin(client)
    connector = connect()
    imported, judged, *_ = people.tasks(connector.project.id)
    people.submit(imported, control.result(control.labels[0], "from_another_project"))
    people.submit(judged, TAGS.result(["blurred"], "quality"))
    connector.sync()
    assert client.labels("c") == {item_of(judged): control.labels[-1]}


@only_fake
@pytest.mark.parametrize("cause", [None, "required", "setting"])
def test_a_project_that_takes_no_empty_label_is_pointed_out(connect, people, client, lines, cause):
    TAGS.begin(client)
    traits = 'required="true"' if cause == "required" else ""
    project = people.create_project(TAGS.config(TAGS.xml("theirs", traits=traits)))
    setting = {"enable_empty_annotation": cause != "setting"}
    people.call("PATCH", f"/api/projects/{project}/", json=setting)
    connect(project=project)
    assert any("cannot submit an item that has no tags" in line for line in lines) == bool(cause)


@only_fake
@pytest.mark.parametrize(
    ("control", "config", "cause"),
    [
        (TAGS, THEIRS, "'tags'.*multiple.*It has single-choice <Choices> 'mood' on <Text>$"),
        (NUMBER, SPANS.config(), "'number'.*<Rating> or <Number>.*It has <Labels> 'theirs'"),
        (SPANS, TAGS.config(), "'regions'.*<Labels>.*It has multiple-choice <Choices> 'theirs'"),
        (SPANS, SPANS.config().replace("<Text", "<HyperText"), "'theirs' on <HyperText>$"),
        (SPANS, SPANS.config(""), "It has no control$"),
        (RATING, RATING.config(RATING.xml("a", traits='perRegion="true"')), "per-region <Rating>"),
        (NUMBER, NUMBER.config(NUMBER.xml("a"), NUMBER.xml("b")), "counts the name 'label'$"),
        (TYPED, TYPED.config(), "<TextArea> named 'label'.*It has <TextArea> 'theirs'"),
    ],
    ids=["one choice", "spans", "tags", "html", "none", "per region", "two numbers", "comments"],
)
def test_a_project_for_another_task_is_refused_untouched(
    connect, people, client, control, config, cause
):
    control.begin(client)
    project = people.create_project(config)
    with pytest.raises(StudioError, match=f"^project {project} cannot be used: .*{cause}"):
        connect(project=project)
    assert people.tasks(project) == []
    assert not people.projects()[0]["description"]


@only_fake
def test_a_campaign_made_again_for_another_task_leaves_the_old_shapes(connect, people, client):
    BOXES.begin(client)
    project = connect().project.id
    people.submit(people.tasks(project)[0], BOXES.result({"car": 1}))
    before = work(people, project), people.projects()
    client.delete_campaign("c")
    client.create_campaign("c", "c", task="tags", classes=["day", "night"])
    with pytest.raises(StudioError, match="It has <RectangleLabels> 'label'"):
        connect()
    assert (work(people, project), people.projects()) == before


@only_fake
def test_a_control_that_cannot_be_had_is_refused(connect, people, client):
    SPANS.begin(client)
    with pytest.raises(
        StudioError, match="have text, so its control must be Labels, and not Brush"
    ):
        connect(control="BrushLabels")
    assert people.projects() == []
    connect()
    with pytest.raises(StudioError, match="has Labels, and not BrushLabels"):
        connect(control="BrushLabels")
