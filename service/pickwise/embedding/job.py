"""Embeds a source into a file, reusing every vector that an earlier run finished."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from pickwise.embedding.output import VectorWriter, earlier_vectors
from pickwise.embedding.sources import Entry, Skip, Source, UnreadableError
from pickwise.embedding.workspace import Workspace, workspace
from pickwise.errors import InvalidError

_WINDOW = 4096  # entries are sorted by length within this many, and written together


class Encoder(Protocol):
    name: str
    version: str  # changes whenever the vectors would

    def prepare(self, payload: str) -> Any:
        """Raises UnreadableError for one bad entry."""

    def encode(self, prepared: Sequence[Any]) -> Any:
        """A tensor with a row for each entry."""


@dataclass
class Tally:
    rows: int = 0
    computed: int = 0  # the other rows reuse a vector
    dim: int = 0


@dataclass
class Job:
    source: Source
    encoder: Encoder
    batch_size: int
    skip: Skip
    report: Callable[[int], None]  # takes the number of entries dealt with

    def run(self, out: Path) -> Tally:
        tally, done = Tally(), 0
        entries, version = self.source.entries(), self.encoder.version.encode()
        with (
            workspace(out) as space,
            closing(VectorWriter(space.draft, self.source, self.encoder.name)) as writer,
        ):
            for keys, vectors in earlier_vectors(out):
                space.put(keys, vectors)
            while window := list(islice(entries, _WINDOW)):
                keyed = dict(self._keyed(window, version))
                tally.computed += self._compute(keyed, space, done + len(window))
                found = {entry: space.get(key) for entry, key in keyed.items()}
                if ready := {e: vector for e, vector in found.items() if vector is not None}:
                    vectors = np.stack(list(ready.values()))
                    writer.write(list(ready), [keyed[entry] for entry in ready], vectors)
                    tally.rows, tally.dim = tally.rows + len(ready), vectors.shape[1]
                done += len(window)
                self.report(done)
            if not tally.rows:
                raise InvalidError(f"not one {self.source.kind} could be read")
        return tally

    def _keyed(self, window: list[Entry], version: bytes) -> Iterator[tuple[Entry, int]]:
        for entry in window:
            try:
                digest = hashlib.sha256(self.source.digest(entry) + version).digest()
            except UnreadableError as error:
                self.skip(entry.id, str(error))
            else:
                yield entry, int.from_bytes(digest[:8], signed=True)

    def _compute(self, keyed: Mapping[Entry, int], space: Workspace, end: int) -> int:
        """Stores the vectors that are missing, a batch at a time. Returns how many."""
        missing: dict[int, list[Entry]] = {}
        for entry, key in keyed.items():
            if space.get(key) is None:
                missing.setdefault(key, []).append(entry)
        # Texts of one length waste no time on padding.
        order, computed = sorted(missing, key=lambda key: len(missing[key][0].payload)), 0
        for start in range(0, len(order), self.batch_size):
            self.report(end - len(order) + start)
            prepared: dict[int, Any] = {}
            for key in order[start : start + self.batch_size]:
                try:
                    prepared[key] = self.encoder.prepare(missing[key][0].payload)
                except UnreadableError as error:
                    for entry in missing[key]:
                        self.skip(entry.id, str(error))
            if prepared:
                space.put(prepared, self.encoder.encode(list(prepared.values())).cpu().numpy())
                computed += len(prepared)
        return computed
