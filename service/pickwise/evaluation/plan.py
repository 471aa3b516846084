"""The options of a comparison. docs/simulation.md describes each."""

from dataclasses import dataclass

from pickwise import limits
from pickwise.errors import InvalidError, listed

CLASSIFIERS = {"service": "the service's classifier", "logistic": "a fixed logistic regression"}


@dataclass(frozen=True)
class Plan:
    geometry: str
    seeds: tuple[int, ...]
    displays: int
    size: int
    holdout: float  # 0 with folds, or with a test set of the caller's
    folds: int
    pool_share: float
    wrong_labels: float
    one_at_a_time: bool
    classifier: str
    score_every: int

    def __post_init__(self) -> None:
        if not self.seeds or min(self.seeds) < 0 or len(set(self.seeds)) < len(self.seeds):
            raise InvalidError("seeds must be a count above 0, or distinct numbers from 0 up")
        limits.MAGNITUDE.check("displays", self.displays, 1)
        limits.DISPLAY_SIZE.check("size", self.size, 1)
        limits.MAGNITUDE.check("score_every", self.score_every, 1)
        limits.SHARE.check("wrong_labels", self.wrong_labels)
        if not 0 < self.pool_share <= 1:
            raise InvalidError(f"pool_share must be above 0 and at most 1, not {self.pool_share}")
        if self.classifier not in CLASSIFIERS:
            raise InvalidError(
                f"unknown classifier {self.classifier!r}; known: {listed(CLASSIFIERS)}"
            )
