"""How many more items a campaign may hand out, and at what cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Bools, Floats
from pickwise.campaign.answers import Answers
from pickwise.campaign.campaign import Campaign
from pickwise.store.events.campaign_pb2 import Displayed

_ROUNDING = 1e-9


def due(share: float, before: int, count: int) -> int:
    """How many of the next `count` slots keep a share on course, however small the displays."""
    return math.floor(share * (before + count) + _ROUNDING) - math.floor(share * before + _ROUNDING)


def _counted_votes(answers: Answers) -> int:
    """Final answers are free, unless they are all that an item has. They then count as one."""
    rows, finals = (np.fromiter(part, int) for part in (answers.finals, answers.finals.values()))
    return answers.vote_count - int(finals.sum() - np.sum(answers.votes_on_each(rows) == finals))


@dataclass(frozen=True)
class Budget:
    """What is left of the campaign's two budgets. One that is not set is infinite."""

    labels: float
    cost: float
    display_cost: float

    @classmethod
    def after_labels(cls, campaign: Campaign) -> Budget:
        state, settings = campaign.state, campaign.state.settings
        labels = settings.budget - _counted_votes(state.answers) if settings.budget else math.inf
        cost = (settings.cost_budget or math.inf) - state.tallies.spent
        return cls(labels, cost, settings.display_cost)

    @classmethod
    def after_leases(cls, campaign: Campaign, ahead: Sequence[Displayed] = ()) -> Budget:
        """Call it under the campaign's lock. `ahead` are displays that the state lacks so far."""
        left, leases = cls.after_labels(campaign), campaign.state.leases.live(campaign.now)
        costs = [cost for lease in leases if not lease.review for cost in lease.costs.values()]
        labels = left.labels - len(costs) - sum(len(display.slots) for display in ahead)
        cost = left.cost - sum(costs) - sum(display.cost for display in ahead)
        return cls(labels, cost, left.display_cost)

    def items(self, wanted: int) -> int:
        return int(max(min(wanted, self.labels), 0))

    def cost_left(self, max_cost: float = 0.0) -> float:
        """What the items of one more display may cost, under the request's own limit too."""
        return min(max_cost or math.inf, self.cost) * (1 + _ROUNDING) - self.display_cost

    def covers(self, costs: Floats) -> Bools:
        """Which of some items fit in one more display, if they are taken in their order."""
        return (np.cumsum(costs) <= self.cost_left()) & (np.arange(len(costs)) < self.labels)

    def affords(self, cost: float) -> bool:
        return self.labels > 0 and cost <= self.cost_left()
