"""Many annotators at once, and calls that must not wait for others.

python -m benchmarks.crowd [--items N] [--store redis]
"""

import time
from concurrent.futures import ThreadPoolExecutor

import click
import numpy as np
from benchmarks.harness import Mixture, row, serving, timed

from pickwise_client import Client

ANNOTATORS, TURNS = 32, 25


def annotate(
    client: Client, pool: Mixture, campaign: str, name: str, turns: int, pause: float = 0
) -> np.ndarray:
    """The seconds of each turn's SelectDisplay and SubmitLabels, between which it pauses."""
    ids: list[str] = []

    def take() -> None:
        ids[:] = client.select_display(campaign, 1, annotator=name).ids

    def give() -> None:
        client.submit_labels(campaign, pool.labels(ids), annotator=name)

    times, rng = [], np.random.default_rng(list(name.encode()))
    for _ in range(turns):
        taking = timed(take)
        time.sleep(pause * rng.uniform(0.5, 1.5))
        times.append([taking, timed(give)])
    return np.array(times)


def report(what: str, times: np.ndarray) -> None:
    row(what, *(float(np.percentile(column, q)) for column in times.T for q in (50, 99)))


@click.command()
@click.option("--items", default=1_000_000)
@click.option("--store", default="sqlite")
def main(items: int, store: str) -> None:
    large, small = Mixture(items), Mixture(2000)
    with serving(store=store) as (_, client), ThreadPoolExecutor(ANNOTATORS) as threads:
        for name, pool in (("small", small), ("large", large)):
            pool.upload(client, name)
            client.create_campaign(name, pool=name)
            pool.label_first(client, name, 500)
        row("", "Display, median", "p99", "Label, median", "p99", header=True)
        report("2,000 items, alone", annotate(client, small, "small", "a", TURNS)[1:])
        building, turns = threads.submit(client.select_display, "large", 1), []
        while not building.done() and len(turns) < 1000:
            turns.append(annotate(client, small, "small", "a", 1))
        report("the same, while a large pool's index is built", np.vstack(turns))
        report(f"{items:,} items, alone", annotate(client, large, "large", "a", TURNS)[1:])
        for pause, pace in ((1, "a second an item"), (0, "with no pause")):
            crowd = [
                threads.submit(annotate, client, large, "large", f"a{number}", TURNS, pause)
                for number in range(ANNOTATORS)
            ]
            times = np.vstack([one.result() for one in crowd])
            report(f"the same, {ANNOTATORS} annotators, {pace}", times)


if __name__ == "__main__":
    main()
