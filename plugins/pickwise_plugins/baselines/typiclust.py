"""TypiClust: Hacohen, Dekel and Weinshall, "Active Learning on a Budget" (2022).

k-means makes a cluster for each label and each slot. A slot goes to the largest of the clusters
with the fewest labels, and takes its most typical item:

    typicality(x) = 1 / (the mean distance from x to its K nearest neighbours in the cluster)
"""

import numpy as np
from threadpoolctl import threadpool_limits

from pickwise.terms import EVERY_TASK, Context, Floats, Ints, groups, row_blocks, squared_distances
from pickwise_plugins.baselines.batch import Baseline, Batch

NEIGHBOURS = 20
MOST_CLUSTERS = 500
FEWEST_MEMBERS = 5  # a smaller cluster says little about density, so it comes last


def typicality(vectors: Floats) -> Floats:
    count = min(NEIGHBOURS + 1, len(vectors))  # each is its own nearest
    sums = np.empty(len(vectors))
    for part in row_blocks(len(vectors), len(vectors)):
        nearest = np.partition(squared_distances(vectors[part], vectors), count - 1)[:, :count]
        sums[part] = np.sqrt(nearest).sum(axis=1)
    return max(count - 1, 1) / (sums + 1e-9)


def clusters(vectors: Floats, count: int, rng: np.random.Generator) -> Ints:
    from sklearn.cluster import KMeans  # slow to import, and seldom needed

    distinct = len({hash(vector.tobytes()) for vector in vectors})
    kmeans = KMeans(min(count, distinct), random_state=rng.integers(2**32))
    with threadpool_limits(1, "openmp"):  # on several threads, its sums differ from run to run
        return np.asarray(kmeans.fit_predict(vectors))


class TypiClust(Baseline):
    """The most typical item of each of the largest clusters that have no label."""

    name = "typiclust"
    tasks = EVERY_TASK

    def pick(self, batch: Batch, context: Context) -> None:
        count = len(batch.items)
        vectors = batch.vectors(batch.items, batch.labelled, *batch.pending)
        wanted = min(len(vectors) - count + batch.count, MOST_CLUSTERS)
        cluster, typical = clusters(vectors, wanted, batch.slots.rng), np.empty(len(vectors))
        for _, members in groups(cluster):
            typical[members] = typicality(vectors[members])
        sizes = np.bincount(cluster)
        labels = np.bincount(cluster[count:], minlength=len(sizes))
        while (is_open := batch.open).any():
            has_open = np.bincount(cluster[:count], is_open, len(sizes)) > 0
            chosen = np.lexsort((-sizes, labels, sizes < FEWEST_MEMBERS, ~has_open))[0]
            pick = batch.best(typical[:count] * (cluster[:count] == chosen))
            assert pick is not None
            batch.take(pick)
            labels[chosen] += 1
