"""A pool's map for one epoch: its geometry, its cells, and how they lie to one another.

A cell is one item in a small pool, and a k-means centroid in a large one. Whatever would be too
costly for every item (the neighbour graph, smoothing, clusters) is worked out for the cells.
"""

import contextlib
import zlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pickwise.arrays import (
    NO_ROWS,
    Array,
    Floats,
    Ints,
    joined,
    row_blocks,
    squared_distances,
    squared_norms,
    traceable,
)
from pickwise.errors import UnavailableError
from pickwise.pool.cache import CACHE
from pickwise.pool.clustering import kmeans, nearest_among, squared_gaps
from pickwise.pool.compact import Compact, Nearest
from pickwise.pool.directory import Directory
from pickwise.pool.geometry import ARRAYS, Geometry
from pickwise.pool.segments import Locations
from pickwise.store.events.pool_pb2 import EpochStarted
from pickwise.store.files import Folder

CLUSTERS = 50
GRAPH_NEIGHBOURS = 40
SMOOTHING_NEIGHBOURS = 10


@dataclass(frozen=True)
class Clusters:
    centroids: Floats
    of_cell: Ints


@dataclass(frozen=True)
class Block:
    """Some vectors, placed on an atlas."""

    atlas: Atlas
    rows: Ints  # -1 for a vector that is not in the pool
    compact: Compact
    cell: Ints
    gap: Floats  # squared distance to the cell's centre

    @classmethod
    def joined(cls, parts: Sequence[Block]) -> Block:
        if len(parts) == 1:
            return parts[0]
        rows, cell, gap = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("rows", "cell", "gap")
        )
        return cls(parts[0].atlas, rows, joined([part.compact for part in parts]), cell, gap)

    def __getitem__(self, part: slice | Ints) -> Block:
        return Block(
            self.atlas, self.rows[part], self.compact[part], self.cell[part], self.gap[part]
        )

    def smoothed(self) -> Floats:
        smoothed = self.atlas.surroundings[self.cell]
        smoothed += self.compact.vectors()
        smoothed *= self.atlas.stretch
        return smoothed


