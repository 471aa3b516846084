"""The membership solver: equation 1 of Deschamps and Sahbi, in closed form.

    minimise  sum_i mu_i c_i + alpha sum_k m_k log m_k + gamma sum_i mu_i log mu_i  on the simplex

mu is the membership, c the cost, m_k the mass of cluster k, alpha the weight of diversity and gamma
the temperature. With Z_k the sum of exp(-c_i / gamma) over cluster k, the minimiser is

    m_k proportional to Z_k ^ (gamma / (alpha + gamma)),    mu_i = m_k exp(-c_i / gamma) / Z_k

So log mu_i = -c_i / gamma + offset_k. Shards merge by adding their Z_k.
"""

import numpy as np

from pickwise.arrays import Floats, Ints

_EXP_RANGE = 600  # what a float64 holds


def log_cluster_sums(cost: Floats, cluster: Ints, clusters: int, gamma: float) -> Floats:
    """log Z_k, which is minus infinity for an empty cluster."""
    exponents = np.multiply(cost, -1 / gamma, dtype="f8")
    shift = np.full(clusters, exponents.max(initial=-np.inf))
    if shift[0] - exponents.min(initial=np.inf) < _EXP_RANGE:
        exponents -= shift[0]
    else:
        shift[:] = -np.inf
        np.maximum.at(shift, cluster, exponents)
        exponents -= shift[cluster]
    sums = np.bincount(cluster, np.exp(exponents, out=exponents), clusters)
    shift += np.log(sums, out=np.full(clusters, -np.inf), where=sums > 0)
    return shift


def cluster_offsets(log_z: Floats, alpha: float, gamma: float) -> Floats:
    filled, offsets = np.isfinite(log_z), np.zeros(len(log_z))
    offsets[filled] = -log_z[filled] * alpha / (alpha + gamma) - _log_total(log_z, alpha, gamma)
    return offsets


def highest_log_membership(log_z: Floats, least_cost: float, alpha: float, gamma: float) -> float:
    """Of an item at that cost, which does best in the cluster with the smallest Z_k.

    A sample may have missed the item, but its cluster's Z_k is at least what it adds itself.
    """
    own = -least_cost / gamma
    smallest = max(float(log_z.min()), own)
    return own - smallest * alpha / (alpha + gamma) - _log_total(log_z, alpha, gamma)


def _log_total(log_z: Floats, alpha: float, gamma: float) -> float:
    """What the masses are divided by."""
    return float(np.logaddexp.reduce(log_z * gamma / (alpha + gamma)))


def log_membership(cost: Floats, cluster: Ints, offsets: Floats, gamma: float) -> Floats:
    membership: Floats = offsets.take(cluster)
    membership -= np.multiply(cost, 1 / gamma, dtype="f8")
    return membership


def cost_moments(cost: Floats, cluster: Ints, clusters: int) -> Floats:
    """Each cluster's count, sum of costs and sum of squared costs."""
    cost = cost.astype("f8")
    return np.array(
        [np.bincount(cluster, power, clusters) for power in (None, cost, cost**2)], "f8"
    )


def numerator_norm(moments: Floats, alpha: float) -> float:
    """The paper's gamma: the norm of c_i + alpha (log m_k + 1) in equation 3, at uniform mu."""
    counts, sums, squares = moments[:, moments[0] > 0]
    diversity = alpha * (np.log(counts / counts.sum()) + 1)
    squared = (squares + 2 * diversity * sums + counts * diversity**2).sum()
    return float(np.sqrt(max(squared, 1e-12)))
