"""Where each row's vector is stored."""

import threading

import numpy as np

from pickwise.arrays import Array, Column, Ints
from pickwise.pool.segments import Locations
from pickwise.store.files import Folder


class Directory:
    """Apart from the pool's state, so that a cache that holds it does not keep the ids alive."""

    def __init__(self, folder: Folder, dim: int) -> None:
        self._folder, self._dim = folder, dim
        self.segments: list[str] = []
        self.segment, self._offset = Column(np.int32), Column(np.int32)
        self.fingerprint = Column(np.uint64)
        self._lock = threading.Lock()

    def add(self, segment: str, rows: Ints, fingerprints: Array) -> None:
        with self._lock:
            self.fingerprint.put(rows, fingerprints)
            self.segment.put(rows, len(self.segments))
            self._offset.put(rows, np.arange(len(rows)))
            self.segments.append(segment)

    def locate(self, rows: Ints) -> Locations:
        with self._lock:
            used, segment = np.unique(self.segment.values[rows], return_inverse=True)
            names = [self.segments[index] for index in used.tolist()]
            offset = self._offset.values[rows].astype(np.int64)
            fingerprints = self.fingerprint.values[rows]
        return Locations(self._folder, self._dim, names, segment, offset, fingerprints)
