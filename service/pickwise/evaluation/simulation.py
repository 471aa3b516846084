"""Compares strategies on labelled data, through the engine that the service runs."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from numpy.typing import ArrayLike
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from pickwise.arrays import blocks
from pickwise.errors import InvalidError
from pickwise.evaluation.classifiers import Estimator
from pickwise.evaluation.dataset import Dataset
from pickwise.evaluation.judges import SERVICE, Judge
from pickwise.evaluation.plan import Plan
from pickwise.evaluation.recipes import PluginWarning, Recipe, resolve, usual_recipes, warn
from pickwise.evaluation.results import Comparison, Run
from pickwise.evaluation.splits import splits
from pickwise.evaluation.summary import failures
from pickwise.evaluation.trial import Trial
from pickwise.in_process import open_engine
from pickwise.libraries import single_threaded
from pickwise.pool.epochs import EXACT_ITEMS
from pickwise.pool.geometry import EMBEDDING
from pickwise.selection.toolkit import Toolkit
from pickwise.terms.declarations import Plugin
from pickwise.terms.registry import Registry
from pickwise.terms.scoring import TERM_SECONDS

HOLDOUT, SEEDS, DISPLAYS, LEAST_SIZE = 0.25, 10, 10, 20


class PluginFailure(PluginWarning):
    """The displays went on without it."""


def simulate(
    vectors: ArrayLike,
    labels: Any,
    strategies: Recipe | Iterable[Recipe] | Mapping[str, Recipe] | None = None,
    *,
    task: str | None = None,
    geometry: str = EMBEDDING,
    attributes: Mapping[str, ArrayLike] | None = None,
    test: tuple[ArrayLike, Any] | None = None,
    holdout: float | None = None,
    folds: int | None = None,
    pool_share: float = 1.0,
    seeds: int | Iterable[int] = SEEDS,
    displays: int = DISPLAYS,
    size: int | None = None,
    start: int = 0,
    start_per_class: int = 0,
    start_rows: ArrayLike = (),
    wrong_labels: float = 0.0,
    one_at_a_time: bool = False,
    classifier: str | Estimator = SERVICE,
    score_every: int = 1,
    full_supervision: bool = False,
    plugins: Iterable[str | type[Plugin]] = (),
    term_seconds: float = TERM_SECONDS,
    exact_items: int = EXACT_ITEMS,
    progress: bool = False,
) -> Comparison:
    """Runs a campaign for each strategy, seed and fold, with `labels` as the oracle.

    Under one seed every strategy meets the same pool, test set, starting labels and wrong labels,
    and one model judges them all. The labels tell the `task` unless it is given.
    docs/simulation.md describes the options.
    """
    if not 0 < term_seconds <= 86_400:
        raise InvalidError(f"a term's time must be above 0 and at most a day, not {term_seconds} s")
    toolkit = Toolkit(Registry(plugins), term_seconds)
    recipes = usual_recipes(toolkit.registry) if strategies is None else strategies
    data = Dataset.of(vectors, labels, test, attributes or {}, task)
    chosen = resolve(recipes, toolkit.registry, data.task.name)
    judge = Judge.of(classifier, data.task)
    plan = Plan(
        geometry,
        tuple(map(int, seeds if isinstance(seeds, Iterable) else range(seeds))),
        displays,
        max(LEAST_SIZE, len(data.task.classes)) if size is None else size,
        *_holdout_and_folds(test is not None, holdout, folds, data.pooled),
        pool_share,
        wrong_labels,
        one_at_a_time,
        judge.name,
        score_every,
        start,
        start_per_class,
        data.rows(start_rows),
        data.task.name,
    )
    # The sizes of the splits are the same under every seed, so all curves share their points.
    smallest = min(splits(data, plan, plan.seeds[0]), key=lambda split: len(split.pool))
    budget = min(plan.displays * plan.size, len(smallest.pool) - len(smallest.start))
    sizes = [part.stop - part.start for part in blocks(budget, plan.size)]

    runs: dict[str, list[Run]] = {name: [] for name in chosen}
    fully_supervised = []
    with (
        open_engine(toolkit, exact_items=exact_items) as engine,
        single_threaded(),
        _progress_bar(progress) as bar,
    ):
        total = len(plan.seeds) * (plan.folds or 1) * len(chosen) * len(sizes)
        advance = partial(bar.advance, bar.add_task("Displays", total=total))
        for split in (split for seed in plan.seeds for split in splits(data, plan, seed)):
            trial = Trial(engine, data, split, plan, judge)
            for title, strategy in chosen.items():
                runs[title].append(trial.run(title, strategy, sizes, advance))
            if full_supervision:
                fully_supervised.append(trial.supervise_fully())
            trial.close()
    comparison = Comparison(
        plan, data.task, len(smallest.pool), len(smallest.test), chosen, runs, fully_supervised
    )
    for failure in failures(comparison):
        warn(failure, PluginFailure)
    return comparison


def _holdout_and_folds(
    has_test: bool, holdout: float | None, folds: int | None, items: int
) -> tuple[float, int]:
    if has_test + (holdout is not None) + (folds is not None) > 1:
        raise InvalidError("give only one of a test set, holdout and folds")
    if holdout is not None and not 0 < holdout < 1:
        raise InvalidError(f"holdout must be a share between 0 and 1, not {holdout}")
    if folds is not None and not 2 <= folds <= items // 2:
        raise InvalidError(f"folds must be from 2 to half the {items:,} items, not {folds}")
    return 0.0 if has_test or folds else holdout or HOLDOUT, folds or 0


def _progress_bar(shown: bool) -> Progress:
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    return Progress(*columns, console=Console(stderr=True), disable=not shown)
