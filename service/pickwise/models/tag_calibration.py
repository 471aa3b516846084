"""Turns each tag's scores into chances, by a logistic curve fitted to left-out scores (Platt)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from pickwise.arrays import Floats
from pickwise.threads import CancelCheck

USUAL_SLOPE = 1.5
_SLOPE_SPREAD = 0.5  # around the other tags' slopes, as a share of those
_LEAST_SLOPE = 0.02  # so that the order of the scores is kept
_STEPS = 16


@dataclass(frozen=True)
class TagCalibration:
    slopes: Floats
    intercepts: Floats

    def __call__(self, scores: Floats) -> Floats:
        chances: Floats = expit(self.slopes * scores + self.intercepts)
        return chances.astype("f4", copy=False)

    @classmethod
    def fit(
        cls, scores: Floats, tags: Floats, shares: Floats, check_cancelled: CancelCheck
    ) -> TagCalibration:
        """`shares` are each tag's among all the labels, of which `tags` may be an uneven sample."""
        count = len(tags)
        # Half a label on each side keeps a tag that is always or never there from being certain.
        wanted = (count * tags + 0.5) / (count + 1)
        seen, usual = wanted.mean(axis=0), USUAL_SLOPE
        slopes, intercepts = np.ones(len(seen), "f4"), logit(seen)
        for _ in range(_STEPS):
            check_cancelled()
            precision = (_SLOPE_SPREAD * max(usual, USUAL_SLOPE)) ** -2
            chances = expit(slopes * scores + intercepts)
            errors, curvature = chances - wanted, chances * (1 - chances)
            by_slope = (errors * scores).sum(axis=0) + precision * (slopes - usual)
            by_intercept, weighted = errors.sum(axis=0), curvature * scores
            both, level = weighted.sum(axis=0), curvature.sum(axis=0) + 1e-3
            steep = (weighted * scores).sum(axis=0) + precision - both * both / level
            step = ((by_slope - both * by_intercept / level) / steep).clip(-1, 1)
            step = np.minimum(step, slopes - _LEAST_SLOPE)
            slopes = slopes - step
            intercepts = intercepts - ((by_intercept - both * step) / level).clip(-2, 2)
            evidence = 1 - precision / np.maximum(steep, precision)
            usual = float(evidence @ slopes + USUAL_SLOPE) / float(evidence.sum() + 1)
        favoured = logit(seen) - logit((count * shares + 0.5) / (count + 1))
        return cls(slopes.astype("f4"), (intercepts - favoured).astype("f4"))
