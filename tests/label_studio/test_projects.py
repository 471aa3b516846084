"""Making a project, finding it again, and attaching to somebody's own."""

from xml.etree import ElementTree

import numpy as np
import pytest

from pickwise_client.label_studio import StudioError
from support.pools import Data, begin, blobs
from support.studio import draw_tiles, item_of

THEIRS = """<View><Text name="text" value="$review"/><Choices name="mood" toName="text">
<Choice value="0"/><Choice value="one" alias="1"/></Choices></View>"""
THEIR_IMAGES = THEIRS.replace("<Text", "<Image").replace("$review", "$image")


def test_the_project_is_found_again_after_its_title_or_description_is_edited(
    texts, connect, people
):
    texts()
    project = connect().project.id
    (made,) = people.projects()
    assert made["sampling"] == "Sequential sampling"
    for fields in ({"title": "Renamed"}, {"title": made["title"], "description": "Be careful"}):
        people.call("PATCH", f"/api/projects/{project}/", json=fields)
        assert connect().project.id == project


def test_campaigns_whose_long_names_begin_alike_get_a_project_each(texts, connect, client):
    texts()
    names = ["n" * 60 + end for end in "ab"]
    for name in names:
        client.create_campaign(name, "c", classes=["0", "1"])
    assert len({connect(campaign=name).project.id for name in names}) == 2


def test_class_names_that_look_like_markup_stay_text(texts, connect, people, client):
    classes = ['"/><Script name="x', "R&D <b>", "$text", "007"]
    texts(classes=classes)
    connector = connect()
    config = ElementTree.fromstring(people.projects()[0]["label_config"])
    assert [tag.tag for tag in config.iter()] == ["View", "Text", "Choices", *["Choice"] * 4]
    tasks = people.tasks(connector.project.id)
    for task, name in zip(tasks, classes, strict=True):
        people.answer(task, name)
    connector.sync()
    assert client.labels("c") == dict(zip(map(item_of, tasks), classes, strict=True))


def test_a_class_added_to_the_campaign_is_added_to_the_project(
    texts, connect, people, client, clock
):
    texts()
    connector = connect()
    client.update_campaign("c", classes=["0", "1", "2", "new"])
    clock.now += 60
    connector.sync()
    assert '<Choice value="new"' in people.projects()[0]["label_config"]


def test_existing_annotations_are_matched_by_text_or_id(texts, connect, people, client, lines):
    texts()
    tasks = [
        {"review": "about i3"},
        {"review": "reworded", "pickwise_id": "i4"},
        {"review": "about nothing", "pickwise_id": "stranger"},
    ]
    project = people.create_project(THEIRS, tasks)
    for task in people.tasks(project):
        people.answer(task, "1", control="mood")
    connect(project=project)
    assert client.labels("c") == {"i3": "1", "i4": "1"}
    assert any(line.startswith("1 tasks, such as task") for line in lines)
    added = people.waiting(project)
    assert [task["data"]["review"] for task in added] == [f"about {item_of(t)}" for t in added]
    assert len(added) == 4


def test_existing_images_are_matched_by_path_or_by_a_name_that_only_one_item_has(
    connect, people, client, tmp_path
):
    draw_tiles(tmp_path / "tiles", 2)
    for colour in ("red", "blue"):
        (tmp_path / "tiles" / colour / f"{colour} 1.png").rename(
            tmp_path / "tiles" / colour / "x.png"
        )
    paths = sorted((tmp_path / "tiles").glob("*/*"))
    ids = [path.relative_to(tmp_path / "tiles").as_posix() for path in paths]
    begin(client, Data(ids, np.eye(6), {}), attributes={"image": list(map(str, paths))})
    addresses = ["/data/local-files/?d=tiles/green/green%200.png", "/files/blue/x.png?size=2"]
    project = people.create_project(THEIR_IMAGES, [{"image": url} for url in addresses])
    for name in ("red 0.png", "x.png"):
        upload = {"file": (name, paths[0].read_bytes())}
        people.call("POST", f"/api/projects/{project}/import", files=upload)
    for task in people.tasks(project):
        people.answer(task, "0", control="mood")
    connect(project=project)
    assert set(client.labels("c")) == {"green/green 0.png", "blue/x.png", "red/red 0.png"}


