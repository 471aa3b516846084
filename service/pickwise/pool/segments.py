"""Vectors on disk: immutable files of float32 rows, checked against the log on every read."""

import functools
import hashlib
import io
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pickwise.arrays import Array, Floats, Ints, blocks
from pickwise.errors import DamagedError
from pickwise.store.base import check_format
from pickwise.store.files import Folder, read_errors

SEGMENT_VERSION = 1
SEGMENT_SUFFIX = ".vectors"
_HEADER = struct.Struct("<8sII")  # magic, version, dimension
_MAGIC = b"PWVECTOR"


@functools.lru_cache(16)
def _multipliers(dim: int) -> Array:
    return np.asarray(np.frombuffer(hashlib.shake_128(_MAGIC).digest(16 * dim), "<u8") | 1)


def fingerprints(vectors: Floats) -> Array:
    """A 64-bit hash of each row, which serves as its checksum and finds its copies."""
    # By half words, or vectors that differ only in their signs would be told apart by 33 bits.
    hashes: Array = np.einsum("ij,j->i", vectors.view("<u2"), _multipliers(vectors.shape[1]))
    return hashes


def segment_parts(vectors: Floats) -> tuple[bytes, memoryview]:
    header = _HEADER.pack(_MAGIC, SEGMENT_VERSION, vectors.shape[1])
    return header, np.ascontiguousarray(vectors).data


def _damaged(folder: Folder, segment: str) -> DamagedError:
    return DamagedError(f"segment data/{folder.uid}/{segment} is damaged: restore it from a backup")


@contextmanager
def _opened(folder: Folder, segment: str, dim: int) -> Iterator[io.FileIO]:
    """Unbuffered, since most reads are of single rows."""
    with read_errors(path := f"{folder.data}/{segment}"), io.FileIO(path) as file:
        header = file.read(_HEADER.size).ljust(_HEADER.size)
        magic, version, stored_dim = _HEADER.unpack(header)
        if magic != _MAGIC or stored_dim != dim:
            raise _damaged(folder, segment)
        check_format(f"segment {segment}", version, SEGMENT_VERSION)
        yield file


class _Run(NamedTuple):
    segment: int
    offset: int
    position: int
    length: int


def _runs(segments: Ints, offsets: Ints, positions: Ints) -> Iterator[_Run]:
    """Of vectors that follow each other both in their segment and in `positions`."""
    begins = np.ones(len(offsets), bool)
    begins[1:] = (np.diff(offsets) != 1) | (np.diff(positions) != 1) | (np.diff(segments) != 0)
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=len(offsets))
    columns = (column[starts].tolist() for column in (segments, offsets, positions))
    return map(_Run, *columns, lengths.tolist(), strict=True)


def _read_runs(file: io.FileIO, runs: Iterable[_Run], vectors: Floats) -> None:
    buffer, width = vectors.data.cast("B"), 4 * vectors.shape[1]
    for _, offset, position, length in runs:
        file.seek(_HEADER.size + width * offset)
        file.readinto(buffer[width * position : width * (position + length)])


def _as_range(numbers: Ints) -> Ints | range:
    """If they are one, since that is far smaller to hold, and to send to a worker."""
    return range(numbers[0], numbers[-1] + 1) if (np.diff(numbers) == 1).all() else numbers


def as_array(numbers: Ints | range) -> Ints:
    return np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers


@dataclass(frozen=True)
class Piece:
    """Some of one segment's vectors, and the rows of one shard that they fill."""

    segment: str
    offsets: Ints | range
    rows: Ints | range
    checksum: int  # the sum of the vectors' fingerprints
    stamp: str  # stands for this piece and all those before it in its shard

    @classmethod
    def after(
        cls, earlier: Sequence[Piece], segment: str, offsets: Ints, rows: Ints, hashes: Array
    ) -> Piece:
        checksum = int(hashes.sum())
        content = f"{earlier[-1].stamp if earlier else ''} {segment} {len(rows)} {checksum}"
        stamp = hashlib.blake2b(content.encode(), digest_size=8).hexdigest()
        return cls(segment, _as_range(offsets), _as_range(rows), checksum, stamp)

    def read(self, folder: Folder, dim: int) -> Iterator[tuple[Ints, Floats]]:
        """Rows and their vectors, in blocks that fit the processor's cache."""
        total, offsets, rows = 0, as_array(self.offsets), as_array(self.rows)
        with _opened(folder, self.segment, dim) as file:
            for block in blocks(len(rows), min(2**17 // dim, 2**16)):
                vectors = np.zeros((block.stop - block.start, dim), "<f4")
                positions = np.arange(len(vectors))
                _read_runs(file, _runs(0 * positions, offsets[block], positions), vectors)
                # A fingerprint is linear, so the columns can be summed first.
                total += int(vectors.view("<u2").sum(axis=0, dtype="u4") @ _multipliers(dim))
                if not np.isfinite(vectors).all():
                    raise _damaged(folder, self.segment)
                yield rows[block], vectors
        if total % 2**64 != self.checksum:
            raise _damaged(folder, self.segment)


@dataclass(frozen=True)
class Locations:
    """Where some rows' vectors are: enough for any process that shares the folder to read them."""

    folder: Folder
    dim: int
    segments: Sequence[str]
    segment: Ints
    offset: Ints
    fingerprint: Array

    def read(self) -> Floats:
        # Plain reads: a memory map would keep every page it touched in the server's memory.
        vectors = np.zeros((len(self.offset), self.dim), "<f4")
        order = np.argsort(self.segment, kind="stable")
        runs = _runs(self.segment[order], self.offset[order], order)
        for index, theirs in groupby(runs, lambda run: run.segment):
            with _opened(self.folder, self.segments[index], self.dim) as file:
                _read_runs(file, theirs, vectors)
        for wrong in np.flatnonzero(fingerprints(vectors) != self.fingerprint)[:1]:
            raise _damaged(self.folder, self.segments[self.segment[wrong]])
        return vectors
