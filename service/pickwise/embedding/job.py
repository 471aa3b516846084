"""Embeds a source into a file, reusing every vector that an earlier run finished."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from pickwise.arrays import Array
from pickwise.embedding.collisions import Collisions, are_alike
from pickwise.embedding.metadata import Skip
from pickwise.embedding.output import VectorWriter, earlier_vectors, id_key, key_of
from pickwise.embedding.sources import Source, UnreadableError
from pickwise.embedding.workspace import Workspace, workspace
from pickwise.errors import InvalidError
from pickwise.tables.payloads import PayloadRow
from pickwise_client import EmbeddingModel
from pickwise_client.values import classes_in

_WINDOW = 4096  # entries are sorted by length within this many, and written together


class Encoder(Protocol):
    model: EmbeddingModel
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
    labelled: int = 0
    classes: Counter[str] = field(default_factory=Counter)
    same_vector: dict[str, str] = field(default_factory=dict)  # different images, by id


@dataclass
class Job:
    source: Source
    encoder: Encoder
    batch_size: int
    skip: Skip
    report: Callable[[int], None]  # takes the number of entries dealt with

    def run(self, out: Path) -> Tally:
        tally, done = Tally(), 0
        version = hashlib.sha256(self.encoder.version.encode()).hexdigest().encode()
        with (
            workspace(out) as space,
            closing(VectorWriter(space.draft, self.source, self.encoder.model, version)) as writer,
        ):
            for keys, vectors in earlier_vectors(out, version):
                space.put(keys, vectors)
            collisions = Collisions(space.get)
            for window in batched(self.source.entries, _WINDOW):
                keyed = list(self._keyed(window, version))
                tally.computed += self._compute(keyed, space, done + len(window))
                ready = [(e, key, v) for e, key in keyed if (v := space.get(key)) is not None]
                if ready:
                    kept, their_keys, found = zip(*ready, strict=True)
                    writer.write(kept, their_keys, np.stack(found))
                    tally.rows, tally.dim = tally.rows + len(ready), len(found[0])
                    tally.labelled += sum(entry.label is not None for entry in kept)
                    tally.classes.update(name for e in kept for name in classes_in(e.label))
                for entry, key, vector in ready if self.source.kind == "image" else ():
                    collisions.add(entry.id, key, vector)
                done += len(window)
                self.report(done)
            if not tally.rows:
                raise InvalidError(f"not one {self.source.kind} could be read")
        tally.same_vector = collisions.found
        return tally

    def _keyed(
        self, window: Sequence[PayloadRow], version: bytes
    ) -> Iterator[tuple[PayloadRow, int]]:
        for entry in window:
            try:
                key = key_of(self.source.digest(entry), version)
            except UnreadableError as error:
                self.skip(entry.id, str(error))
            else:
                yield entry, key

    def _compute(self, keyed: list[tuple[PayloadRow, int]], space: Workspace, end: int) -> int:
        """Stores the vectors that are missing, a batch at a time. Returns how many."""
        missing: dict[int, list[PayloadRow]] = {}
        for entry, key in keyed:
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
                vectors = self.encoder.encode(list(prepared.values())).cpu().numpy()
                earlier = (space.get(id_key(missing[key][0].id)) for key in prepared)
                space.put(prepared, map(_earlier_if_alike, vectors, earlier, strict=True))
                computed += len(prepared)
        return computed


def _earlier_if_alike(vector: Array, earlier: Array | None) -> Array:
    """A pool that holds the earlier vector would refuse one that differs by rounding alone."""
    return earlier if earlier is not None and are_alike(vector, earlier) else vector
