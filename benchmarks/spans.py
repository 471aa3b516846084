"""How many tokens a span tagger needs, with `auto` beside random selection and MNLP.

    python -m benchmarks.spans POOL.jsonl TEST.jsonl [--seeds N] [--tokens N]

A line of each file has a sentence's `tokens` and their BIO `tags`. A quick tagger stands for the
platform's model, and is trained again after each display. A display is a number of tokens. MNLP
takes the sentences whose likeliest tags have the lowest mean log probability (Shen et al., 2018).
"""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from benchmarks.harness import row
from benchmarks.tagging import Sentences, Tagger, embed, span_f1, spans_in

import pickwise
from pickwise.evaluation import Estimate
from pickwise_client import Client

DISPLAYS, POOL_SHARE = 10, 0.9
type Select = Callable[[Tagger | None, np.ndarray, int], np.ndarray]


def within(order: np.ndarray, pool: Sentences, tokens: int) -> np.ndarray:
    return order[np.cumsum(pool.lengths[order]) <= tokens]


def at_random(pool: Sentences, rng: np.random.Generator) -> Select:
    return lambda tagger, free, tokens: within(rng.permutation(free), pool, tokens)


def by_mnlp(pool: Sentences, rng: np.random.Generator) -> Select:
    def select(tagger: Tagger | None, free: np.ndarray, tokens: int) -> np.ndarray:
        order = rng.permutation(free)
        if tagger is not None:
            logs = np.log(tagger.chances(pool).max(axis=1))
            means = np.add.reduceat(logs, pool.starts) / pool.lengths
            order = order[np.argsort(means[order], kind="stable")]
        return within(order, pool, tokens)

    return select


def by_pickwise(client: Client, name: str, pool: Sentences, **settings: object) -> Select:
    """The pool of that name has each sentence's length as its cost."""
    campaign = f"{name} {len(client.list_campaigns())}"
    client.create_campaign(campaign, name, task="regions", **settings)

    def select(tagger: Tagger | None, free: np.ndarray, tokens: int) -> np.ndarray:
        if tagger is not None:
            found = tagger.regions(pool)
            client.submit_regions(campaign, {str(item): found[item] for item in free})
        picked = [int(item) for item in client.select_display(campaign, max_cost=tokens).ids]
        counts = (Counter(kind for kind, _, _ in spans_in(pool.tags[item])) for item in picked)
        client.submit_labels(campaign, dict(zip(map(str, picked), counts, strict=True)))
        return np.array(picked)

    return select


def learn(
    select: Select, pool: Sentences, test: Sentences, free: np.ndarray, tokens: int
) -> np.ndarray:
    """The span F1 after each display. Tokens that one leaves unspent go to the next."""
    labelled, tagger, scores = np.empty(0, int), None, []
    for display in range(1, DISPLAYS + 1):
        left = tokens * display // DISPLAYS - int(pool.lengths[labelled].sum())
        labelled = np.append(labelled, select(tagger, np.setdiff1d(free, labelled), left))
        tagger = Tagger(pool, labelled)
        scores.append(100 * span_f1(test.tags, tagger.tags(test)))
    return np.array(scores)


def share_to_reach(score: float, curve: np.ndarray) -> str:
    if curve.max() < score:
        return "more"
    rising = np.maximum.accumulate(curve) + 1e-9 * np.arange(DISPLAYS)
    return f"{np.interp(score, rising, np.arange(DISPLAYS) + 1) / DISPLAYS:.0%}"


def upload(client: Client, name: str, pool: Sentences, vectors: np.ndarray, free: np.ndarray):
    client.create_pool(name, dim=vectors.shape[1])
    client.add_items(name, list(map(str, free)), vectors[free], {"cost": pool.lengths[free]})


def with_error(samples: np.ndarray) -> str:
    estimate = Estimate(samples)
    return f"{estimate.mean:.1f} ±{estimate.error:.1f}"


@click.command()
@click.argument("files", nargs=2, type=click.Path(exists=True, path_type=Path))
@click.option("--seeds", default=10, type=click.IntRange(2))
@click.option("--tokens", default=20_000, help="In all ten displays.")
def main(files: tuple[Path, Path], seeds: int, tokens: int) -> None:
    pool, test = map(Sentences.read, files)
    vectors, runs = embed(pool), {"Random": [], "MNLP": [], "`auto`": []}
    with pickwise.local() as client:
        for seed in range(seeds):
            rng, name = np.random.default_rng(seed), f"pool {seed}"
            free = np.sort(rng.permutation(len(vectors))[: int(POOL_SHARE * len(vectors))])
            upload(client, name, pool, vectors, free)
            ours = by_pickwise(client, name, pool, seed=seed)
            selectors = at_random(pool, rng), by_mnlp(pool, rng), ours
            for curves, select in zip(runs.values(), selectors, strict=True):
                curves.append(learn(select, pool, test, free, tokens))
    goal, rival = np.mean(runs["Random"], axis=0)[-1], np.array(runs["MNLP"])
    heads = "Mean F1", "Lead over MNLP", "Final F1", "Tokens to reach random's final F1"
    row("Selector", *heads, header=True)
    for selector, found in runs.items():
        curves = np.array(found)
        cells = map(with_error, (curves.mean(axis=1), (curves - rival).mean(axis=1), curves[:, -1]))
        row(selector, *cells, share_to_reach(goal, curves.mean(axis=0)))


if __name__ == "__main__":
    main()
