"""Every call through the client, on both stores, on a small pool and a large one.

python -m benchmarks.calls [--large N]
"""

from collections.abc import Callable, Iterator
from itertools import count

import click
import numpy as np
from benchmarks.harness import Mixture, row, serving, timed

from pickwise_client import Client

LABELS, REPEATS = 1000, 5


def calls(client: Client, pool: Mixture) -> Iterator[tuple[str, Callable[[int], object]]]:
    """Each takes a number that is new every time."""
    ids = list(map(str, range(2000, 3000)))
    vectors, classes = pool.vectors(np.arange(1000)), sorted(set(pool.labels(ids).values()))
    chances = np.random.default_rng(0).dirichlet(np.ones(pool.classes), len(ids))
    held = client.select_display("c", 1)

    def after_a_label(call: Callable[[], object]) -> Callable[[int], object]:
        return lambda n: (client.submit_labels("c", pool.labels([LABELS + n])), call())

    def create_and_delete(n: int) -> None:
        client.create_pool("new", dim=8)
        client.create_campaign("new", pool="new")
        client.delete_campaign("new")
        client.delete_pool("new")

    yield "SubmitLabels, 1", lambda n: client.submit_labels("c", pool.labels([LABELS + n]))
    yield "SubmitLabels, 1,000", lambda n: pool.label_first(client, "c", LABELS)
    yield "SelectDisplay, 1", lambda n: client.select_display("c", 1)
    yield "SelectDisplay, 100", lambda n: client.select_display("c", 100)
    yield "the same, within 1,000 ids", lambda n: client.select_display("c", 100, within=ids)
    yield "the same, filtered", lambda n: client.select_display("c", 100, where={"y": 4})
    yield "the same, by class", lambda n: client.select_display("c", 100, wanted_class=classes[0])
    yield "ReplaceItem", lambda n: client.replace_item("c", str(3000 + n))
    yield "RenewLease", lambda n: client.renew_lease("c", held)
    yield "ReleaseLease", lambda n: client.release_lease("c", held.number + n % REPEATS + 1)
    yield "Predict, 1,000 ids", lambda n: client.predict("c", ids)
    yield "Predict, 1,000 vectors", lambda n: client.predict("c", vectors=vectors)
    yield "the same, after a new label", after_a_label(lambda: client.predict("c", vectors=vectors))
    yield "ListPredictions, a page", lambda n: next(client.prediction_pages("c"))
    yield "ListLabels, 1,000", lambda n: client.labels("c")
    yield "Diagnose, after a new label", after_a_label(lambda: client.diagnose("c"))
    yield "ReviewLabels, likewise", after_a_label(lambda: client.review_labels("c"))
    yield "SynthesiseQuery", lambda n: client.synthesise_query("c")
    yield "SearchItems, 10 examples", lambda n: client.search("c", vectors=vectors[:10])
    yield "GetItems, 1,000", lambda n: client.get_items("c", ids, with_vectors=True)
    yield "ListItems, a page", lambda n: next(client.item_ids("c"))
    yield "GetPool and ListPools", lambda n: (client.get_pool("c"), client.list_pools())
    yield "GetCampaign and its list", lambda n: (client.get_campaign("c"), client.list_campaigns())
    yield "UpdateCampaign", lambda n: client.update_campaign("c", budget=10**6 + n)
    yield "Create and delete a pool and a campaign", create_and_delete
    yield (
        "TriageItems, 100",
        lambda n: client.triage("c", [f"{n}-{i}" for i in range(100)], vectors[:100], rate=0.1),
    )
    yield "AddItems, 1", lambda n: client.add_items("c", [f"new {n}"], vectors[:1])
    yield "RemoveItems, 1", lambda n: client.remove_items("c", [str(3500 + n)])
    yield (
        "SubmitPredictions, 1,000",
        lambda n: client.submit_predictions("c", ids, classes=classes, probabilities=chances),
    )


def measure(store: str, items: int) -> dict[str, float]:
    pool, numbers = Mixture(items), count()
    with serving(store=store) as (_, client):
        pool.upload(client, "c", placed=True)
        client.create_campaign("c", pool="c")
        pool.label_first(client, "c", LABELS)
        return {
            name: float(np.median([timed(call, next(numbers)) for _ in range(REPEATS)]))
            for name, call in calls(client, pool)
        }


@click.command()
@click.option("--large", default=1_000_000)
def main(large: int) -> None:
    cases = [(store, items) for items in (5000, large) for store in ("sqlite", "redis")]
    columns = [measure(*case) for case in cases]
    row("Call", *(f"{items:,} items, {store}" for store, items in cases), header=True)
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


if __name__ == "__main__":
    main()
