"""Made-up pools of tags, numbers and regions, whose right answers follow from the vectors."""

import numpy as np

from support.pools import Data

TASKS = ("tags", "number", "regions")
NAMES = ("red", "round", "large")


def tags_of(vector):
    return sorted(name for name, value in zip(NAMES, vector, strict=False) if value > 0.5)


def number_of(vector):
    return float(3 * vector[0] + vector[1] ** 2)


def regions_of(vector):
    pairs = zip(NAMES, vector, strict=False)
    return dict(sorted((name, int(2 * value)) for name, value in pairs if value > 0.5))


ORACLES = {"tags": tags_of, "number": number_of, "regions": regions_of}


def targets(task, items=600, dim=6, seed=0, oracle=None):
    vectors = np.random.default_rng(seed).standard_normal((items, dim)).astype("f4")
    ids = [f"i{row}" for row in range(items)]
    labels = map(oracle or ORACLES[task], vectors)
    return Data(ids, vectors, dict(zip(ids, labels, strict=True)))
