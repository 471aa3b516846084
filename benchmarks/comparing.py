"""Whether a comparison of embeddings ranks rightly, and how often it sees a gap that is not there.

    python -m benchmarks.comparing FILE... [--seeds N] [--labels N]

Each .npz file has X, y and geometry. Every pool holds the file's first principal components, plus
noise of its own. Two have the same amount, and so are equally good. A third has twice as much.
"""

from pathlib import Path
from typing import Any

import click
import numpy as np
from benchmarks.harness import row

import pickwise

ITEMS, COMPONENTS = 2000, 48
NOISE = {"own": 0.5, "equal": 0.5, "noisier": 1.0}  # over the columns' mean deviation


def task_and_labels(y: np.ndarray) -> tuple[str, list[Any]]:
    if y.ndim > 1:
        return "tags", [np.flatnonzero(tags).astype(str).tolist() for tags in y]
    return ("number", y.tolist()) if y.dtype.kind == "f" else ("class", y.astype(str).tolist())


def trial(file: Path, seed: int, count: int) -> list[float]:
    data, rng = np.load(file), np.random.default_rng(seed)
    rows = rng.permutation(len(data["y"]))[:ITEMS]
    vectors, ids = data["X"][rows].astype("f4"), list(map(str, rows))
    vectors -= vectors.mean(axis=0)
    if data["geometry"] == "features":
        vectors /= vectors.std(axis=0) + 1e-9
    vectors = vectors @ np.linalg.svd(vectors, full_matrices=False)[2][:COMPONENTS].T
    task, labels = task_and_labels(data["y"][rows])
    truth = dict(zip(ids, labels, strict=True))
    with pickwise.local() as client:
        for name, amount in NOISE.items():
            noise = amount * vectors.std(axis=0).mean() * rng.standard_normal(vectors.shape)
            client.create_pool(name, vectors.shape[1], str(data["geometry"]))
            client.add_items(name, ids, vectors + noise)
        client.create_campaign("random", "own", task=task)
        client.submit_labels("random", {item: truth[item] for item in ids[:count]})
        equal = client.compare_embeddings("random", ["equal"]).scores
        _, last = client.compare_embeddings("random", ["noisier"]).scores
        client.create_campaign("picked", "own", task=task, seed=seed)
        for _ in range(5):
            shown = client.select_display("picked", count // 5).ids
            client.submit_labels("picked", {item: truth[item] for item in shown})
        picked = {s.pool: s.score for s in client.compare_embeddings("picked", ["equal"]).scores}
    is_last = last.pool == "noisier"
    return [is_last, is_last and last.worse, equal[1].worse, picked["equal"] - picked["own"]]


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seeds", default=10)
@click.option("--labels", default=300)
def main(files: tuple[Path, ...], seeds: int, labels: int) -> None:
    headings = "Noisier pool last", "And called worse", "Equal pools told apart"
    row("Data", *headings, "Lean of picked items", header=True)
    for file in files:
        *counts, lean = np.sum([trial(file, seed, labels) for seed in range(seeds)], axis=0)
        row(file.stem, *(f"{count:.0f} of {seeds}" for count in counts), f"{lean / seeds:+.3f}")


if __name__ == "__main__":
    main()
