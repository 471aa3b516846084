"""The copy of the vectors that is held in memory, and the one fast operation on it."""

import os
from dataclasses import dataclass

import numpy as np
import torch

from pickwise.arrays import Array, Floats, Ints, blocks, squared_norms

# Without these instructions torch multiplies 8-bit integers more slowly than floats.
FAST_INTEGERS = bool(torch.cpu.get_capabilities().get("avx512_vnni"))


def device() -> torch.device:
    """Read from the environment, so that each Dask worker can have its own."""
    return torch.device(os.environ.get("PICKWISE_DEVICE", "cpu"))


def _quantise(vectors: Floats) -> tuple[Array, Floats]:
    steps = np.maximum(np.abs(vectors).max(axis=1), 1e-30) / 127
    scaled = vectors * (1 / steps)[:, None]
    return np.rint(scaled, out=scaled).astype(np.int8), steps


@dataclass(frozen=True)
class Compact:
    """Row i is `codes[i] * steps[i]`: float32 as it is, or one byte for each number."""

    codes: Array
    steps: Floats
    norms: Floats  # squared

    @classmethod
    def of(cls, vectors: Floats, *, exact: bool = True) -> "Compact":
        codes, steps = (vectors, np.ones(len(vectors), "f4")) if exact else _quantise(vectors)
        return cls(codes, steps, squared_norms(vectors))

    def __getitem__(self, part: slice | Ints) -> "Compact":
        return Compact(self.codes[part], self.steps[part], self.norms[part])

    def vectors(self) -> Floats:
        return self.codes * self.steps[:, None] if self.codes.dtype == np.int8 else self.codes

    def project(self, directions: Floats) -> Floats:
        """`vectors() @ directions.T`, column-major."""
        directions = np.ascontiguousarray(directions, "f4")
        if self.codes.dtype != np.int8:
            return (directions @ self.codes.T).T
        where = device()
        if FAST_INTEGERS and where.type == "cpu":
            codes, steps = _quantise(directions)
            exact = torch._int_mm(torch.from_numpy(codes), torch.from_numpy(self.codes).T).numpy()
            products = np.multiply(exact, steps[:, None], dtype="f4")
        else:
            products = np.empty((len(directions), len(self.codes)), "f4")
            weights = torch.tensor(directions.T, device=where).contiguous()
            size = 2**17 // directions.shape[1] if where.type == "cpu" else len(self.codes)
            for block in blocks(len(self.codes), size):
                floats = torch.from_numpy(self.codes[block]).to(where).float()
                products[:, block] = (floats @ weights).cpu().numpy().T
        products *= self.steps
        return np.transpose(products)


class Nearest:
    """Finds the nearest of some centres, as the one with the largest x.c - |c|^2 / 2."""

    def __init__(self, centres: Floats) -> None:
        self._centres, self._halves = centres, squared_norms(centres) / 2
        self._step = max(float(np.abs(centres).max()), 1e-30) / 127
        self._codes = torch.from_numpy(np.rint(centres / self._step).astype(np.int8)).T

    def __call__(self, compact: Compact) -> Ints:
        nearest = np.empty(len(compact.codes), np.int16)
        for block in blocks(len(nearest), max(2**17 // len(self._centres), 128)):
            part = compact[block]
            if part.codes.dtype == np.int8 and FAST_INTEGERS:
                exact = torch._int_mm(torch.from_numpy(part.codes), self._codes).numpy()
                scores = np.multiply(exact, (part.steps * self._step)[:, None], dtype="f4")
            else:
                scores = part.vectors() @ self._centres.T
            scores -= self._halves
            nearest[block] = scores.argmax(axis=1)
        return nearest
