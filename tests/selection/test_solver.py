import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax, xlogy

from pickwise.selection import solver

CLUSTERS = 4


def problem(seed, count=12):
    rng = np.random.default_rng(seed)
    return rng.standard_normal(count), rng.integers(CLUSTERS, size=count)


def membership(cost, cluster, alpha, gamma, shards=1):
    sums = [
        solver.log_cluster_sums(cost[part], cluster[part], CLUSTERS, gamma)
        for part in np.array_split(np.arange(len(cost)), shards)
    ]
    offsets = solver.cluster_offsets(np.logaddexp.reduce(sums), alpha, gamma)
    return np.exp(solver.log_membership(cost, cluster, offsets, gamma))


@settings(max_examples=25)
@given(st.integers(0, 1000), st.floats(0, 3), st.floats(0.5, 3))
def test_the_closed_form_is_the_minimum_that_a_general_optimiser_finds(seed, alpha, gamma):
    cost, cluster = problem(seed)

    def objective(mu):
        mass = np.bincount(cluster, mu)
        return mu @ cost + alpha * xlogy(mass, mass).sum() + gamma * xlogy(mu, mu).sum()

    found = minimize(lambda free: objective(softmax(free)), np.zeros(len(cost)), tol=1e-10)
    ours = membership(cost, cluster, alpha, gamma)
    assert ours == pytest.approx(softmax(found.x), abs=1e-4)
    assert objective(ours) <= found.fun + 1e-12


@pytest.mark.parametrize("seed", range(5))
def test_the_closed_form_is_where_the_papers_iteration_settles(seed):
    (cost, cluster), alpha, gamma = problem(seed), 0.6, 1.0
    mu = np.full(len(cost), 1 / len(cost))
    for _ in range(200):  # equations 2 and 3
        mu = softmax(-(cost + alpha * (np.log(np.bincount(cluster, mu)[cluster]) + 1)) / gamma)
    assert membership(cost, cluster, alpha, gamma) == pytest.approx(mu, abs=1e-10)


def test_shards_merge_to_the_whole_pools_membership():
    cost, cluster = problem(0, 50)
    whole = membership(cost, cluster, 0.7, 1.3)
    assert membership(cost, cluster, 0.7, 1.3, shards=20) == pytest.approx(whole, rel=1e-12)


def test_costs_far_beyond_the_range_of_exp_leave_every_cluster_its_mass():
    cost, cluster = np.array([-1e5, 1e5, 1e5, 0.0]), np.array([0, 1, 1, 2])
    mu = membership(cost, cluster, alpha=1e12, gamma=1.0)
    assert mu == pytest.approx([1 / 3, 1 / 6, 1 / 6, 1 / 3], rel=1e-5)


def test_the_papers_gamma_is_the_norm_of_the_numerator_at_uniform_membership():
    cost, cluster = problem(1, 40)
    numerator = cost + 0.8 * (np.log(np.bincount(cluster)[cluster] / 40) + 1)
    moments = solver.cost_moments(cost, cluster, CLUSTERS + 1)
    assert solver.numerator_norm(moments, 0.8) == pytest.approx(np.linalg.norm(numerator))
