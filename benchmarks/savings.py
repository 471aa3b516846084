"""How many labels Pickwise saves beside the peers, when one classifier scores every selector.

    python -m benchmarks.savings FILE ... [--seeds N] [--peer NAME ...] [--classifier service]

Each FILE holds labelled vectors. A cell is the balanced accuracy of the classifier on a selector's
picks, averaged over ten displays and the seeds. ± is the standard error over the seeds, by which
differences are paired. A ratio is how many times more labels another selector needs to match the
row's best accuracy within five displays, as a geometric mean over the files. A peer that has not
matched it after twenty displays counts as if it had.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
from benchmarks.curves import LOGISTIC, SERVICE, curve, peer_curve
from benchmarks.harness import row
from benchmarks.peers import PEERS
from benchmarks.pools import Pool

from pickwise.evaluation import Estimate
from pickwise.pool.epochs import EXACT_ITEMS

DISPLAYS, MATCHED_AT, RANDOM = 10, 5, "Random"
type Curves = np.ndarray  # by file, seed and display
type Scores = np.ndarray  # by file and seed


def displays_to_reach(accuracy: float, curve: np.ndarray) -> float:
    rising = np.maximum.accumulate(curve) + 1e-9 * np.arange(len(curve))
    return float(np.interp(accuracy, rising, np.arange(len(curve)) + 1))


def ratio(ours: Curves, theirs: Curves) -> float:
    logs = []
    for own, other in zip(ours.mean(axis=1), theirs.mean(axis=1), strict=True):
        accuracy = own[:MATCHED_AT].max()
        logs.append(np.log(displays_to_reach(accuracy, other) / displays_to_reach(accuracy, own)))
    return float(np.exp(np.mean(logs)))


def scores(curves: Curves) -> Scores:
    return curves[:, :, :DISPLAYS].mean(axis=2)


def with_error(by_seed: np.ndarray, sign: str = "") -> str:
    estimate = Estimate(by_seed)
    return f"{estimate.mean:{sign}.1f} ±{estimate.error:.1f}"


def print_scores(name: str, curves: Curves, peers: dict[str, Curves]) -> None:
    own, ratios = scores(curves), {peer: ratio(curves, theirs) for peer, theirs in peers.items()}
    closest = min(ratios, key=ratios.get)
    cells = *(f"{score:.1f}" for score in own.mean(axis=1)), with_error(own.mean(axis=0))
    row(name, *cells, f"{ratios[RANDOM]:.2f}", f"{ratios[closest]:.2f} ({closest})")


def print_leads(name: str, curves: Curves, peers: dict[str, Curves]) -> None:
    """Over the peer with the best mean, and over the best for each file, chosen in hindsight."""
    theirs = np.array([scores(peer) for peer in peers.values()])
    best, each_best = theirs.mean(axis=(1, 2)).argmax(), theirs.mean(axis=2).argmax(axis=0)
    rivals = {
        f"the best peer, {list(peers)[best]}": theirs[best],
        "each set's best peer": theirs[each_best, np.arange(len(curves))],
    }
    for title, rival in rivals.items():
        leads = scores(curves) - rival
        cells = (with_error(lead, "+") for lead in (*leads, leads.mean(axis=0)))
        row(f"{name} less {title}", *cells, "", "")


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seeds", default=10, type=click.IntRange(2))
@click.option("--strategy", "strategies", multiple=True, default=["auto"], help="Pickwise's.")
@click.option("--peer", "names", multiple=True, default=list(PEERS), type=click.Choice(PEERS))
@click.option("--peers-only", is_flag=True, help="Run none of Pickwise's strategies.")
@click.option(
    "--classifier",
    default=LOGISTIC,
    type=click.Choice([LOGISTIC, SERVICE]),
    help="What scores all the picks: a logistic regression, or Pickwise's own classifier.",
)
@click.option("--exact-items", default=EXACT_ITEMS, help="0 forces the path of large pools.")
@click.option(
    "--cache",
    default=".savings_cache",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keeps the peers' runs under the logistic regression.",
)
def main(
    files: tuple[Path, ...],
    seeds: int,
    strategies: tuple[str, ...],
    names: tuple[str, ...],
    peers_only: bool,
    classifier: str,
    exact_items: int,
    cache: Path,
) -> None:
    pools = list(map(Pool.read, files))

    def measure(run: Callable[..., np.ndarray], selector: str) -> Curves:
        return np.array([[run(pool, selector, seed) for seed in range(seeds)] for pool in pools])

    run_peer = partial(peer_curve, displays=2 * DISPLAYS, classifier=classifier, cache=cache)
    run_ours = partial(curve, displays=DISPLAYS, classifier=classifier, exact_items=exact_items)
    ours = {f"`{name}`": measure(run_ours, name) for name in strategies if not peers_only}
    peers = {name: measure(run_peer, name) for name in dict.fromkeys([RANDOM, *names])}
    columns = "Mean", "Ratio to random", "Ratio to the closest peer"
    row("Selector", *(file.stem for file in files), *columns, header=True)
    for name, curves in (peers | ours).items():
        print_scores(name, curves, peers)
    for name, curves in ours.items():
        print_leads(name, curves, peers)


if __name__ == "__main__":
    main()
