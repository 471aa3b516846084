from collections import Counter

import numpy as np
import pytest

from pickwise_client import REJECT, SKIP
from support.pools import blobs
from support.scenes import Scene, square


def erring(truth, accuracy, seed):
    rng, classes = np.random.default_rng(seed), set(truth.values())
    return {
        item: label if rng.random() < accuracy else str(rng.choice(sorted(classes - {label})))
        for item, label in truth.items()
    }


def share_right(labels, truth):
    return np.mean([labels[item] == label for item, label in truth.items()])


def test_each_item_goes_to_as_many_annotators_as_asked_and_never_twice_to_one(client):
    scene = Scene(client, square(30))
    name, seen = scene.campaign(labels_per_item=2), []
    for annotator in "abc" * 4:
        ids = scene.select(name, 7, annotator=annotator).ids
        client.submit_labels(name, scene.data.labels_of(ids), annotator=annotator)
        seen += [(annotator, item) for item in ids]
    assert len(set(seen)) == len(seen)
    assert Counter(item for _, item in seen) == dict.fromkeys(scene.data.ids, 2)


def test_begun_items_come_first_and_a_skip_passes_one_on(client):
    scene = Scene(client, square(100))
    name = scene.campaign(labels_per_item=2)
    first = scene.select(name, 5, annotator="a").ids
    assert set(scene.select(name, 5, annotator="b").ids) == set(first)
    client.submit_labels(name, {first[0]: SKIP}, annotator="b")
    assert set(scene.select(name, 5, annotator="c").ids) & set(first) == {first[0]}


def test_consensus_beats_a_majority_by_learning_whom_to_trust(client):
    scene = Scene(client, blobs([100] * 5))
    name, truth = scene.campaign(labels_per_item=4), scene.data.truth
    accuracies = {"careless": 0.25, "hasty": 0.55, "tired": 0.6, "careful": 0.95}
    votes = [erring(truth, accuracy, seed) for seed, accuracy in enumerate(accuracies.values())]
    for annotator, theirs in zip(accuracies, votes, strict=True):
        client.submit_labels(name, theirs, annotator=annotator)
    majority = {item: Counter(v[item] for v in votes).most_common(1)[0][0] for item in truth}
    assert share_right(client.labels(name), truth) > 0.9 > 0.82 > share_right(majority, truth)
    rated = {one.name: one.reliability for one in client.review_labels(name).annotators}
    assert rated == pytest.approx(accuracies, abs=0.07)


def test_annotators_who_only_guess_are_not_credited_with_half(client):
    scene = Scene(client, blobs([30] * 10))
    name = scene.campaign(labels_per_item=2)
    for seed in range(2):
        client.submit_labels(name, erring(scene.data.truth, 0.1, seed), annotator=f"{seed}")
    assert max(one.reliability for one in client.review_labels(name).annotators) < 0.3


def test_the_votes_and_their_agreement_are_listed(client):
    scene = Scene(client, square(10))
    name = scene.campaign(labels_per_item=3)
    for annotator, votes in {"a": ("x", REJECT), "b": ("y", REJECT), "c": ("y", "x")}.items():
        client.submit_labels(name, dict(zip(["i0", "i1"], votes, strict=True)), annotator=annotator)
    split, rejected = client.labelled_items(name)
    assert (split.label.class_name, len(split.votes), rejected.rejected) == ("y", 3, True)
    assert 0.5 < split.agreement < 1


def test_wrong_labels_are_offered_for_review_until_they_are_corrected(either):
    scene = Scene(either, blobs([100] * 3))
    truth = scene.known(40)
    noisy = erring(truth, 0.9, seed=0)
    name = scene.campaign(labels=noisy)
    suspects = either.review_labels(name).suspects
    wrong = {item: label for item, label in truth.items() if noisy[item] != label}
    assert {suspect.id: suspect.suggested for suspect in suspects}.items() <= wrong.items()
    assert len(suspects) >= 0.85 * len(wrong)
    assert either.review_labels(name, count=2).suspects == suspects[:2]
    either.submit_labels(name, wrong)
    assert either.review_labels(name).suspects == []
