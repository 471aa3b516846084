"""Which pool's vectors suit a campaign's labels best."""

import numpy as np
import pytest

from support.operations import refused
from support.task_campaigns import DATA, begin_tasks, label_display, labels_of

NOISE = np.random.default_rng(1).normal(size=DATA.vectors.shape)


def add_pool(client, name, vectors, ids=DATA.ids):
    """With the items in reverse order."""
    client.create_pool(name, dim=vectors.shape[1], geometry="features")
    client.add_items(name, ids[::-1], vectors[::-1])


@pytest.mark.parametrize(
    ("task", "metric"),
    [
        ("class", "balanced_accuracy"),
        ("tags", "mean_average_precision"),
        ("regions", "mean_average_precision"),
        ("number", "r_squared"),
    ],
)
def test_vectors_that_hold_the_labels_beat_noise(client, task, metric):
    add_pool(client, "noise", NOISE[:, :3])
    add_pool(client, "sound", DATA.vectors[6:], DATA.ids[6:])
    client.create_campaign("c", "noise", task=task)
    client.submit_labels("c", labels_of(task, DATA.ids[::2]))
    found = client.compare_embeddings("c", ["sound"])
    best, other = found.scores
    assert (found.metric, found.items, found.biased) == (metric, 72, False)
    assert (best.pool, best.missing, best.worse, other.worse) == ("sound", 3, False, True)
    assert best.score > 0.75
    assert other.score < 0.55  # as it could not be, had the models seen these labels
    assert "would do better on 'sound' than on 'noise'" in found.verdict


def test_the_same_vectors_cannot_be_told_apart_and_the_test_set_is_left_out(client):
    begin_tasks(client, ["class"])
    add_pool(client, "same", DATA.vectors)
    client.set_aside_items("class", DATA.ids[:30:3])
    client.submit_labels("class", labels_of("class", DATA.ids[::3]))
    found = client.compare_embeddings("class", ["same", "tasks"])
    assert (found.items, [score.behind for score in found.scores]) == (40, [0, 0])
    assert "cannot tell pools 'tasks' and 'same' apart" in found.verdict


def test_items_that_a_model_picked_are_scored_only_while_others_are_few(client):
    begin_tasks(client, ["number"])
    add_pool(client, "noise", NOISE)
    client.submit_labels("number", labels_of("number", DATA.ids[::15]))
    picked = label_display(client, "number").ids
    found = client.compare_embeddings("number", ["noise"])
    assert (found.scored_items, found.biased) == (30, True)
    client.submit_labels("number", labels_of("number", set(DATA.ids) - set(picked)))
    found = client.compare_embeddings("number", ["noise"])
    assert (found.items, found.scored_items, found.biased) == (150, 130, False)


def test_a_comparison_that_could_say_nothing_is_refused(client):
    begin_tasks(client, ["class"])
    add_pool(client, "others", DATA.vectors, [f"other-{item}" for item in DATA.ids])
    with refused("FAILED_PRECONDITION", "at least 20 labelled items.*there are 0$"):
        client.compare_embeddings("class", ["others"])
    client.submit_labels("class", DATA.truth)
    with refused("FAILED_PRECONDITION", "Pool 'others' lacks the ids of 150"):
        client.compare_embeddings("class", ["others"])
    with refused("INVALID_ARGUMENT", "other than the campaign's own, 'tasks'"):
        client.compare_embeddings("class", ["tasks"])
    add_pool(client, "emptied", DATA.vectors)
    client.remove_items("emptied", DATA.ids)
    with refused("FAILED_PRECONDITION", "every item has been removed from pool 'emptied'"):
        client.compare_embeddings("class", ["emptied"])
