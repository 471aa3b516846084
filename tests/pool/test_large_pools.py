"""The approximate path: bytes in place of floats, cells, shards and the IVF index."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from pickwise.arrays import largest
from pickwise.pool.cache import CACHE
from support.pools import accuracy, begin, blobs, label_rounds
from support.service import running


@given(st.integers(0, 99), st.integers(0, 3000), st.integers(0, 80), st.integers(1, 5000))
def test_largest_agrees_with_a_sort(seed, length, count, distinct):
    values = np.random.default_rng(seed).integers(distinct, size=length).astype("f4")
    best = largest(values, count)
    assert len(set(best)) == len(best)
    assert values[best].tolist() == sorted(values, reverse=True)[:count]


def test_search_over_several_shards_finds_the_true_neighbours(tmp_path, small_shards):
    data = blobs([300] * 5, dim=16, spread=0.6)
    scaled = (data.vectors - data.vectors.mean(axis=0)) / data.vectors.std(axis=0)
    truth = np.argsort(cdist(scaled[::50], scaled), axis=1)[:, :10]
    with running(tmp_path, exact_items=0) as service:
        begin(service.client, data, geometry="features")
        found = service.client.search("c", ids=data.ids[::50])
    shared = [
        len(near.keys() & {f"i{n}" for n in rows}) for near, rows in zip(found, truth, strict=True)
    ]
    assert np.mean(shared) > 9.5


def test_every_item_of_every_shard_can_be_picked(tmp_path, small_shards):
    data = blobs((3000, 3000), spread=0.2)
    data.vectors[[7, 3100, 5999]] = (data.vectors[0] + data.vectors[3000]) / 2 + np.eye(3, 8) / 50
    with running(tmp_path, exact_items=0) as service:
        begin(service.client, data, strategy="uncertainty")
        service.client.submit_labels("c", data.labels_of(["i0", "i3000"]))
        assert sorted(service.client.select_display("c", size=3).ids) == ["i3100", "i5999", "i7"]


def test_a_memory_limit_evicts_idle_pools_which_still_answer(tmp_path, monkeypatch, small_shards):
    monkeypatch.setattr(CACHE, "limit", 1_500_000)
    data = blobs((500, 500), dim=64)
    with running(tmp_path, exact_items=0) as service:
        for name in "abcd":
            begin(service.client, data, name)
            label_rounds(service.client, data, rounds=2, name=name)
            assert CACHE.nbytes <= CACHE.limit
        label_rounds(service.client, data, rounds=1, name="a")
        assert accuracy(service.client, data, "a") == 1


def test_campaigns_on_one_pool_share_its_memory(tmp_path):
    with running(tmp_path, exact_items=0) as service:
        before = CACHE.nbytes
        begin(service.client, blobs((2000, 2000), dim=64))
        service.client.select_display("c", size=5)
        one = CACHE.nbytes - before
        for name in "xyz":
            service.client.create_campaign(name, pool="c")
            service.client.select_display(name, size=5)
        assert CACHE.nbytes - before < 1.1 * one
