"""How far the items that arrived last differ from those before them."""

import numpy as np
from scipy.special import bdtrc

from pickwise.arrays import Array, Floats, Ints, squared_distances
from pickwise.pool.pool import Pool

_LEAST = 200  # items on each side
_MOST_EARLIER, _MOST_LATEST = 2500, 400
_NEIGHBOURS, _UNLIKELY = 10, 0.03
# Arrivals with no such pause between them are one delivery, whose order says nothing: a folder of
# images comes class by class.
_PAUSE_SECONDS, _LONGEST_DELIVERY_SECONDS = 300, 3 * 3600
_SAME = 1e-4  # the squared distance between copies, after rounding


def measure_drift(pool: Pool, since: float) -> dict[str, float]:
    """Items from before `since` are no arrivals. With too few to compare there are no figures."""
    view = pool.view()
    if view is None:
        return {}
    with pool.journal.lock:
        rows = np.flatnonzero(view.alive)
        times = pool.state.arrival_times(rows).astype(float)
    order = np.argsort(times, kind="stable")
    rows, times = rows[order], times[order]
    start = _first_of_latest(times, since)
    if start < _LEAST and view.removals:  # a rolling window has lost what came earlier
        start = len(rows) // 2
    if min(start, len(rows) - start) < _LEAST:
        return {}
    random = np.random.default_rng(0)  # so that replicas agree
    earlier, latest = (
        view.read(np.sort(random.permutation(side)[:most])).compact.vectors()
        for side, most in ((rows[:start], _MOST_EARLIER), (rows[start:], min(_MOST_LATEST, start)))
    )
    return {
        "drift_ratio": displaced_share(earlier, latest),
        "last_arrival_timestamp_seconds": float(times[-1]),
    }


def _first_of_latest(times: Array, since: float) -> int:
    """Where the latest deliveries begin among ascending times, once they hold enough items."""
    if len(times) < 2 * _LEAST:
        return len(times)
    last = len(times) - _LEAST
    pauses: Ints = np.flatnonzero(np.diff(times[: last + 1]) > _PAUSE_SECONDS) + 1
    longest, first = times.searchsorted([times[last] - _LONGEST_DELIVERY_SECONDS, since], "right")
    return int(max(pauses.max(initial=0), longest, first))


def displaced_share(earlier: Floats, latest: Floats) -> float:
    """Of the latest vectors, those with more of their own among their neighbours than is likely.

    It is 0 if both come from one source, and 1 if all the latest lie where no earlier one does.
    """
    vectors = np.concatenate([earlier, latest])
    # Equal distances must not favour the side that comes first.
    shuffle = np.random.default_rng(0).permutation(len(vectors))
    distances = squared_distances(latest, vectors[shuffle])
    distances[distances < _SAME] = np.inf  # copies tend to arrive together, and prove nothing
    nearest = shuffle[np.argpartition(distances, _NEIGHBOURS)[:, :_NEIGHBOURS]]
    own, share = np.sum(nearest >= len(earlier), axis=1), len(latest) / len(vectors)
    chances = bdtrc(np.arange(_NEIGHBOURS), _NEIGHBOURS, share)  # of more than each count
    usual = int(np.argmax(chances <= _UNLIKELY))
    return max(float((np.mean(own > usual) - chances[usual]) / (1 - chances[usual])), 0.0)
