"""What a comparison found, and how sure it is."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from pickwise.arrays import Ints
from pickwise.errors import InvalidError, listed
from pickwise.evaluation.estimates import Estimate
from pickwise.evaluation.plan import Plan
from pickwise.evaluation.ranking import Ranking
from pickwise.evaluation.selectors import MakeSelector
from pickwise.evaluation.tasks.task import SimulatedTask
from pickwise.selection.strategy import Strategy


@dataclass
class Run:
    """One campaign of one strategy."""

    seed: int
    fold: int
    start: Ints  # the rows of the starting labels
    # An entry for each display:
    picks: list[Ints] = field(default_factory=list)  # rows of the caller's vectors
    weights: list[dict[str, float]] = field(default_factory=list)  # that it was selected under
    factors: list[dict[str, float]] = field(default_factory=list)  # learned, after its labels
    abstained: list[dict[str, str]] = field(default_factory=list)
    failed: list[dict[str, str]] = field(default_factory=list)
    # An entry for the starting labels, if any, and for each display that was scored:
    labels: list[int] = field(default_factory=list)
    curves: dict[str, list[float]] = field(default_factory=dict)
    # After the last display:
    roc: Sequence[float] = ()
    confusion: Mapping[tuple[int, int], int] = field(default_factory=dict)  # (true, predicted)
    breakdown: Mapping[str, float] = field(default_factory=dict)  # by group of test items


def over_seeds(runs: Sequence[Run], value: Callable[[Run], ArrayLike]) -> Estimate:
    """A seed's folds share their items, so their mean counts as one measurement."""
    by_seed: dict[int, list[ArrayLike]] = {}
    for run in runs:
        by_seed.setdefault(run.seed, []).append(value(run))
    return Estimate(np.array([np.array(folds).mean(axis=0) for folds in by_seed.values()]))


@dataclass(frozen=True, repr=False)
class Comparison:
    plan: Plan
    task: SimulatedTask
    pool_size: int
    test_size: int
    strategies: Mapping[str, Strategy | MakeSelector]
    runs: Mapping[str, Sequence[Run]]
    fully_supervised: Sequence[Run]  # empty unless it was asked for

    @property
    def classes(self) -> tuple[str, ...]:
        return self.task.classes

    @property
    def labels(self) -> Ints:
        """The number of labels at each point of a curve."""
        return np.array(self.runs[self.baseline][0].labels)

    @property
    def scores(self) -> list[str]:
        """The names of the task's scores, each of which has a curve."""
        return list(self.runs[self.baseline][0].curves)

    @property
    def baseline(self) -> str:
        """The strategy that was named first."""
        return next(iter(self.runs))

    @property
    def ranking(self) -> Ranking:
        return Ranking.of({name: self.area(name) for name in self.runs})

    def curve(self, strategy: str, score: str | None = None) -> Estimate:
        """Here and below, the score is the one that the task ranks by, unless it is named."""
        return over_seeds(self._runs(strategy), self._curve_of(score))

    def area(self, strategy: str, score: str | None = None, log: bool = False) -> Estimate:
        """The curve's mean height, over the number of labels or over its logarithm."""
        x = np.log2(self.labels) if log else self.labels
        curve = self.curve(strategy, score)
        if len(x) == 1:
            return curve[0]
        return Estimate(np.trapezoid(curve.samples, x) / (x[-1] - x[0]))

    def labels_to_match(self, strategy: str, other: str) -> int | None:
        """How many its mean curve needs to reach the end of the other's. None if it never does."""
        reached = np.flatnonzero(self.curve(strategy).mean >= self.curve(other).mean[-1])
        return int(self.labels[reached[0]]) if len(reached) else None

    def full_supervision(self, score: str | None = None) -> Estimate:
        if not self.fully_supervised:
            raise InvalidError("this comparison was run without full_supervision")
        return over_seeds(self.fully_supervised, self._curve_of(score))[0]

    def weights(self, strategy: str) -> dict[str, Estimate]:
        """Each term's weight at each display. An outside selector has none."""

        def history(term: str) -> Estimate:
            return over_seeds(runs, lambda run: [weights[term] for weights in run.weights])

        runs, definition = self._runs(strategy), self.strategies[strategy]
        terms = definition.priors if isinstance(definition, Strategy) else {}
        return {term: history(term) for term in terms}

    def roc(self, strategy: str) -> Estimate:
        """After the last display, at each of `scores.FALSE_POSITIVE_RATES`."""
        return over_seeds(self._runs_with("roc", strategy), lambda run: run.roc)

    def confusions(self, strategy: str) -> Counter[tuple[int, int]]:
        """Test items by true and predicted class after the last display, summed over the runs."""
        total: Counter[tuple[int, int]] = Counter()
        for run in self._runs_with("confusion", strategy):
            total.update(run.confusion)
        return total

    def confusion_matrix(self, strategy: str) -> Ints:
        """`confusions`, with a row for each true class."""
        matrix = np.zeros((len(self.classes),) * 2, np.int64)
        for cell, count in self.confusions(strategy).items():
            matrix[cell] = count
        return matrix

    def breakdown(self, strategy: str) -> dict[str, float]:
        """After the last display: each group's mean score over the runs that tested it."""
        scores: dict[str, list[float]] = {}
        for run in self._runs_with("breakdown", strategy):
            for group, score in run.breakdown.items():
                scores.setdefault(group, []).append(score)
        return {group: float(np.mean(found)) for group, found in scores.items()}

    def has(self, detail: str) -> bool:
        """Whether the task has "roc", "confusion" or "breakdown"."""
        return bool(getattr(self.runs[self.baseline][0], detail))

    def _runs_with(self, detail: str, strategy: str) -> Sequence[Run]:
        if not self.has(detail):
            raise InvalidError(f"a comparison of the task {self.task.name!r} has no {detail}")
        return self._runs(strategy)

    def _runs(self, strategy: str) -> Sequence[Run]:
        if strategy not in self.runs:
            raise InvalidError(f"{strategy!r} was not compared; these were: {listed(self.runs)}")
        return self.runs[strategy]

    def _curve_of(self, score: str | None) -> Callable[[Run], ArrayLike]:
        name = score or self.task.ranked_by
        if name not in self.scores:
            raise InvalidError(f"unknown score {name!r}; known: {listed(self.scores)}")
        return lambda run: run.curves[name]
