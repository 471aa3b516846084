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
    shift = np.full(clusters, exponents.max())
    if shift[0] - exponents.min() < _EXP_RANGE:
        exponents -= shift[0]
    else:
        shift[:] = -np.inf
        np.maximum.at(shift, cluster, exponents)
        exponents -= shift[cluster]
    sums = np.bincount(cluster, np.exp(exponents, out=exponents), clusters)
    shift += np.log(sums, out=np.full(clusters, -np.inf), where=sums > 0)
    return shift


def cluster_offsets(log_sums: Floats, alpha: float, gamma: float) -> Floats:
    """`log_sums` has a row for each shard."""
    log_z = np.logaddexp.reduce(log_sums, axis=0)
    filled = np.isfinite(log_z)
    log_mass = log_z[filled] * gamma / (alpha + gamma)
    offsets = np.zeros(len(log_z))
    offsets[filled] = log_mass - np.logaddexp.reduce(log_mass) - log_z[filled]
    return offsets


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
