import numpy as np

from support.pools import blobs
from support.scenes import Scene


def share_right(scene, labels):
    return np.mean([scene.data.truth[item] == label for item, label in labels.items()])


def test_confident_pseudo_labels_are_about_as_reliable_as_they_claim(either):
    scene = Scene(either, blobs([300] * 4, spread=1.2), geometry="embedding")
    name = scene.campaign(labels=scene.known(20))
    confident, every = either.pseudo_labels(name, 0.9), either.pseudo_labels(name, 0)
    assert len(every) == 1200 - 80
    assert len(confident) > 200
    assert share_right(scene, confident) > 0.87 > 0.8 > share_right(scene, every)


def test_pseudo_labels_never_join_the_oracle_s(client):
    scene = Scene(client, blobs())
    labels = scene.known(5)
    name = scene.campaign(labels=labels)
    pseudo = client.pseudo_labels(name)
    assert pseudo and not pseudo.keys() & labels.keys()
    assert client.labels(name) == labels
    assert set(scene.select(name, 285).ids) >= pseudo.keys()
