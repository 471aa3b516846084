"""What the names of the classes add to Predict, and what wrong names cost.

    python -m benchmarks.names FILE.npz... [--seeds N] [--model NAME]

Each file has `class_names`, and vectors of texts from that model. A cell is the balanced accuracy
on the file's test items, after so many labels for each class, picked by `auto`. If `y` is a table
of tags, it is the mean average precision.
"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from benchmarks.harness import row
from sentence_transformers import SentenceTransformer
from sklearn.metrics import average_precision_score, balanced_accuracy_score

import pickwise
from pickwise_client import Client

STOPS = (0, 1, 1.5, 2, 3, 6)  # labels for each class
_FEWEST_CLASSES = 20  # with fewer, the stops are those of so many


def label(truth: np.ndarray) -> str | list[str]:
    return list(map(str, np.flatnonzero(truth))) if truth.ndim else str(truth)


def score(client: Client, data: dict[str, np.ndarray]) -> float:
    truth = data["y_test"]
    said = client.predict("names", vectors=data["X_test"], by_frequency=truth.ndim > 1)
    if truth.ndim == 1:
        return balanced_accuracy_score(truth, np.array(said.labels, int))
    chances = np.zeros(truth.shape)
    chances[:, np.array(said.classes, int)] = said.probabilities
    return average_precision_score(truth, chances)


def accuracies(
    client: Client, data: dict[str, np.ndarray], names: np.ndarray | None, seed: int
) -> Iterator[float]:
    classes = max(len(data["class_names"]), _FEWEST_CLASSES)
    vectors = {} if names is None else {str(k): vector for k, vector in enumerate(names)}
    task = "tags" if data["y"].ndim > 1 else "class"
    client.create_campaign("names", "texts", seed=seed, task=task, class_vectors=vectors)
    labels = 0
    for stop in STOPS:
        while size := min(int(stop * classes) - labels, classes):
            ids = client.select_display("names", size).ids
            client.submit_labels("names", {item: label(data["y"][int(item)]) for item in ids})
            labels += size
        if not labels and names is None:
            yield np.nan
            continue
        yield 100 * score(client, data)
    client.delete_campaign("names")


def measure(file: Path, model: SentenceTransformer, seeds: int) -> None:
    data = dict(np.load(file))
    names = model.encode([name.replace("_", " ") for name in data["class_names"].tolist()])
    shuffled = [np.random.default_rng(seed).permutation(names) for seed in range(seeds)]
    cases = {"None": [None] * seeds, "Right": [names] * seeds, "Shuffled": shuffled}
    with pickwise.local() as client:
        client.create_pool("texts", data["X"].shape[1])
        client.add_items("texts", list(map(str, range(len(data["X"])))), data["X"])
        for case, by_seed in cases.items():
            runs = [[*accuracies(client, data, given, seed)] for seed, given in enumerate(by_seed)]
            means = np.mean(runs, axis=0).tolist()
            row(file.stem, case, *("" if np.isnan(mean) else f"{mean:.1f}" for mean in means))


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seeds", default=3)
@click.option("--model", default="sentence-transformers/all-MiniLM-L6-v2")
def main(files: tuple[Path, ...], seeds: int, model: str) -> None:
    embedder = SentenceTransformer(model)
    row("Set", "Names", *(f"{stop:g}" for stop in STOPS), header=True)
    for file in files:
        measure(file, embedder, seeds)


if __name__ == "__main__":
    main()
