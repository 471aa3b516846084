import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pickwise.pool.rowset import RowSet

rows = st.lists(st.integers(0, 59))


@given(st.lists(st.booleans(), min_size=50, max_size=50), rows, rows, st.integers(0, 50))
def test_it_narrows_as_a_set_does(mask, first, second, start):
    narrowed = RowSet.of(np.array(mask)).without(first).where(np.arange(50) % 7 > 0).without(second)
    expected = {row for row in range(50) if mask[row] and row % 7} - {*first, *second}
    assert (len(narrowed), narrowed.rows().tolist()) == (len(expected), sorted(expected))
    assert narrowed.has(np.arange(60)).tolist() == [row in expected for row in range(60)]
    sent = pickle.loads(pickle.dumps(narrowed.part(slice(start, 50))))
    assert sent.flags().tolist() == [row in expected for row in range(start, 50)]


@pytest.mark.parametrize("members", [10, 4000])
def test_a_sample_has_different_members_and_favours_none(members):
    rng = np.random.default_rng(0)
    some = RowSet.of(np.arange(8000) < 2 * members).without(np.arange(0, 8000, 2))
    samples = np.array([some.sample(4, rng) for _ in range(1000)])
    assert all(len(set(sample)) == 4 for sample in samples)
    assert (samples % 2 == 1).all()
    assert np.bincount(samples.ravel() * 5 // (2 * members)) == pytest.approx([800] * 5, abs=90)
    assert len(some.sample(5000, rng)) == members
