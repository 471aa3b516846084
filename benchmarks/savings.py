"""How many labels Pickwise saves, beside the peers.

    python -m benchmarks.savings FILE ... [--seeds N] [--exact-items N] [--peer NAME ...]

Each FILE holds labelled vectors. A cell is the balanced accuracy of one fixed classifier, averaged
over ten displays and the seeds. The ratio is how many times more labels the closest peer needs to
match the accuracy after five displays, as a geometric mean over the files.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np
from benchmarks.harness import row, serving
from benchmarks.peers import PEERS, Pickwise, Selector
from benchmarks.pools import Pool
from threadpoolctl import threadpool_limits

from pickwise.evaluation import Estimate
from pickwise.pool.epochs import EXACT_ITEMS

DISPLAYS, MATCHED_AT, LEAST_SIZE, POOL_SHARE = 10, 5, 20, 0.9


def curves(make: Callable[[Pool, int], Selector], whole: Pool, seed: int, displays: int) -> list:
    """After each display: the fixed classifier's accuracy, and Pickwise's own."""
    kept = np.random.default_rng(seed).permutation(len(whole.raw))
    kept = kept[: int(POOL_SHARE * len(kept))]
    pool = replace(whole, raw=whole.raw[kept], truth=whole.truth[kept])
    selector, size = make(pool, seed), max(LEAST_SIZE, len(set(pool.test_truth)))
    labelled, scores = np.empty(0, int), []
    for _ in range(displays):
        rows = np.setdiff1d(selector.select(size), labelled)
        selector.teach(rows)
        labelled = np.concatenate([labelled, rows])
        own = (
            [pool.score(selector.predict(pool.test_raw))] if isinstance(selector, Pickwise) else []
        )
        scores.append([pool.judge(labelled), *own])
    return scores


def displays_to_reach(accuracy: float, curve: np.ndarray) -> float:
    rising = np.maximum.accumulate(curve) + 1e-9 * np.arange(len(curve))
    return float(np.interp(accuracy, rising, np.arange(len(curve)) + 1))


def ratio(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Each is by file, seed and display."""
    logs = []
    for own, other in zip(ours.mean(axis=1), theirs.mean(axis=1), strict=True):
        accuracy = own[:MATCHED_AT].max()
        logs.append(np.log(displays_to_reach(accuracy, other) / displays_to_reach(accuracy, own)))
    return float(np.exp(np.mean(logs)))


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seeds", default=10, type=click.IntRange(2))
@click.option("--exact-items", default=EXACT_ITEMS, help="0 forces the path of large pools.")
@click.option("--peer", "names", multiple=True, default=list(PEERS), type=click.Choice(PEERS))
def main(files: tuple[Path, ...], seeds: int, exact_items: int, names: tuple[str, ...]) -> None:
    pools = list(map(Pool.read, files))

    def measure(make: Callable[[Pool, int], Selector], displays: int) -> np.ndarray:
        runs = [[curves(make, pool, seed, displays) for seed in range(seeds)] for pool in pools]
        return np.moveaxis(np.array(runs), -1, 0)

    with serving("--exact-items", str(exact_items)) as (_, client), threadpool_limits(1):
        peers = {name: measure(PEERS[name], 2 * DISPLAYS)[0] for name in names}
        judged, own = measure(partial(Pickwise, client), DISPLAYS)
    row("Selector", *(file.stem for file in files), "Mean", "Ratio", header=True)
    for name, runs in (peers | {"`auto`": judged, "`auto`, by its own `Predict`": own}).items():
        scores = runs[:, :, :DISPLAYS].mean(axis=2)
        mean, closest = Estimate(scores.mean(axis=0)), min(ratio(runs, p) for p in peers.values())
        cells = (f"{score:.1f}" for score in scores.mean(axis=1))
        row(name, *cells, f"{mean.mean:.1f} ±{mean.error:.1f}", f"{closest:.2f}")


if __name__ == "__main__":
    main()
