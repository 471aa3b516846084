"""One split of the data as a pool in the engine, on which each strategy runs a campaign."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np

from pickwise.arrays import Array, Ints, blocks
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.labelling import Answer, submit_labels
from pickwise.campaign.settings import Settings
from pickwise.displays.request import DisplayRequest
from pickwise.engine.engine import Engine
from pickwise.evaluation.dataset import Dataset
from pickwise.evaluation.judges import Judge, estimator_predictions
from pickwise.evaluation.plan import Plan
from pickwise.evaluation.results import Run
from pickwise.evaluation.selectors import CheckedSelector, MakeSelector, Pool, PoolTask
from pickwise.evaluation.splits import Split, oracle_labels
from pickwise.in_process import upload
from pickwise.pool.geometry import Geometry
from pickwise.selection.strategy import Strategy

_NAME = "trial"


class Trial:
    """An item's id is its position in the split's pool. The engine never holds a test item."""

    def __init__(
        self, engine: Engine, data: Dataset, split: Split, plan: Plan, judge: Judge
    ) -> None:
        self._engine, self._data, self._split, self._plan = engine, data, split, plan
        self._judge, self._seed = judge, split.seed * max(plan.folds, 1) + split.fold
        self._said = oracle_labels(data, split.seed, plan.wrong_labels)[split.pool]
        self._test, self._truth = data.vectors[split.test], data.task.scored(data.truth[split.test])
        upload(engine, _NAME, data.vectors, plan.geometry, split.pool, data.attributes)

    def close(self) -> None:
        self._engine.delete_pool(_NAME)

    def run(
        self,
        name: str,
        strategy: Strategy | MakeSelector,
        sizes: Sequence[int],
        advance: Callable[[], None],
    ) -> Run:
        """An outside selector's labels go to a campaign too, so that the service can judge them."""
        split, labelled = self._split, self._split.start
        run, outside = Run(split.seed, split.fold, split.pool[labelled]), None
        if not isinstance(strategy, Strategy):
            outside = CheckedSelector(name, strategy, self._pool_copy(), self._seed)
        with self._campaign(strategy if isinstance(strategy, Strategy) else "random") as campaign:
            if len(labelled):
                self._label(campaign, outside, labelled)
                self._score(run, campaign, labelled, last=False)
            for number, size in enumerate(sizes, 1):
                picks = outside.select(size) if outside else self._display(run, campaign, size)
                for part in blocks(len(picks), 1 if self._plan.one_at_a_time else len(picks)):
                    self._label(campaign, outside, picks[part])
                labelled = np.concatenate([labelled, picks])
                run.picks.append(split.pool[picks])
                if not outside:
                    run.factors.append(dict(sorted(campaign.state.weighting.factors.items())))
                if number % self._plan.score_every == 0 or number == len(sizes):
                    self._score(run, campaign, labelled, last=number == len(sizes))
                advance()
        return run

    def supervise_fully(self) -> Run:
        split, everything = self._split, np.arange(len(self._said))
        run = Run(split.seed, split.fold, split.pool)
        with self._campaign("random") as campaign:
            self._label(campaign, None, everything)
            self._score(run, campaign, everything, last=True)
        return run

    @contextmanager
    def _campaign(self, strategy: str | Strategy) -> Iterator[Campaign]:
        settings = Settings(strategy, self._seed, task=self._plan.task)
        yield self._engine.create_campaign(_NAME, _NAME, settings)
        self._engine.delete_campaign(_NAME)

    def _pool_copy(self) -> Pool:
        """A copy, so that a selector can neither reach other rows nor change the next run's."""
        raw, task = self._data.vectors[self._split.pool], self._data.task
        shown = PoolTask(task.name, partial(task.fit, task.fixed_model()))
        return Pool(raw, self._plan.geometry, self._geometry.apply, self._attributes(), shown)

    def _attributes(self) -> dict[str, Array]:
        return {name: values[self._split.pool] for name, values in self._data.attributes.items()}

    def _display(self, run: Run, campaign: Campaign, size: int) -> Ints:
        display = self._engine.displays(_NAME).select(DisplayRequest(size))
        run.weights.append(dict(sorted(display.weights.items())))
        run.abstained.append(dict(display.abstained))
        run.failed.append(dict(display.failed))
        return np.array(campaign.pool().ids([slot.row for slot in display.slots]), np.int64)

    def _label(self, campaign: Campaign, outside: CheckedSelector | None, items: Ints) -> None:
        task, said = self._data.task, self._said
        submit_labels(campaign, [Answer(str(i), label=task.label(said[i])) for i in items])
        if outside:
            outside.teach(items, task.taught(said[items]))

    @cached_property
    def _geometry(self) -> Geometry:
        return Geometry.measure(self._plan.geometry, self._data.vectors[self._split.pool])

    def _predict(self, campaign: Campaign, labelled: Ints) -> Any:
        task, estimator = self._data.task, self._judge.estimator
        if estimator is None:
            return task.service_predictions(campaign, self._test)
        known, test = self._data.vectors[self._split.pool[labelled]], self._test.copy()
        if self._judge.takes_scaled:
            known, test = self._geometry.apply(known), self._geometry.apply(test)
        return estimator_predictions(task, estimator, known, self._said[labelled], test, self._seed)

    def _score(self, run: Run, campaign: Campaign, labelled: Ints, last: bool) -> None:
        predicted = self._predict(campaign, labelled)
        run.labels.append(len(labelled))
        for name in self._data.task.scores:
            score = campaign.task.scores[name](self._truth, predicted)
            run.curves.setdefault(name, []).append(score)
        if last:
            run.roc, run.confusion, run.breakdown = self._data.task.details(self._truth, predicted)