def test_a_backlog_comes_first_and_is_neither_doubled_nor_lost(
    texts, connect, people, client, lines
):
    data = texts(sizes=(80, 80))
    project = people.create_project(THEIRS, [{"review": f"about {item}"} for item in data.ids])
    tasks = people.tasks(project)
    people.answer(tasks[-1], "1", control="mood")
    connect(project=project)
    assert client.labels("c") == {"i159": "1"}
    assert len(people.tasks(project)) == 160
    assert any("own unlabelled tasks come first" in line for line in lines)


def test_a_chosen_item_that_already_has_a_task_gets_no_second(texts, connect, people, client):
    texts(sizes=(2, 2))
    project = people.create_project(THEIRS, [{"review": "about i0"}])
    connect(project=project, queue=8)
    shown = sorted(task["data"]["review"] for task in people.tasks(project))
    assert shown == ["about i0", "about i1", "about i2", "about i3"]
    assert client.get_campaign("c").leased == 4


def test_labels_stay_when_their_items_are_removed_or_reworded(texts, connect, people, client):
    data = texts()
    project = people.create_project(THEIRS, [{"review": "about i3"}])
    people.answer(people.tasks(project)[0], "1", control="mood")
    connector = connect(project=project)
    reworded = people.waiting(project)[0]
    people.answer(reworded, "0", control="mood")
    connector.sync()
    client.remove_items("c", ["i3"])
    client.add_items(
        "c", [item_of(reworded)], data.vectors_of([item_of(reworded)]), {"text": ["?"]}
    )
    connect(project=project)
    assert client.labels("c") == {"i3": "1", item_of(reworded): "0"}


def test_labels_follow_their_texts_when_a_pool_is_made_again_with_other_ids(
    texts, connect, people, client
):
    data = texts()
    task = people.tasks(connect().project.id)[0]
    people.answer(task, "1")
    client.delete_campaign("c")
    client.delete_pool("c")
    shifted = [f"about {item}" for item in np.roll(data.ids, 1)]
    begin(client, data, attributes={"text": shifted}, classes=["0", "1", "2"])
    connect()
    assert client.labels("c") == {data.ids[shifted.index(task["data"]["text"])]: "1"}


def test_a_label_outside_the_classes_waits_and_holds_up_no_other(
    texts, connect, people, client, clock, lines
):
    texts()
    connector = connect()
    odd, plain, *_ = people.tasks(connector.project.id)
    people.answer(odd, "other")
    people.answer(plain, "0")
    connector.sync()
    assert client.labels("c") == {item_of(plain): "0"}
    assert any(line.endswith("classes of the campaign: 'other'") for line in lines)
    client.update_campaign("c", classes=["0", "1", "2", "other"])
    clock.now += 60
    connector.sync()
    assert client.labels("c")[item_of(odd)] == "other"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (THEIRS.replace('name="mood"', 'name="mood" choice="multiple"'), "one single-choice"),
        (THEIRS.replace('alias="1"', ""), "offers 'one', which is not one of the classes"),
        (THEIR_IMAGES, "have no such attribute"),
    ],
    ids=["several choices", "another class", "another kind"],
)
def test_an_unsuitable_project_is_refused_untouched(texts, connect, people, config, cause):
    texts()
    project = people.create_project(config)
    with pytest.raises(StudioError, match=cause):
        connect(project=project)
    assert people.tasks(project) == []


@pytest.mark.parametrize(
    ("attribute", "classes", "cause"),
    [
        ("url", ["a"], "an attribute named 'image'"),
        ("text", [], "no list of classes"),
        ("text", ["a\nb"], "control character"),
    ],
)
def test_an_unsuitable_campaign_gets_no_project(connect, people, client, attribute, classes, cause):
    begin(client, blobs((2, 2)), attributes={attribute: ["x"] * 4}, classes=classes)
    with pytest.raises(StudioError, match=cause):
        connect()
    assert people.projects() == []
