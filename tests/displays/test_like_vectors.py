"""Searches and displays near vectors that are not in the pool."""

import numpy as np
import pytest

from support.operations import refused
from support.pools import Data, begin, blobs


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def two_cones(classes=8, each=40, dim=64):
    """Images near one axis, some of them much less so, and a text for each class near another."""
    rng = np.random.default_rng(0)
    images, texts, *topics = np.eye(dim)[: classes + 2]
    labels = np.repeat(np.arange(classes), each)
    spread = rng.uniform(0.02, 0.12, (len(labels), 1)) * rng.standard_normal((len(labels), dim))
    spread[:, 1] = 0
    vectors = unit(images + 0.25 * np.array(topics)[labels] + spread)
    return Data.of(vectors, labels), unit(texts + 0.1 * images + 0.15 * np.array(topics))


def test_vectors_and_ids_together_find_the_items_of_both(either):
    data = blobs((30, 30, 30), spread=0.05)
    begin(either, data)
    found = either.select_display("c", 60, like_ids=["i0"], like_vectors=data.vectors[60:].mean(0))
    assert {data.truth[item] for item in found.ids} == {"0", "2"}


def test_a_text_among_images_finds_its_class_as_plain_cosine_does(either):
    data, texts = two_cones()
    begin(either, data)
    truth = np.array(list(data.truth.values()))

    def precision(scores):
        best = np.argsort(-scores, axis=1)[:, :10]
        return np.mean(truth[best] == np.arange(8).astype(str)[:, None])

    mean = data.vectors.mean(axis=0)
    cosine = precision(texts @ data.vectors.T)
    assert precision((texts - mean) @ unit(data.vectors - mean).T) < cosine - 0.2
    searched = either.search("c", vectors=texts)
    assert (
        np.mean([[data.truth[i] == str(k) for i in near] for k, near in enumerate(searched)])
        >= cosine - 0.02
    )
    assert set(either.select_display("c", 10, like_vectors=texts[3]).ids) == set(searched[3])


def test_a_pools_own_items_outside_its_cone_are_still_at_no_distance(client):
    images, texts = two_cones()
    data = Data.of(np.vstack([images.vectors, texts]), [0] * (len(images.ids) + len(texts)))
    begin(client, data)
    for item, nearest in zip(data.ids[-8:], client.search("c", vectors=texts), strict=True):
        assert nearest[item] == pytest.approx(0, abs=2e-3)


def test_bad_examples_are_refused(client):
    begin(client, blobs((5, 5)))
    for options, words in (
        ({"like_vectors": [1, 2]}, "dimension 8, not 2"),
        ({"like_vectors": [np.inf] * 8}, "NaN, infinity"),
        ({"like_vectors": np.ones((1000, 8)), "like_ids": ["i0"]}, "limit of 1,000 examples"),
        ({"like_vectors": np.ones(8), "wanted_class": "0"}, "wanted_class or like_vectors"),
    ):
        with refused("INVALID_ARGUMENT", words):
            client.select_display("c", 2, **options)
