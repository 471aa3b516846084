"""The copy of the vectors that is held in memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pickwise.arrays import Array, Floats, Ints, blocks, fastest_order, squared_norms
from pickwise.pool.products import BYTE_LEVELS, Weights, multiply, quantise, restore

FEW_DIMENSIONS = 64


class Directions:
    """Vectors that many others are projected on, and so are rounded only once."""

    def __init__(self, vectors: Floats) -> None:
        self.vectors = np.asarray(vectors, "f4")

    @cached_property
    def weights(self) -> Weights:
        return Weights.of(self.vectors)


@dataclass(frozen=True)
class Compact:
    """Vectors in float32 as they are, or with one byte for each number and a step for each row."""

    codes: Array
    steps: Floats
    norms: Floats  # squared

    @classmethod
    def of(cls, vectors: Floats, *, exact: bool = True) -> Compact:
        whole = cls(vectors, np.ones(len(vectors), "f4"), squared_norms(vectors))
        return whole if exact else whole.in_bytes()

    def in_bytes(self) -> Compact:
        return Compact(*quantise(self.codes, BYTE_LEVELS), self.norms) if self.is_exact else self

    def __getitem__(self, part: slice | Ints) -> Compact:
        codes = self.codes[part] if isinstance(part, slice) else self.codes.take(part, axis=0)
        return Compact(codes, self.steps[part], self.norms[part])

    @property
    def is_exact(self) -> bool:
        return bool(self.codes.dtype != np.uint8)

    def vectors(self) -> Floats:
        return self.codes if self.is_exact else restore(self.codes, self.steps)

    def project(self, directions: Directions) -> Floats:
        """`vectors() @ directions.T`, in the fastest order."""
        order = fastest_order(len(directions.vectors))
        if self.is_exact:
            return np.asarray(self.codes @ directions.vectors.T, order=order)
        products = multiply(self.codes, directions.weights)
        if order == "F":
            return np.asarray(np.multiply(products.T, self.steps, order="C").T)
        products *= self.steps[:, None]
        return products


class Nearest:
    """Finds the nearest of some centres, as the one with the largest x.c - |c|^2 / 2."""

    def __init__(self, centres: Floats) -> None:
        self._centres, self._halves = Directions(centres), squared_norms(centres) / 2

    def __call__(self, compact: Compact) -> Ints:
        nearest = np.empty(len(compact.codes), np.int16)
        for block in blocks(len(nearest), max(2**17 // len(self._halves), 128)):
            nearest[block] = self._scores(compact[block]).argmax(axis=1)
        return nearest

    def several(self, compact: Compact, count: int) -> Ints:
        count = min(count, len(self._halves))
        return np.argpartition(self._scores(compact), -count, axis=1)[:, -count:]

    def _scores(self, compact: Compact) -> Floats:
        # In few dimensions cells lie closer than a byte can tell, and floats are cheap.
        if compact.codes.shape[1] < FEW_DIMENSIONS:
            compact = Compact(compact.vectors(), compact.steps, compact.norms)
        scores = compact.project(self._centres)
        scores -= self._halves
        return scores
