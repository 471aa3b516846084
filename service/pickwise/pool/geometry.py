"""Brings a pool's vectors to the space in which they are compared, at about length 1."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Floats, squared_norms

EMBEDDING, FEATURES = "embedding", "features"
_FARTHEST = 1e3  # bounds a value far outside those that the scale was measured on


@dataclass(frozen=True)
class Geometry:
    kind: str
    mean: Floats
    scale: Floats

    @classmethod
    def measure(cls, kind: str, raw: Floats) -> "Geometry":
        mean = raw.mean(axis=0, dtype="f8").astype("f4")
        centred = raw - mean
        variance = np.einsum("ij,ij->j", centred, centred, dtype="f8") / len(raw)
        if kind == EMBEDDING:
            variance[:] = variance.mean()
        spread = np.sqrt(np.where(variance > 1e-44, variance, 1) * len(mean))
        return cls(kind, mean, (1 / spread).astype("f4"))

    def apply(self, raw: Floats) -> Floats:
        vectors: Floats = raw - self.mean
        vectors *= self.scale
        np.clip(vectors, -_FARTHEST, _FARTHEST, out=vectors)
        if self.kind == EMBEDDING:
            vectors *= 1 / np.sqrt(np.maximum(squared_norms(vectors), 1e-12))[:, None]
        return vectors
