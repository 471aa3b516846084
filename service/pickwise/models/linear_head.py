"""What the heads that selection uses have in common."""

from dataclasses import dataclass
from functools import cached_property

from scipy.sparse import csr_array

from pickwise.arrays import Floats, Ints
from pickwise.models.travelling import Travelling
from pickwise.pool.compact import Directions


@dataclass(frozen=True)
class LinearHead[Name, Labels: (Ints, csr_array)](Travelling):
    classes: tuple[Name, ...]
    weights: Floats  # a row for each class, then any row for the rejects; the intercept is last
    labels: Labels  # that it was fitted to

    @property
    def nbytes(self) -> int:
        return self.weights.nbytes

    @cached_property
    def _slopes(self) -> Directions:
        return Directions(self.weights[:, :-1])

    def __getstate__(self) -> dict[str, object]:
        """A Dask worker only predicts."""
        return super().__getstate__() | {"labels": self.labels[:0]}
