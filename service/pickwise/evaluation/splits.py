"""What all strategies share under one seed (section 2.2 of Wuttke et al.)."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Array, Bools, Ints, are_in, groups
from pickwise.errors import InvalidError
from pickwise.evaluation.dataset import Dataset
from pickwise.evaluation.plan import Plan


@dataclass(frozen=True)
class Split:
    seed: int
    fold: int
    pool: Ints  # shuffled, so that no strategy can read a class from a file sorted by class
    test: Ints
    start: Ints  # the positions in `pool` that are labelled before the first display


def splits(data: Dataset, plan: Plan, seed: int) -> list[Split]:
    """One split, or with folds one for each fold."""
    order, found = np.random.default_rng(seed).permutation(data.pooled), []
    for fold, test in enumerate(_test_sets(data, plan, order[~are_in(order, plan.start_rows)])):
        if fault := data.task.test_fault(data.truth[test]):
            raise InvalidError(
                f"a test set would hold {fault} in {len(data.truth):,} items"
                + (f", for {plan.folds} folds" if plan.folds else "")
            )
        pool = order[~are_in(order, test)]
        is_start = _starting_items(data, plan, pool)
        size, known = max(int(plan.pool_share * len(pool)), 1), plan.start or is_start.sum()
        if known >= size:
            raise InvalidError(
                f"{known:,} starting labels leave nothing to pick in a pool of {size:,}"
            )
        kept = is_start | (np.cumsum(~is_start) <= size - known)
        found.append(Split(seed, fold, pool[kept], test, np.flatnonzero(is_start[kept])))
    return found


def _test_sets(data: Dataset, plan: Plan, rows: Ints) -> list[Ints]:
    """The caller's test set, or else those dealt from `rows` group by group."""
    if data.pooled < len(data.truth):
        return [np.arange(data.pooled, len(data.truth))]
    fold_of, dealt = np.full(len(rows), -1), 0  # -1 is never tested
    for _, members in groups(data.task.strata(data.truth)[rows]):
        if len(members) == 1:  # it could not be both learned and tested
            continue
        if plan.folds:
            fold_of[members] = (dealt + np.arange(len(members))) % plan.folds
            dealt += len(members)
        else:
            count = np.clip(round(plan.holdout * len(members)), 1, len(members) - 1)
            fold_of[members[-count:]] = 0
    return [rows[fold_of == fold] for fold in range(plan.folds or 1)]


def _starting_items(data: Dataset, plan: Plan, pool: Ints) -> Bools:
    """The pool is shuffled, so its first items are a random draw."""
    is_start = are_in(pool, plan.start_rows)
    is_start[: plan.start] = True
    if not plan.start_per_class:
        return is_start
    # An item with several tags counts for one, the rarest, so that every seed starts with as many.
    members = data.task.members(data.truth[: data.pooled])
    for name in sorted(members, key=lambda name: len(members[name])):
        free = np.flatnonzero(are_in(pool, members[name]) & ~is_start)
        if len(free) < plan.start_per_class:
            raise InvalidError(
                f"each class is to start with {plan.start_per_class:,} labels, but the pool has"
                f" only {len(free):,} of class {name[:60]!r}"
            )
        is_start[free[: plan.start_per_class]] = True
    return is_start


def oracle_labels(data: Dataset, seed: int, wrong_share: float) -> Array:
    """What the oracle says of each item. Its mistakes are the same for every strategy."""
    rng, said = np.random.default_rng([seed, 1]), data.truth[: data.pooled].copy()
    wrong = rng.choice(len(said), round(wrong_share * len(said)), replace=False)
    if len(wrong):
        said[wrong] = data.task.mistaken(said, wrong, rng)
    return said
