"""Algorithm 2 of Deschamps and Sahbi: stateless Q-learning on the accuracy of a holdout."""

import math
from itertools import product

import numpy as np

from pickwise.terms import Learned, Policy, Progress

RATE, DISCOUNT = 0.1, 0.9
FACTOR = 0.95
_WIDEST = 1e3  # the paper sets no bound, but a long campaign would overflow without one


class QLearning(Policy):
    """A round is as many labels as the first display had items; the next selection rewards it."""

    holdout = 0.1
    most_terms = 6  # there is an action for each mix of weights

    def actions(self, weights: int) -> list[tuple[float, ...]]:
        raise NotImplementedError

    def act(self, factor: float, action: float) -> float:
        raise NotImplementedError

    def before_display(
        self, learned: Learned, progress: Progress, rng: np.random.Generator
    ) -> Learned:
        step, previous, labels = map(int, learned.memory.get("round", (-1, -1, 0)))
        if not 0 < progress.first_display_size <= progress.labels - labels:
            return learned
        step, actions = step + 1, self.actions(len(progress.weights))
        values = np.array(learned.memory["q"]) if step else rng.random(len(actions))
        if step and (reward := progress.holdout_accuracy()) is not None:
            values[previous] += RATE * (
                reward + DISCOUNT * values.max() - values[previous]
            )  # eq. 6
        explore = rng.random() <= math.exp(-step)
        chosen = int(rng.integers(len(actions)) if explore else values.argmax())
        factors = {
            name: self.act(learned.factors.get(name, 1.0), action)
            for name, action in zip(progress.weights, actions[chosen], strict=True)
        }
        return Learned(factors, {"q": values.tolist(), "round": [step, chosen, progress.labels]})


class DiscreteQ(QLearning):
    """Each weight is on or off, but not all off: 7 actions for the paper's three weights."""

    name = "q-discrete"

    def actions(self, weights: int) -> list[tuple[float, ...]]:
        return list(product((0.0, 1.0), repeat=weights))[1:]

    def act(self, factor: float, action: float) -> float:
        return action


class ContinuousQ(QLearning):
    """Each weight stays, shrinks or grows: 27 actions for the paper's three weights."""

    name = "q-continuous"

    def actions(self, weights: int) -> list[tuple[float, ...]]:
        return list(product((1.0, FACTOR, 1 / FACTOR), repeat=weights))

    def act(self, factor: float, action: float) -> float:
        return min(max(factor * action, 1 / _WIDEST), _WIDEST)
