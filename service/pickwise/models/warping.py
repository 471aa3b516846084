"""Brings numbers of any units or skew to a scale on which their errors are about normal."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Floats

_KNEES = (0.1, 1.0)  # as shares of the median distance from the origin
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
_LEAST_TAMED, _FAR = 10, 3.0  # labels, and times the range of the others
_REACH = 0.5  # of the labels' range: how far past them a bent number may be predicted


@dataclass(frozen=True)
class Warp:
    """`(value - origin) / unit`, then its asinh if `bends`, and then standardised."""

    origin: float
    unit: float
    bends: bool
    centre: float
    spread: float
    low: float  # the labels' range, before the last step
    high: float
    sign: int  # 1 or -1 if no label has the other, and then no prediction does; else 0

    @classmethod
    def of(cls, values: Floats, origin: float, unit: float, bends: bool) -> Warp:
        plain = (values - origin) / unit
        bent = np.arcsinh(plain) if bends else plain
        spread = float(bent.std()) or 1.0
        sign = int(values.max() > 0) - int(values.min() < 0)
        low, high = float(plain.min()), float(plain.max())
        return cls(origin, unit, bends, float(bent.mean()), spread, low, high, sign)

    def apply(self, values: Floats) -> Floats:
        plain = (values - self.origin) / self.unit
        return np.asarray(
            ((np.arcsinh(plain) if self.bends else plain) - self.centre) / self.spread
        )

    def restore(self, means: Floats, deviations: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation, in the labels' units, of normal warped numbers."""
        means = self.centre + self.spread * means.astype("f8")
        deviations = self.spread * deviations.astype("f8")
        if self.bends:
            room = _REACH * (self.high - self.low)
            ends = np.arcsinh([self.low - room, self.high + room])
            plain = np.sinh(np.clip(means[:, None] + deviations[:, None] * _NODES, *ends))
            weights = _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
            means = plain @ weights
            spreads = np.sqrt(np.square(plain - means[:, None]) @ weights)
            deviations = np.maximum(
                spreads, deviations
            )  # sinh never shrinks them, but clipping can
        values = self.origin + self.unit * means
        if self.sign:
            values = self.sign * np.maximum(self.sign * values, 0)
        return values, self.unit * deviations


def tamed(values: Floats) -> Floats:
    """Draws in the few that are far from all the rest, as a slip of the finger would be."""
    few = 1 + len(values) // 100
    if len(values) < _LEAST_TAMED:
        return values
    low, high = np.sort(values)[[few, -1 - few]]
    room = _FAR * (high - low)
    return values.clip(low - room, high + room) if room else values


def warps(values: Floats) -> list[Warp]:
    """The straight one, and then some that draw in the upper tail, the lower one, or both."""
    low, middle, high = np.quantile(values, [0, 0.5, 1]).tolist()
    found = [Warp.of(values, middle, (high - low) or abs(middle) or 1.0, False)]
    for origin in (low, high, middle) if high > low else ():
        distances = np.abs(values - origin)
        usual = max(float(np.median(distances[distances > 0])), 1e-30 * (high - low))
        knees = (3.0,) if origin == middle else _KNEES
        found += (Warp.of(values, origin, knee * usual, True) for knee in knees)
    return found