class Atlas:
    directory: Directory  # only on the server, which holds the pool's state

    def __init__(self, folder: Folder, epoch: int, kind: str, arrays: dict[str, Array]) -> None:
        self.folder, self.epoch, self.arrays = folder, epoch, arrays
        self.geometry = Geometry(kind, *(arrays[name] for name in ARRAYS))
        self.seed, self.source = int(arrays["seed"]), int(arrays["source"])
        self.exact = "exemplars" not in arrays
        self.centres: Floats = arrays["centres"]
        self.neighbours: Ints = arrays["neighbours"]  # of each cell, nearest first, itself included
        self.gaps: Floats = arrays["gaps"]  # squared distances to those
        self.surroundings: Floats = arrays["surroundings"]
        self.stretch = float(arrays["stretch"])
        self.nbytes = sum(array.nbytes for array in arrays.values())
        self._memos: dict[Hashable, Any] = {}

    @classmethod
    def build(
        cls, folder: Folder, epoch: int, kind: str, event: EpochStarted, directory: Directory
    ) -> Atlas:
        # The file may be of another history of the log, from before a restore.
        arrays, source = folder.cached(f"{epoch}.atlas"), zlib.crc32(event.SerializeToString())
        if arrays is None or arrays["source"] != source:
            arrays = _atlas_arrays(kind, event, lambda rows: directory.locate(rows).read())
            arrays["source"] = np.array(source)
            folder.keep(f"{epoch}.atlas", arrays)
        atlas = cls(folder, epoch, kind, arrays)
        atlas.directory = directory
        return atlas

    def __reduce__(self) -> tuple[Any, ...]:
        """A Dask worker reads the atlas from the shared folder."""
        if not (self.folder.cache / f"{self.epoch}.atlas").exists():
            self.folder.keep(f"{self.epoch}.atlas", self.arrays)
        return _from_folder, (self.folder, self.epoch, self.geometry.kind, self.source)

    def memo[T](self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._memos:
            self._memos[key] = make()
        value: T = self._memos[key]
        return value

    def place(
        self, vectors: Floats, rows: Ints, cell: Ints | None = None, *, exact: bool = True
    ) -> Block:
        """`vectors` have been through the geometry. With `exact` off they are held as bytes."""
        compact = Compact.of(vectors, exact=exact)
        if cell is None:
            cell = self._cells_of(vectors, compact, rows)
        return Block(self, rows, compact, cell, squared_gaps(vectors, self.centres, cell))

    def read(self, locations: Locations, rows: Ints, cell: Ints | None = None) -> Block:
        return self.place(self.geometry.apply_in_place(locations.read()), rows, cell)

    @traceable
    def cells_in_large_pool(self, vectors: Floats) -> Ints:
        return self._cells_of(vectors, Compact.of(vectors), NO_ROWS)

    def _cells_of(self, vectors: Floats, compact: Compact, rows: Ints) -> Ints:
        if not self.exact:  # from the bytes, so that an item's cell is the same however it is held
            return self._nearest(compact.in_bytes())
        cell = self._own_cells(rows)
        moved = np.flatnonzero((self.centres[cell] != vectors).any(axis=1))
        cell[moved] = self._nearest(compact[moved])
        return cell

    def _own_cells(self, rows: Ints) -> Ints:
        """Right for the items that were in a small pool when the epoch began."""
        return np.searchsorted(self.arrays["exemplar_rows"][:-1], rows).astype(np.int16)

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest(self.centres)

    def nearest_cells(self, vectors: Floats, count: int) -> Ints:
        """Up to `count` for each vector, in no order."""
        return self._nearest.several(Compact.of(vectors, exact=False), count)

    @cached_property
    def cells(self) -> Block:
        """The item that stands for each cell."""
        vectors = self.arrays.get("exemplars", self.centres)
        return self.place(vectors, self.arrays["exemplar_rows"], np.arange(len(vectors)))

    @cached_property
    def sample(self) -> Block:
        if self.exact:
            return self.cells
        return self.place(self.arrays["sample"], self.arrays["sample_rows"])

    def usual_items(self, limit: int) -> Block:
        """Every nth item of the sample, so that there are no more than `limit`."""
        return self.sample[:: len(self.sample.rows) // limit + 1]

    @cached_property
    def spacing(self) -> Floats:
        """Added to an item's gap, this measures how far it is from its neighbours."""
        if self.exact:
            return np.asarray(self.gaps[:, : SMOOTHING_NEIGHBOURS + 1].mean(axis=1))
        return np.zeros(len(self.centres), "f4")

    def clusters(self, count: int = CLUSTERS) -> Clusters:
        def make() -> Clusters:
            centroids = kmeans(self.centres, count, self.seed)
            return Clusters(centroids, squared_distances(self.centres, centroids).argmin(axis=1))

        return self.memo(("clusters", count), make)


def _atlas_arrays(
    kind: str, event: EpochStarted, read: Callable[[Ints], Floats]
) -> dict[str, Array]:
    geometry = Geometry(kind, *(np.frombuffer(getattr(event, name), "<f4") for name in ARRAYS))
    rows = np.frombuffer(event.exemplar_rows, "<i8")
    arrays: dict[str, Array] = {"seed": np.array(event.seed), "exemplar_rows": rows}
    arrays |= geometry.arrays
    centres = geometry.apply_in_place(read(rows))
    if event.centroids:
        sample_rows = np.frombuffer(event.sample_rows, "<i8")
        sample = geometry.apply_in_place(read(sample_rows))
        arrays |= {"exemplars": centres, "sample_rows": sample_rows, "sample": sample}
        centres = np.frombuffer(event.centroids, "<f4").reshape(len(rows), -1).copy()
    gaps, neighbours = nearest_among(centres, centres, GRAPH_NEIGHBOURS + 1)
    others = neighbours[:, min(1, len(rows) - 1) : SMOOTHING_NEIGHBOURS + 1]

    def neighbours_mean(vectors: Floats) -> Floats:
        total = np.zeros_like(vectors)
        for part in row_blocks(*vectors.shape):
            for column in others[part].T:
                total[part] += vectors[column]
        total /= others.shape[1]
        return total

    # Two hops in a small pool. In a large one the step from an item to its centroid is the first.
    surroundings = neighbours_mean(centres)
    surroundings += centres
    surroundings /= 2
    if event.centroids:
        vectors, cell = sample, squared_distances(sample, centres).argmin(axis=1)
    else:
        surroundings = neighbours_mean(surroundings)
        vectors, cell = centres, np.arange(len(centres))
    plain, smoothed = squared_norms(vectors).sum() + 1e-9, 0
    for part in row_blocks(*vectors.shape):
        around = surroundings[cell[part]]
        smoothed += squared_norms(vectors[part] + around).sum()
    ratio = plain / (smoothed + 1e-9)
    stretch = np.sqrt(ratio)
    return arrays | {
        "centres": centres,
        "neighbours": neighbours.astype(np.int16),
        "gaps": gaps,
        "surroundings": surroundings,
        "stretch": np.asarray(stretch),
    }


def _from_folder(folder: Folder, epoch: int, kind: str, source: int) -> Atlas:
    def load() -> Atlas:
        arrays = folder.cached(f"{epoch}.atlas")
        if arrays is None or arrays["source"] != source:
            with contextlib.suppress(OSError):  # so that the server writes it again
                (folder.cache / f"{epoch}.atlas").unlink()
            raise UnavailableError(
                f"a worker cannot read {folder.cache}; workers must share the server's data folder"
            )
        return Atlas(folder, epoch, kind, arrays)

    return CACHE.get((folder.uid, epoch, source, "atlas"), load)
