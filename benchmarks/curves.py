"""The experiment of `benchmarks.savings`: one selector's accuracy as it labels one pool."""

import inspect
from pathlib import Path

import numpy as np
from benchmarks import peers
from benchmarks.pools import Pool
from joblib import Memory

from pickwise.evaluation import simulate

LOGISTIC, SERVICE = "logistic", "service"


def curve(pool: Pool, selector: object, seed: int, displays: int, **options: object) -> np.ndarray:
    """Balanced accuracy after each display. A seed gives all selectors the same 90% of the pool."""
    found = simulate(
        pool.raw,
        pool.truth,
        {"it": selector},
        geometry=pool.geometry,
        test=(pool.test_raw, pool.test_truth),
        pool_share=0.9,
        seeds=[seed],
        displays=displays,
        **options,
    )
    return 100 * found.curve("it").mean


def peer_curve(
    pool: Pool, name: str, seed: int, displays: int, classifier: str, cache: Path
) -> np.ndarray:
    """Kept in `cache`, unless Pickwise's classifier scores it: that changes with Pickwise.

    Delete the cache after a change to the geometry, the splits or the logistic regression.
    """
    kept = Memory(cache if classifier == LOGISTIC else None, verbose=0).cache(_peer_curve)
    code = inspect.getsource(peers), inspect.getsource(curve)
    return kept(pool, name, seed, displays, classifier, code)


def _peer_curve(
    pool: Pool, name: str, seed: int, displays: int, classifier: str, code: object
) -> np.ndarray:
    """`code` is only a part of the cache's key, so that a peer that was changed runs again."""
    return curve(pool, peers.PEERS[name], seed, displays, classifier=classifier)
