"""The slots that a draw fills. They refuse any pick that would spoil a display."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Bools, Floats
from pickwise.terms.context import Context
from pickwise.terms.items import Items
from pickwise.threads import CancelCheck, never_cancelled

_HUGE = 1e30  # stands for an infinite merit, which could not be barred


@dataclass(frozen=True)
class Candidates:
    """The shortlist. Each array is read-only and has a row for each of `items`."""

    items: Items
    log_membership: Floats
    noise: Floats  # what was added to the log membership to draw the shortlist
    stands_for: Floats  # one over the chance of being shortlisted
    probabilities: Floats | None  # of the class task; None without any, or with too many to hold

    def __post_init__(self) -> None:
        for array in (self.log_membership, self.noise, self.stands_for):
            array.flags.writeable = False


class Slots:
    """The places in a display. The engine's own also see to costs, jitter and near copies."""

    def __init__(
        self,
        candidates: Candidates,
        pending: Items,
        allowed: Bools,
        count: int,
        rng: np.random.Generator,
        check_cancelled: CancelCheck = never_cancelled,
    ) -> None:
        self._count = count
        self.pending = pending  # leased, rejected, or already in this display
        self.rng, self.check_cancelled = rng, check_cancelled
        self._candidates, self._barred = candidates, np.where(allowed, 0.0, -np.inf)
        self._taken: dict[int, float] = {}  # the variance that each pick removes

    @property
    def count(self) -> int:
        """For a draw that defers copies, it grows when a pick proves to be a near copy."""
        return self._count

    @property
    def filled(self) -> int:
        return len(self._taken)

    @property
    def open(self) -> Bools:
        """Which candidates the next slot may take. None may once the display is full."""
        return (self._barred > -np.inf) & (self.filled < self._count)

    def best(
        self, merit: Floats | float, strength: float = 1, among: slice = slice(None)
    ) -> int | None:
        """The open candidate with the most `merit + strength * log membership`, if any is open.

        Under a cost limit, the log of each candidate's cost is taken off. With `among`, both
        `merit` and the result refer to that slice of the candidates.
        """
        if self.filled >= self._count:
            return None
        scores = strength * self._log_membership(among)
        scores += self._barred[among]
        bounded = np.maximum(merit, -_HUGE)
        scores += np.minimum(bounded, _HUGE)
        best = int(scores.argmax())
        if math.isnan(scores[best]):
            raise ValueError("a merit is NaN")
        return best if scores[best] > -np.inf else None

    def take(self, pick: int, variance_removed: float = 0.0) -> None:
        """Puts an open candidate in the next slot."""
        self.check_cancelled()
        pick = operator.index(pick)
        if self.filled >= self._count:
            raise ValueError(f"took more than its {self._count} slots")
        if not 0 <= pick < len(self._barred):
            raise ValueError("took a position that is not among the candidates")
        if pick in self._taken:
            raise ValueError("took a candidate twice")
        if self._barred[pick] == -np.inf:
            raise ValueError("took a candidate that is not open")
        if not 0 <= variance_removed < _HUGE:
            raise ValueError(f"gave the variance_removed {variance_removed}")
        self._taken[pick], self._barred[pick] = float(variance_removed), -np.inf
        self._after_take(pick)

    # The rest is for the engine.

    def fill_by(
        self, fill: Callable[[Slots, Candidates, Context], None], context: Context
    ) -> dict[int, float]:
        """The picks in order, with the variance that each removes."""
        fill(self, self._candidates, context)
        if self.open.any():
            raise ValueError("returned while a slot was empty and a candidate was open")
        return self._taken

    def close(self) -> None:
        """Stops a draw that was given up on, at its next pick."""
        self._count = 0

    def _log_membership(self, among: slice) -> Floats:
        """For the next slot."""
        return self._candidates.log_membership[among]

    def _after_take(self, pick: int) -> None:
        """May bar candidates and add slots."""
