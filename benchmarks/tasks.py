"""A round's time in each task, and that of the calls which fit the model of Predict.

python -m benchmarks.tasks [--items N] [--labels N ...]
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import click
from benchmarks.harness import Mixture, row, serving, timed

TAGS = 30


def tags_of(item: int) -> list[str]:
    """One follows the item's class, one a pair of classes, and one is noise."""
    return [f"tag {n}" for n in (item % 10, 10 + item % 5, 15 + item // 10 % (TAGS - 15))]


ORACLES = {
    "class": lambda item: f"class {item % 10}",
    "tags": tags_of,
    "number": lambda item: item % 10 + item / 7919 % 1,
    "regions": lambda item: Counter(tags_of(item) * (item % 3)),
}


@dataclass(frozen=True)
class Labelled(Mixture):
    task: str = "class"

    def labels(self, ids: Iterable[object]) -> dict[str, object]:
        return {item: ORACLES[self.task](int(item)) for item in map(str, ids)}


@click.command()
@click.option("--items", default=1_000_000)
@click.option("--labels", "counts", multiple=True, default=[0, 1000, 100_000])
def main(items: int, counts: tuple[int, ...]) -> None:
    row("Labels at the start", "Task", "Round", "First Predict", "Diagnose after it", header=True)
    with serving() as (_, client):
        Mixture(items).upload(client, "pool")
        for count in counts:
            for task in ORACLES:
                pool = Labelled(items, task=task)
                client.create_campaign("c", "pool", task=task)
                pool.label_first(client, "c", count)
                seconds = pool.round_seconds(client, "c", rounds=7)
                predicting = timed(client.predict, "c", map(str, range(1000)))
                row(count, task, seconds, predicting, timed(client.diagnose, "c"))
                client.delete_campaign("c")


if __name__ == "__main__":
    main()
