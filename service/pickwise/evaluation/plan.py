"""The options of a comparison. docs/simulation.md describes each."""

from dataclasses import dataclass
from numbers import Integral

from pickwise import limits
from pickwise.errors import InvalidError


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
    classifier: str  # a name, or the caller's estimator as it prints
    score_every: int
    start: int
    start_per_class: int
    start_rows: tuple[int, ...]
    task: str

    def __post_init__(self) -> None:
        if not self.seeds or min(self.seeds) < 0 or len(set(self.seeds)) < len(self.seeds):
            raise InvalidError("seeds must be a count above 0, or distinct numbers from 0 up")
        limits.MAGNITUDE.check("displays", self.displays, 1)
        limits.DISPLAY_SIZE.check("size", self.size, 1)
        limits.MAGNITUDE.check("score_every", self.score_every, 1)
        limits.SHARE.check("wrong_labels", self.wrong_labels)
        if not 0 < self.pool_share <= 1:
            raise InvalidError(f"pool_share must be above 0 and at most 1, not {self.pool_share}")
        for name, count in {"start": self.start, "start_per_class": self.start_per_class}.items():
            if not isinstance(count, Integral) or count < 0:
                raise InvalidError(
                    f"{name} must be a number of labels, not {repr(count)[:60]};"
                    " for given rows, use start_rows"
                )
        if sum(map(bool, (self.start, self.start_per_class, self.start_rows))) > 1:
            raise InvalidError("give only one kind of starting labels")
