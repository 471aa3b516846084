"""k-means and the neighbour graph, for sets small enough to hold in float32."""

import faiss
import numpy as np

from pickwise.arrays import Floats, Ints, blocks
from pickwise.threads import CORES, parallel


def kmeans(vectors: Floats, count: int, seed: int, iterations: int = 15) -> Floats:
    model = faiss.Kmeans(
        vectors.shape[1],
        min(count, len(vectors)),
        niter=iterations,
        seed=seed % 2**31,
        min_points_per_centroid=1,
    )
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(CORES if vectors.size * count > 1e9 else 1)
    try:
        model.train(np.ascontiguousarray(vectors))
    finally:
        faiss.omp_set_num_threads(before)
    centroids: Floats = model.centroids
    return centroids


def nearest_among(queries: Floats, vectors: Floats, count: int) -> tuple[Floats, Ints]:
    """Squared distances to, and positions of, up to `count` nearest vectors."""
    count = min(count, len(vectors))
    found = parallel(
        lambda block: faiss.knn(queries[block], vectors, count), list(blocks(len(queries), 1024))
    )
    return np.maximum(np.concatenate([d for d, _ in found]), 0), np.concatenate(
        [i for _, i in found]
    )
