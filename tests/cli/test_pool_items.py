from pathlib import Path

from support.windows import begin, ids, labels


def test_items_are_removed_by_name_or_by_file_and_keep_their_labels(pickwise, client):
    begin(client, range(5))
    client.submit_labels("c", labels(ids([0])))
    Path("gone.csv").write_text("\n".join(["file", *ids([1, 2])]))
    said = pickwise(f"pool remove p {ids([0])[0]} --file gone.csv --id-column file")
    assert said == "Removed 3 items from pool 'p'.\n"
    assert list(client.item_ids("p")) == ids([3, 4])
    assert client.labels("c") == labels(ids([0]))
    assert "no item with id 'typo'" in pickwise.refusal("pool remove p typo")
    assert "give IDS or --file" in pickwise.refusal("pool remove p", 2)


def test_erasing_asks_first_and_reports_the_ids_that_were_not_held(pickwise, client):
    begin(client, range(3))
    client.submit_labels("c", labels(ids([0, 1])))
    command = f"pool erase p {ids([0])[0]} typo"
    assert "cannot be undone" in pickwise.run(command, 1, "n\n").stderr
    assert client.get_pool("p").size == 3
    said = pickwise(f"{command} --yes")
    assert said == "Erased 1 item from pool 'p'.\nThe pool did not hold 1 of the ids.\n"
    assert client.labels("c") == labels(ids([1]))
    assert pickwise.json(f"{command} --yes") == {"erased": 0, "unknown": 2, "notice": ""}
