"""Whether the accuracy interval, pseudo-labels, the stop advice and the review can be trusted.

    python -m benchmarks.estimates FOLDER [--seeds N] [--labels N,N,...]

FOLDER holds .npz files with X, y, X_test, y_test and geometry. Each is split anew at random, so
that its test items are like the pool's. Campaigns use `auto` with an audit share of 0.2.
"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from benchmarks.harness import row, serving

from pickwise_client import Client

TEST_ITEMS, WRONG = 1000, 0.1


def follow(client: Client, file: Path, seed: int, stops: list[int]) -> Iterator[list[object]]:
    data, rng, name = np.load(file), np.random.default_rng(seed), f"{file.stem} {seed}"
    order = rng.permutation(len(data["y"]))
    vectors, truth = data["X"][order], data["y"][order].astype(str)
    ids = [str(number) for number in range(TEST_ITEMS, len(order))]
    client.create_pool(name, vectors.shape[1], str(data["geometry"]))
    client.add_items(name, ids, vectors[TEST_ITEMS:])
    client.create_campaign(name, name, seed=seed, audit_share=0.2)
    for stop in stops:
        while (count := client.get_campaign(name).labels) < stop:
            display = client.select_display(name, min(max(count // 3, 25), stop - count))
            client.submit_labels(name, {item: truth[int(item)] for item in display.ids})
        diagnosis, pseudo = client.diagnose(name), client.pseudo_labels(name, 0.9)
        predicted = client.predict(name, vectors=vectors[:TEST_ITEMS]).labels
        actual, found = np.mean(predicted == truth[:TEST_ITEMS]), diagnosis.accuracy
        right = sum(truth[int(item)] == label for item, label in pseudo.items())
        yield [
            stop,
            f"{actual:.1%}",
            found and f"{found.low:.1%} to {found.high:.1%}",
            found and found.low <= actual <= found.high,
            len(pseudo),
            f"{right / len(pseudo):.1%}" if pseudo else "",
            diagnosis.advice[0],
        ]
    yield review(client, name, rng)


def review(client: Client, name: str, rng: np.random.Generator) -> list[object]:
    """Spoils some labels, and asks for as many suspects."""
    labels = client.labels(name)
    spoilt = rng.choice(list(labels), int(WRONG * len(labels)), replace=False).tolist()
    classes = set(labels.values())
    client.submit_labels(name, {i: rng.choice(sorted(classes - {labels[i]})) for i in spoilt})
    found = {suspect.id for suspect in client.review_labels(name, len(spoilt)).suspects}
    return [
        *[""] * 6,
        f"The review finds {len(found & set(spoilt))} of {len(spoilt)} wrong labels.",
    ]


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seeds", default=1)
@click.option("--labels", default="50,200,800")
def main(folder: Path, seeds: int, labels: str) -> None:
    stops = [int(count) for count in labels.split(",")]
    columns = "Labels", "Accuracy", "Interval", "Covers", "Pseudo-labels", "Right", "Advice"
    row("Set", *columns, header=True)
    with serving() as (_, client):
        for file in sorted(folder.glob("*.npz")):
            for seed in range(seeds):
                for cells in follow(client, file, seed, stops):
                    row(file.stem, *cells)


if __name__ == "__main__":
    main()
