"""Which pool's vectors suit a campaign's labels best: one cross-validation, run on each pool."""

import math
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from pickwise.arrays import Array, Bools, Floats, Ints, are_in
from pickwise.campaign.campaign import Campaign
from pickwise.displays.footprints import pool_bytes
from pickwise.errors import InvalidError, NotReadyError
from pickwise.pool.cache import CACHE
from pickwise.pool.pool import Pool
from pickwise.tasks.class_vectors import NO_CLASS_VECTORS
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.task import Analysis, Task
from pickwise.tasks.training import Training
from pickwise.threads import CancelCheck, never_cancelled

LEAST_ITEMS, MOST_ITEMS = 20, 2000
ENOUGH_UNPICKED = 100  # to be scored alone
_FOLDS = 5
_GROUPS = 40  # of the jackknife
# Folds share most of their training labels, so their errors go together (Nadeau and Bengio).
_WIDENING = math.sqrt(1 + _FOLDS / (_FOLDS - 1))


@dataclass(frozen=True)
class EmbeddingScore:
    pool: str
    score: float
    behind: float  # the best pool
    margin: float  # of `behind`, at 95%
    worse: bool
    missing: int


@dataclass(frozen=True)
class Comparison:
    scores: list[EmbeddingScore]
    metric: str
    items: int
    scored_items: int
    biased: bool
    verdict: str


def compare_embeddings(
    campaign: Campaign, others: Sequence[Pool], check_cancelled: CancelCheck = never_cancelled
) -> Comparison:
    task, labels, own = campaign.task, _labels(campaign), campaign.pool()
    pools = {pool.entry.name: pool for pool in (own, *others)}
    if len(pools) < 2:
        raise InvalidError(f"pools must name one other than the campaign's own, {own.entry.name!r}")
    ids = own.ids(labels.rows)
    rows = {name: pool.rows_or_absent(ids) for name, pool in pools.items()}
    missing = {name: int(np.count_nonzero(theirs < 0)) for name, theirs in rows.items()}
    unpicked = _are_unpicked(labels)
    used = _sample(np.min([*rows.values()], axis=0) >= 0, unpicked)
    labels, unpicked = labels.only(used), unpicked[used]
    _check_enough(labels, missing)
    is_fair = np.count_nonzero(unpicked) >= ENOUGH_UNPICKED and labels.only(unpicked).kinds > 1
    scored = unpicked if is_fair else np.ones(len(labels), bool)
    said = {
        name: _out_of_fold(task, labels, pool, rows[name][used], check_cancelled)[scored]
        for name, pool in pools.items()
    }
    scores = _ranked(task, task.yardstick.truth(labels)[scored], said, missing)
    biased = not unpicked[scored].all()
    verdict = _verdict(scores, own.entry.name, biased)
    return Comparison(scores, task.yardstick.name, len(labels), int(scored.sum()), biased, verdict)


def comparison_bytes(campaign: Campaign, others: Sequence[Pool]) -> int:
    """The pools take turns."""
    labels = _labels(campaign)
    labels = labels.only(np.arange(len(labels)) < MOST_ITEMS)

    def on(pool: Pool) -> int:
        size, dim = pool.state.size, pool.entry.dim
        fitting = campaign.task.fit_bytes(Analysis.PREDICTION, labels, NO_CLASS_VECTORS, size, dim)
        return max(pool_bytes(pool), fitting)

    return max(map(on, (campaign.pool(), *others)))


def _labels(campaign: Campaign) -> Consensus:
    """The test set has no part in choosing anything."""
    labels = campaign.consensus()
    return labels.only(~labels.rejected & ~are_in(labels.rows, list(campaign.state.test_rows)))


def _are_unpicked(labels: Consensus) -> Bools:
    """A model picks what is hard in its own vectors, which makes any others look better."""
    audit, confidence = labels.first["audit"], labels.first["confidence"]
    unpicked: Bools = audit | np.isnan(confidence)
    return unpicked


