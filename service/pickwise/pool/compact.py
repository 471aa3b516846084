"""The copy of the vectors that is held in memory, and the one fast operation on it."""

import os
from dataclasses import dataclass

import numpy as np
import torch

from pickwise.arrays import Array, Floats, Ints, blocks, squared_norms

# Without these instructions torch multiplies 8-bit integers more slowly than floats.
_HAS_VNNI = bool(torch.cpu.get_capabilities().get("avx512_vnni"))


def device() -> torch.device:
    """Read from the environment, so that each Dask worker can have its own."""
    return torch.device(os.environ.get("PICKWISE_DEVICE", "cpu"))


def fast_integers() -> bool:
    return _HAS_VNNI and device().type == "cpu"


def _integer_products(a: Array, b: Array) -> Array:
    if a.shape[1] == 1:  # torch misreads the strides of a single column
        return np.outer(a.astype("i4"), b)
    return torch._int_mm(torch.from_numpy(a), torch.from_numpy(b).T).numpy()


def _quantise(vectors: Floats) -> tuple[Array, Floats]:
    steps = np.abs(vectors).max(axis=1, initial=1e-30) / 127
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

    def __add__(self, other: "Compact") -> "Compact":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Compact(*map(np.concatenate, pairs))

    def vectors(self) -> Floats:
        return self.codes * self.steps[:, None] if self.codes.dtype == np.int8 else self.codes

    def alike(self, vectors: Floats) -> "Compact":
        """Other vectors, in the form that is quickest to multiply with these."""
        as_bytes = self.codes.dtype == np.int8 and fast_integers()
        return Compact.of(np.ascontiguousarray(vectors, "f4"), exact=not as_bytes)

    def inner(self, other: "Compact") -> Floats:
        """`vectors() @ other.vectors().T`. If these are bytes, so must the others be."""
        if other.codes.dtype != np.int8:
            products: Floats = self.codes @ other.codes.T
            return products
        if self.codes.dtype == np.int8:
            products = _integer_products(self.codes, other.codes).astype("f4")
            products *= self.steps[:, None]
        else:
            where, products = device(), np.empty((len(self.codes), len(other.codes)), "f4")
            weights = torch.tensor(self.codes.T, device=where).contiguous()
            size = 2**17 // self.codes.shape[1] if where.type == "cpu" else len(other.codes)
            for block in blocks(len(other.codes), size):
                floats = torch.from_numpy(other.codes[block]).to(where).float()
                products[:, block] = (floats @ weights).cpu().numpy().T
        products *= other.steps
        return products

    def project(self, directions: Floats) -> Floats:
        """`vectors() @ directions.T`, column-major."""
        return self.alike(directions).inner(self).T


class Nearest:
    """Finds the nearest of some centres, as the one with the largest x.c - |c|^2 / 2."""

    def __init__(self, centres: Floats) -> None:
        self._centres, self._halves = centres, squared_norms(centres) / 2
        # In few dimensions cells are closer together than a byte can tell, and floats are cheap.
        self._as_bytes = fast_integers() and centres.shape[1] >= 64
        self._step = max(float(np.abs(centres).max()), 1e-30) / 127
        self._codes = np.rint(centres / self._step).astype(np.int8)

    def __call__(self, compact: Compact) -> Ints:
        nearest = np.empty(len(compact.codes), np.int16)
        for block in blocks(len(nearest), max(2**17 // len(self._centres), 128)):
            part = compact[block]
            if part.codes.dtype == np.int8 and self._as_bytes:
                exact = _integer_products(part.codes, self._codes)
                scores = np.multiply(exact, (part.steps * self._step)[:, None], dtype="f4")
            else:
                scores = part.vectors() @ self._centres.T
            scores -= self._halves
            nearest[block] = scores.argmax(axis=1)
        return nearest
