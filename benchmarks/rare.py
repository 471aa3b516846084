"""A million items with 0.1% positives and one of them known, beside peers that subsample.

    python -m benchmarks.rare FILE [--items N] [--seeds N]

FILE is an .npz with X, y, X_test and y_test of embeddings. Under seed k, class k is the rare one.
The pool is grown from X as noisy blends of two items of one class; the test set is X_test.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
from benchmarks.harness import SIZE, row, serving
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from pickwise.arrays import blocks, squared_distances
from pickwise.evaluation import Estimate
from pickwise_client import Client

ROUNDS, SUBSAMPLE, SHARE = 10, 2500, 0.001


class Haystack:
    def __init__(self, file: Path, items: int, seed: int) -> None:
        data, self.rng = np.load(file), np.random.default_rng(seed)
        x, y = data["X"].astype("f4"), data["y"]
        classes = np.unique(y)
        rare = classes[seed % len(classes)]
        of_item = self.rng.choice(classes[classes != rare], items)
        of_item[self.rng.choice(items, int(SHARE * items), replace=False)] = rare
        self.truth, self.raw = of_item == rare, np.empty((items, x.shape[1]), "f4")
        for label in classes:
            rows = np.flatnonzero(of_item == label)
            for part in blocks(len(rows), 20_000):
                a, b = (self.rng.choice(x[y == label], len(rows[part])) for _ in range(2))
                noise = 0.3 * x.std(axis=0) * self.rng.standard_normal(a.shape, "f4")
                self.raw[rows[part]] = a + self.rng.random((len(a), 1), "f4") / 2 * (b - a) + noise
        self.mean = self.raw[:50_000].mean(axis=0)
        self.test, self.test_truth = self.scale(data["X_test"]), data["y_test"] == rare
        self.known = np.array([self.truth.argmax(), *np.flatnonzero(~self.truth)[: SIZE - 1]])

    def scale(self, raw: np.ndarray) -> np.ndarray:
        return (raw - self.mean) / np.linalg.norm(raw - self.mean, axis=1, keepdims=True)

    def model(self, rows: np.ndarray) -> LogisticRegression:
        model = LogisticRegression(C=100, class_weight="balanced", max_iter=200)
        return model.fit(self.scale(self.raw[rows]), self.truth[rows])

    def label(self, select: Callable[[np.ndarray], np.ndarray]) -> tuple[int, float]:
        """The positives found, and the balanced accuracy of one fixed classifier."""
        rows = self.known
        for _ in range(ROUNDS):
            rows = np.concatenate([rows, select(rows)])
        accuracy = balanced_accuracy_score(self.test_truth, self.model(rows).predict(self.test))
        return int(self.truth[rows].sum()) - 1, 100 * accuracy

    def candidates(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A fresh subsample, its vectors and the classifier's doubt about each."""
        sample = np.setdiff1d(self.rng.choice(len(self.raw), SUBSAMPLE, replace=False), rows)
        x = self.scale(self.raw[sample])
        return sample, x, 2 * self.model(rows).predict_proba(x).min(axis=1).astype("f4")


def margin(pool: Haystack, rows: np.ndarray) -> np.ndarray:
    sample, _, doubt = pool.candidates(rows)
    return sample[np.argsort(-doubt)[:SIZE]]


def herding(pool: Haystack, rows: np.ndarray) -> np.ndarray:
    """Uncertainty Herding (Bae, Oliveira and Sutherland), less its temperature scaling."""
    (sample, x, doubt), known = pool.candidates(rows), pool.scale(pool.raw[rows])
    width = max(squared_distances(known, known)[np.triu_indices(len(known), 1)].min(), 0.02)
    covered = np.exp(-squared_distances(known, x) / width).max(axis=0)
    kernel, picks = np.exp(-squared_distances(x, x) / width), list[int]()
    for _ in range(SIZE):
        gain = np.maximum(kernel, covered) @ doubt
        gain[picks] = -1
        picks.append(int(gain.argmax()))
        covered = np.maximum(covered, kernel[picks[-1]])
    return sample[picks]


def pickwise(client: Client, pool: Haystack, rows: np.ndarray) -> np.ndarray:
    client.submit_labels("c", {str(item): str(pool.truth[item]) for item in rows[-SIZE:]})
    return np.array(client.select_display("c", SIZE).ids, int)


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--items", default=1_000_000)
@click.option("--seeds", default=5)
def main(file: Path, items: int, seeds: int) -> None:
    results: dict[str, list[tuple[int, float]]] = {}
    for seed in range(seeds):
        pool = Haystack(file, items, seed)
        with serving() as (_, client):
            client.create_pool("c", dim=pool.raw.shape[1])
            client.add_items("c", map(str, range(items)), pool.raw)
            client.create_campaign("c", pool="c", seed=seed)
            selectors = {
                "Pickwise `auto`": partial(pickwise, client),
                f"Margin on {SUBSAMPLE:,}": margin,
                f"Uncertainty Herding on {SUBSAMPLE:,}": herding,
            }
            for name, select in selectors.items():
                results.setdefault(name, []).append(pool.label(partial(select, pool)))
    row("Selector", "Positives found", "Balanced accuracy", header=True)
    for name, found in results.items():
        estimate = Estimate(np.array(found))
        row(
            name, *(f"{m:.1f} ±{e:.1f}" for m, e in zip(estimate.mean, estimate.error, strict=True))
        )


if __name__ == "__main__":
    main()
