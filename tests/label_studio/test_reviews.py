"""The second project, where disputed and doubtful items get final answers."""

import pytest

from pickwise_client.label_studio import StudioError
from support.studio import item_of

only_fake = pytest.mark.parametrize("site", ["fake"], indirect=True)


def finals(client):
    return {item.id: item.label.class_name for item in client.labelled_items("c") if item.final}


def test_a_reviewers_answer_outranks_the_votes_until_it_is_deleted(texts, connect, people, client):
    texts(sizes=(2,), labels_per_item=2, budget=4)
    connector, (bob, address) = connect(), people.join()
    disputed, agreed = people.tasks(connector.project.id)
    for task, label in ((disputed, "1"), (agreed, "0")):
        people.answer(task, "0")
        people.answer(task, label, completed_by=bob)
    connector.sync()
    reviewing = connect(review=True)
    (task,) = people.tasks(reviewing.project.id)
    assert item_of(task) == item_of(disputed)
    assert task["data"]["pickwise_votes"] == f"a@example.com: 0 | {address}: 1"
    annotation = people.answer(task, "2")
    assert connect(review=True).project == reviewing.project
    assert connect().project == connector.project
    assert finals(client) == {item_of(disputed): "2"}
    assert len(people.tasks(reviewing.project.id)) == 1
    people.delete_annotation(annotation)
    connect(review=True)
    assert finals(client) == {}


@only_fake
def test_a_doubtful_label_comes_with_the_models_and_a_skipped_one_does_not_return(
    texts, connect, people, client, clock, lines
):
    data = texts(classes=[])
    client.submit_labels("c", data.truth | {"i0": "2"})
    connector = connect(review=True)
    (task,) = people.tasks(connector.project.id)
    assert (item_of(task), task["data"]["pickwise_votes"]) == ("i0", "Label: 2 | The model: 0")
    assert people.choices(connector.project.id) == ["0", "1", "2"]
    people.answer(task, None, skip=True)
    connector.sync()
    people.delete_task(task)
    clock.now += 300
    connector.sync()
    assert (people.tasks(connector.project.id), finals(client)) == ([], {})
    assert "No other item needs a review for now." in lines


@only_fake
def test_neither_project_can_be_taken_for_the_other(texts, connect):
    texts()
    labelling, reviewing = connect().project.id, connect(review=True).project.id
    with pytest.raises(StudioError, match="would all become final"):
        connect(review=True, project=labelling)
    with pytest.raises(StudioError, match="is for reviews"):
        connect(project=reviewing)
