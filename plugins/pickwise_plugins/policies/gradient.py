"""The policy of `auto`: a step for each label, along its slot's perturbation.

One label says little, so a weight's steps are short until many of them point the same way.
"""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Collection, Sequence

import numpy as np

from pickwise.terms import Feedback, Learned, Policy

STEP = 0.15
SHORTEST = 0.1  # of a step, for a weight whose steps have no trend
TREND_LABELS = 80  # a trend is the mean of about so many of the latest slopes
# The trends between which a step grows to its full length. Any term narrows the draw's choice, and
# so costs a little reward even if it helps. A fall must therefore be plainer than a rise.
RISING, FALLING = (0.05, 0.12), (-0.2, -0.13)
SETTLE = 200  # after this many labels the step shrinks, down to a quarter
PULL = 0.002  # toward the prior, at each step
WINDOW = 40  # the rewards that a new one is ranked among
LOWEST, HIGHEST = -4.0, 1.5  # the log of a weight over its prior
_TREND = "trend "  # and a term's name make a key of the memory


def reward(feedback: Feedback) -> float:
    """Surprise times the variance removed. A label less likely than chance may well be wrong."""
    p = feedback.belief
    if p is None:
        return feedback.variance_removed * (0.5 if feedback.classes else 1)
    return feedback.variance_removed * (1 - p) * p / (p + 1 / feedback.classes)


class Gradient(Policy):
    """Moves each weight the way that its jitter earned more informative labels."""

    name = "gradient"
    needs_variance_removed = True
    jitter = 0.9
    rehearsals = 10

    def after_labels(self, learned: Learned, feedback: Sequence[Feedback]) -> Learned:
        logs = {name: math.log(factor) for name, factor in learned.factors.items()}
        rewards = deque(learned.memory.get("rewards", ()), maxlen=WINDOW)
        seen = int(learned.memory.get("labels", [0])[0])
        trends = {key: kept[0] for key, kept in learned.memory.items() if key.startswith(_TREND)}
        for one in feedback:
            is_rehearsed = not one.classes
            seen += not is_rehearsed
            step = STEP * min(max(SETTLE / max(seen, 1), 0.25), 1)
            earned = _as_stored(reward(one))
            advantage = _rank(earned, rewards)
            rewards.append(earned)
            for name, sign in one.signs.items():
                slope, trend = advantage * sign, trends.get(_TREND + name, 0.0)
                trends[_TREND + name] = _as_stored(trend + (slope - trend) / TREND_LABELS)
                moved = step * slope * (1 if is_rehearsed else _length(trend))
                logs[name] = min(max((1 - PULL) * logs.get(name, 0.0) + moved, LOWEST), HIGHEST)
        memory = {key: [trend] for key, trend in trends.items()}
        return Learned(
            {name: math.exp(log) for name, log in logs.items()},
            memory | {"rewards": list(rewards), "labels": [seen]},
        )


def _as_stored(number: float) -> float:
    """So that labels teach the same one at a time as together, and ties stay ties."""
    return float(np.float32(number))


def _rank(earned: float, others: Collection[float]) -> float:
    """From -1 to 1."""
    ordered = sorted(others)
    wins = bisect_left(ordered, earned) + bisect_right(ordered, earned) - len(ordered)
    return wins / (len(ordered) + 1)


def _length(trend: float) -> float:
    """Of a step, as a share of the longest."""
    return float(np.interp(trend, (*FALLING, *RISING), (1, SHORTEST, SHORTEST, 1)))
