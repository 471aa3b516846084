"""Whether learning the weights is safe, whether it pays, and how `auto` bears wrong labels.

    python -m benchmarks.learning FILE ... [--only NAME] [--seeds N]

Each FILE is an .npz with X, y, X_test, y_test and geometry. A score is the balanced accuracy of
one fixed logistic regression, averaged over the displays and the sets. Errors are over the seeds.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from benchmarks.harness import row

from pickwise.evaluation import Comparison, Estimate, simulate
from pickwise.selection.strategy import Strategy
from pickwise.tasks.classes.strategies import AUTO
from pickwise.terms import Context, Family, Floats, Items, Need, Term


class Outliers(Term):
    """Harmful: prefers strays."""

    name, family, static = "outliers", Family.STRUCTURAL, True

    def score(self, items: Items, context: Context) -> Floats:
        return items.spacing


class Corner(Term):
    """Harmful: prefers what is near one arbitrary item."""

    name, family, static = "corner", Family.STRUCTURAL, True

    def score(self, items: Items, context: Context) -> Floats:
        return -items.squared_distances(context.sample.vectors[:1])[:, 0]


class Confident(Term):
    """Harmful, and only labels can show it: prefers what the head is already sure of."""

    name, family, needs = "confident", Family.PREDICTION, (Need.PREDICTIONS,)

    def score(self, items: Items, context: Context) -> Floats:
        return items.probabilities.max(axis=1)


def weak_margin() -> Strategy:
    margin, *others = AUTO.terms
    prior = replace(margin.prior, start=margin.prior.start / 10, end=(margin.prior.end or 0) / 10)
    return replace(AUTO, terms=(replace(margin, prior=prior), *others))


HARMS = {term.name: term for term in (Outliers, Corner, Confident)}
BOTH = ["auto", "auto-frozen"]
EXPERIMENTS = {
    "plain": ({}, BOTH),
    "harmed": ({}, ["auto-frozen", *(f"{base}+{harm}@3" for harm in HARMS for base in BOTH)]),
    "one-at-a-time": ({"one_at_a_time": True}, BOTH),
    "noisy": ({"wrong_labels": 0.1}, [*BOTH, "random", "margin"]),
    "long-noisy": ({"wrong_labels": 0.1, "displays": 200, "size": 5, "score_every": 20}, BOTH),
}


def compare(paths: Sequence[Path], strategies: object, **options: object) -> list[Comparison]:
    return [
        simulate(
            data["X"],
            data["y"],
            strategies,
            geometry=str(data["geometry"]),
            test=(data["X_test"], data["y_test"]),
            pool_share=0.9,
            classifier="logistic",
            plugins=[term for name, term in HARMS.items() if name in str(strategies)],
            **options,
        )
        for data in map(np.load, paths)
    ]


def score(comparisons: Sequence[Comparison], name: str) -> Estimate:
    return Estimate(
        100 * np.mean([c.curve(name).samples.mean(axis=1) for c in comparisons], axis=0)
    )


def cell(estimate: Estimate) -> str:
    return f"{estimate.mean:.2f} ±{estimate.error:.2f}"


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice([*EXPERIMENTS, "promotion"]))
@click.option("--seeds", default=10)
def main(paths: tuple[Path, ...], only: tuple[str, ...], seeds: int) -> None:
    row("Experiment", "Strategy", "Score", "Less `auto-frozen`", header=True)
    for title in [name for name in only or EXPERIMENTS if name in EXPERIMENTS]:
        options, names = EXPERIMENTS[title]
        comparisons = compare(paths, names, seeds=seeds, **options)
        scores = {name: score(comparisons, name) for name in names}
        for name, estimate in scores.items():
            row(title, f"`{name}`", cell(estimate), cell(estimate - scores["auto-frozen"]))
        for harm in HARMS if title == "harmed" else ():
            learned, frozen = (scores[f"{base}+{harm}@3"] for base in BOTH)
            lost, back = scores["auto-frozen"] - frozen, learned - frozen
            share = back.mean / lost.mean
            error = Estimate(back.samples - share * lost.samples).error / lost.mean
            row(title, f"won back from `{harm}`", f"{share:.0%} ±{error:.0%}", "")
    if not only or "promotion" in only:
        runs = [c.runs["weak"] for c in compare(paths, {"weak": weak_margin()}, seeds=seeds)]
        logs = np.log([[run.factors[-1]["margin"] for run in of_set] for of_set in runs])
        row("promotion", "margin's factor", cell(Estimate(np.exp(logs.mean(axis=0)))), "")


if __name__ == "__main__":
    main()
