"""Diagnose, ReviewLabels and each term, with very many labels and with very many classes.

python -m benchmarks.analyses [--labels N] [--classes N]

Nothing is cached for Diagnose or ReviewLabels. The terms share one head, which is fitted first.
"""

import click
from benchmarks.harness import Mixture, row, serving, timed

from pickwise.terms.registry import Registry
from pickwise_client import Client, Strategy, TermChoice


def measure(client: Client, pool: Mixture, labels: int) -> None:
    name, terms = f"{labels:,} labels, {pool.classes:,} classes", sorted(Registry().installed)
    choices = [
        TermChoice(t, parameters={"label": "class 0"}) if t == "wanted" else t for t in terms
    ]
    pool.upload(client, name, placed=True)
    client.create_campaign(name, name, Strategy(choices), pinned_weights=dict.fromkeys(terms, 0))
    pool.label_first(client, name, labels)
    row(name, "Time", header=True)
    row("First display, with the index and the head", timed(client.select_display, name, 100))
    row("Diagnose", timed(client.diagnose, name))
    row("ReviewLabels", timed(client.review_labels, name))
    times = {}
    for term in terms:
        client.update_campaign(name, pinned_weights={other: other == term for other in terms})
        times[term] = timed(_select, client, name)
    for term in sorted(times, key=times.__getitem__, reverse=True)[:3]:
        row(f"A display under `{term}`, among the three slowest terms", times[term])


def _select(client: Client, campaign: str) -> None:
    display = client.select_display(campaign, 100)
    assert len(display.ids) == 100 and not display.failed, display


@click.command()
@click.option("--labels", default=100_000)
@click.option("--classes", default=1000)
def main(labels: int, classes: int) -> None:
    with serving() as (_, client):
        measure(client, Mixture(2 * labels), labels)
        measure(client, Mixture(50 * classes, classes=classes), 10 * classes)


if __name__ == "__main__":
    main()
