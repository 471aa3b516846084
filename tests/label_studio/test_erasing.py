"""Items that are erased while Label Studio has tasks for them."""

import pytest

from support.studio import item_of


@pytest.mark.parametrize(
    ("site", "is_running"),
    [("fake", True), ("fake", False), pytest.param("real", True, marks=pytest.mark.slow)],
    indirect=["site"],
)
def test_an_erased_item_holds_up_nothing_and_its_label_does_not_come_back(
    texts, connect, people, client, lines, is_running
):
    data, connector = texts(), connect(queue=5)
    labelled, kept, unsent, waiting, later = people.tasks(connector.project.id)
    for task in (labelled, kept):
        people.answer(task, "0")
    connector.sync()
    for task in (unsent, later):
        people.answer(task, "1")
    erased = list(map(item_of, (labelled, unsent, waiting)))
    client.erase_items("c", erased)
    connector.sync() if is_running else connect()
    expected = {item_of(kept): "0", item_of(later): "1"}
    assert client.labels("c") == expected
    assert waiting["id"] not in [task["id"] for task in people.tasks(connector.project.id)]
    assert any("from 2 tasks, since the item has been erased" in line for line in lines)
    client.add_items("c", erased, data.vectors_of(erased), {"text": [f"about {i}" for i in erased]})
    connect()
    assert client.labels("c") == expected