def _sample(shared: Bools, unpicked: Bools) -> Bools:
    """Up to MOST_ITEMS of the shared items, the unpicked ones first."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(shared))
    order = order[np.argsort(~unpicked[order], kind="stable")]
    return are_in(np.arange(len(shared)), order[:MOST_ITEMS])


def _check_enough(labels: Consensus, missing: dict[str, int]) -> None:
    if len(labels) >= LEAST_ITEMS and labels.kinds > 1:
        return
    poorest = max(missing, key=missing.__getitem__)
    lacks = f". Pool {poorest!r} lacks the ids of {missing[poorest]:,}" if missing[poorest] else ""
    raise NotReadyError(
        f"a comparison takes at least {LEAST_ITEMS} labelled items that every pool has, and not"
        f" all with the same label; there are {len(labels):,}{lacks}"
    )


def _out_of_fold(
    task: Task, labels: Consensus, pool: Pool, rows: Ints, check_cancelled: CancelCheck
) -> Array:
    """What is said of each item by a model that has not seen its label."""
    if (view := pool.view()) is None:
        raise NotReadyError(f"every item has been removed from pool {pool.entry.name!r}")
    first = labels.first.copy()
    first["row"], first["holdout"] = rows, False
    labels, classes = replace(labels, first=first), task.classes_among(labels.names)
    shuffled = np.random.default_rng(0).permutation(len(labels))
    dealt = shuffled[np.argsort(labels.given[shuffled], kind="stable")]
    folds = [dealt[number::_FOLDS] for number in range(_FOLDS)]  # each with its share of each label

    def said_of(fold: Ints) -> Array:
        uid, rest = uuid.uuid4().hex, labels.only(~are_in(np.arange(len(labels)), fold))
        try:
            model = task.model(Training(uid, rest, view, check_cancelled), classes, False)
        finally:
            CACHE.forget(uid)
        outputs = model.outputs(view.directory.locate(rows[fold]).read(), check_cancelled)
        return task.yardstick.said(model.prediction(outputs))

    said: Array = np.concatenate(list(map(said_of, folds)))
    return said.take(np.argsort(np.concatenate(folds)), axis=0)


def _ranked(
    task: Task, truth: Array, said: dict[str, Array], missing: dict[str, int]
) -> list[EmbeddingScore]:
    """The margins are by a jackknife of the differences, in which hard items cancel out."""
    score, count = task.yardstick.score, min(_GROUPS, len(truth))
    group = np.random.default_rng(0).permutation(len(truth)) % count
    scores = {name: score(truth, theirs) for name, theirs in said.items()}
    without: dict[str, Floats] = {
        name: np.array([score(truth[group != n], theirs[group != n]) for n in range(count)])
        for name, theirs in said.items()
    }
    ranking = sorted(scores, key=lambda name: -scores[name])
    best, width = ranking[0], _WIDENING * stdtrit(count - 1, 0.975) * math.sqrt(count - 1)

    def beside_best(name: str) -> EmbeddingScore:
        behind = scores[best] - scores[name]
        margin = float(width * np.std(without[best] - without[name]))
        return EmbeddingScore(name, scores[name], behind, margin, behind > margin, missing[name])

    return list(map(beside_best, ranking))


def _verdict(scores: Sequence[EmbeddingScore], own: str, biased: bool) -> str:
    best, close = scores[0].pool, [score.pool for score in scores if not score.worse]
    if len(close) == 1:
        verdict = f"Pool {best!r} suits the labels best."
    else:
        named = ", ".join(map(repr, close[:-1]))
        verdict = f"These labels cannot tell pools {named} and {close[-1]!r} apart."
    if own in close:
        return f"{verdict} They give no reason to leave {own!r}."
    if not biased:
        return f"{verdict} The campaign would do better on {best!r} than on {own!r}."
    return (
        f"{verdict} But the items were picked for being hard in the campaign's own vectors, which"
        f" flatters any others. To be sure, label {ENOUGH_UNPICKED} audit items and compare again."
    )
