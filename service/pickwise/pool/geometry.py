"""Brings a pool's vectors to the space in which they are compared, at about length 1.

Strays have no say in the centre or the scale, and stay far out but within a few lengths.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from pickwise.arrays import Floats, row_blocks, squared_norms
from pickwise.pool.noise import Crowd, Noise, crowd_of, densest
from pickwise.pool.outliers import bulk_limit, has_heavy_tail
from pickwise.threads import parallel

EMBEDDING, FEATURES = "embedding", "features"
ARRAYS = ("mean", "scale", "origin", "knee")
_FARTHEST = 1e3  # so that an embedding's squares fit a float32
_LARGEST = 1e30
_FENCE = 12.0  # standard deviations, beyond which a feature grows as its logarithm
_LONGEST = 4.0  # the same for the length of a row of features
_MEDIAN_SAMPLE = 256  # embeddings


@dataclass(frozen=True)
class Geometry:
    """A feature with a heavy tail is bent first, to asinh((x - origin) / knee)."""

    kind: str
    mean: Floats
    scale: Floats
    origin: Floats
    knee: Floats  # 0 for a column that is not bent

    @classmethod
    def measure(cls, kind: str, raw: Floats) -> Geometry:
        mean, variance, origin, knee = (_embedding if kind == EMBEDDING else _features)(raw)
        scale = 1 / np.sqrt(np.where(variance > 1e-44, variance, 1) * len(mean))
        return cls(kind, *(array.astype("f4") for array in (mean, scale, origin, knee)))

    @property
    def arrays(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in ARRAYS}

    @property
    def usual_length(self) -> float:
        """Of an embedding, as it was sent."""
        return float(np.hypot(np.linalg.norm(self.mean.astype("f8")), 1 / self.scale[0]))

    def apply(self, raw: Floats) -> Floats:
        vectors: Floats = raw - self.mean
        if len(bent := np.flatnonzero(self.knee)):
            values = _bent(raw[:, bent] - self.origin[bent], self.knee[bent])
            vectors[:, bent] = values - self.mean[bent]
        vectors *= self.scale
        if self.kind == EMBEDDING:
            np.clip(vectors, -_FARTHEST, _FARTHEST, out=vectors)
            vectors *= 1 / np.sqrt(np.maximum(squared_norms(vectors), 1e-12))[:, None]
            return vectors
        fence = _FENCE / len(self.mean) ** 0.5
        if (far := np.abs(vectors) > fence).any():
            vectors[far] = np.copysign(_log_beyond(np.abs(vectors[far]), fence), vectors[far])
        lengths = np.sqrt(squared_norms(vectors))
        long = lengths > _LONGEST
        vectors[long] *= (_log_beyond(lengths[long], _LONGEST) / lengths[long])[:, None]
        return vectors

    def apply_in_place(self, raw: Floats) -> Floats:
        for part in row_blocks(*raw.shape):
            raw[part] = self.apply(raw[part])
        return raw


def _log_beyond(sizes: Floats, start: float) -> Floats:
    """Goes on from `start` with a slope of 1, and keeps the order."""
    shortened: Floats = start * (1 + np.log(np.minimum(sizes, _LARGEST) / start))
    return shortened


def _bent(centred: Floats, knee: Floats) -> Floats:
    with np.errstate(over="ignore"):
        bent: Floats = np.arcsinh((centred / knee).clip(-_LARGEST, _LARGEST))
    return bent


def _ascending(deviations: Floats) -> Floats:
    ordered = np.sort(deviations)
    return ordered[ordered.searchsorted(np.float32(0), "right") :]


def _embedding(raw: Floats) -> Floats:
    """Each column's mean, variance, origin and knee. A stray is a whole row."""
    some = np.random.default_rng(0).choice(len(raw), min(_MEDIAN_SAMPLE, len(raw)), replace=False)
    median = np.median(raw[some], axis=0)

    def of_part(part: slice) -> Floats:
        centred = raw[part] - median
        return np.asarray(np.einsum("ij,ij->i", centred, centred, dtype="f8"))

    parts = list(row_blocks(*raw.shape))
    squares = np.concatenate(parallel(of_part, parts))
    distances = np.sqrt(squares)
    bulk = distances <= bulk_limit(_ascending(distances), len(raw))
    mean = raw.mean(axis=0, dtype="f8", where=True if bulk.all() else bulk[:, None])
    variance = (squares[bulk].mean() - np.square(mean - median).sum()) / len(mean)
    return np.array([mean, np.full(len(mean), variance), *np.zeros((2, len(mean)))])


def _features(raw: Floats) -> Floats:
    """Each column's mean, variance, origin and knee."""

    def of_column(ordered: Floats) -> tuple[tuple[float, ...], Crowd | None]:
        deviations = _from_median(ordered)
        return _feature(ordered, deviations), crowd_of(ordered, deviations)

    def of_part(part: slice) -> list[tuple[tuple[float, ...], Crowd | None]]:
        return list(map(of_column, np.sort(np.ascontiguousarray(raw[:, part].T))))

    columns = list(chain.from_iterable(parallel(of_part, list(row_blocks(*raw.T.shape)))))
    measures = np.array([measure for measure, _ in columns])
    if candidates := {column: crowd for column, (_, crowd) in enumerate(columns) if crowd}:
        noise = Noise(raw, candidates)
        for column, crowd in noise.crowds.items():
            ordered = np.sort(raw[:, column])
            ordered[crowd.holds(ordered)] = crowd.centre
            mean, variance, origin, knee = _feature(ordered, _from_median(ordered))
            if not variance:  # nothing but noise, which stays small beside the other columns
                variance = noise.usual_deviation**2
            elif not knee:
                variance += crowd.spread**2
            measures[column] = mean, variance, origin, knee
    return measures.T


def _from_median(ordered: Floats) -> Floats:
    return _ascending(np.abs(ordered - ordered[len(ordered) // 2]))


def _feature(ordered: Floats, deviations: Floats) -> tuple[float, ...]:
    origin = knee = np.float32(0)
    if has_heavy_tail(deviations, len(ordered)):
        # The origin is where the values crowd: near 0 for amounts, in the middle for errors.
        origin = densest(ordered, len(ordered) // 4)
        deviations = _ascending(np.abs(ordered - origin))
        knee = deviations[len(deviations) // 5]
        ordered = _bent(ordered - origin, np.asarray(knee))
        deviations = _from_median(ordered)
    from_median = np.abs(ordered - ordered[len(ordered) // 2])
    bulk = ordered[from_median <= bulk_limit(deviations, len(ordered))].astype("f8")
    return bulk.mean(), bulk.var(), float(origin), float(knee)
