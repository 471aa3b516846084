"""Works out what a batch of uploaded items changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat

import numpy as np

from pickwise import limits
from pickwise.arrays import Array, Floats, Ints, pack
from pickwise.errors import ExistsError, InvalidError
from pickwise.pool.attributes import check_values
from pickwise.pool.segments import fingerprints
from pickwise.pool.state import PoolState
from pickwise.store.events.pool_pb2 import ItemsStored


def as_matrix(numbers: Floats, dim: int, ids: Sequence[str] | None = None) -> Floats:
    """Checks a caller's vectors, and names the first bad one by its id or position."""
    if len(numbers) % dim or (ids is not None and len(numbers) != dim * len(ids)):
        whose = f" for {len(ids)} ids from {ids[0]!r}" if ids else ""
        raise InvalidError(
            f"vectors must have dimension {dim}, but got {len(numbers)} numbers{whose}"
        )
    vectors, most = numbers.reshape(-1, dim), limits.MAGNITUDE.most
    if not -most <= vectors.min(initial=0) <= vectors.max(initial=0) <= most:
        bad = int(np.argmin((np.abs(vectors) <= most).all(axis=1)))
        which = f"at position {bad}" if ids is None else f"of id {ids[bad]!r}"
        raise InvalidError(f"the vector {which} holds NaN, infinity or a number beyond {most:.0e}")
    return vectors


@dataclass(frozen=True)
class Upload:
    added: int = 0
    replaced: int = 0
    unchanged: int = 0

    def __add__(self, other: Upload) -> Upload:
        return Upload(
            self.added + other.added,
            self.replaced + other.replaced,
            self.unchanged + other.unchanged,
        )


@dataclass(frozen=True)
class Batch:
    ids: Sequence[str]
    vectors: Floats
    attributes: Mapping[str, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        limits.ID_LENGTH.check_texts("id", self.ids)
        check_values(self.ids, self.attributes)

    def __getitem__(self, part: Ints) -> Batch:
        attributes = {name: values[part] for name, values in self.attributes.items()}
        return Batch([self.ids[index] for index in part.tolist()], self.vectors[part], attributes)

    @cached_property
    def hashes(self) -> Array:
        return fingerprints(self.vectors)

    def without_repeats(self, replace: bool) -> Batch:
        """Keeps the last of each id."""
        if len(set(self.ids)) == len(self.ids):
            return self
        last = {item: index for index, item in enumerate(self.ids)}
        differs = self.hashes != self.hashes[[last[item] for item in self.ids]]
        if differs.any() and not replace:
            raise InvalidError(
                f"id {self.ids[int(differs.argmax())]!r} comes twice, with different vectors"
            )
        return self[np.array(list(last.values()))]


@dataclass(frozen=True)
class Plan:
    """What a batch's files must hold. Uploads of other items leave it as it is."""

    stored: ItemsStored | None
    written: Ints  # positions in the batch
    upload: Upload


def plan_upload(state: PoolState, batch: Batch, replace: bool) -> Plan:
    rows = np.fromiter(map(state.row_of.get, batch.ids, repeat(-1)), np.int64, len(batch.ids))
    new, known = np.flatnonzero(rows < 0), np.flatnonzero(rows >= 0)
    limits.ITEMS.check_room(state.counts.rows + len(new))
    alive = state.alive.values[rows[known]]
    differs = state.directory.take("fingerprint", rows[known]) != batch.hashes[known]
    # A removed item's labels describe its old vector, so it too changes only when asked.
    if differs.any() and not replace:
        raise ExistsError(
            f"id {batch.ids[int(known[differs.argmax()])]!r} already has a different vector;"
            " set replace to change it"
        )
    rewritten = known[differs | ~alive]
    rewritten = rewritten[np.argsort(rows[rewritten])]
    rows[new] = -1 - np.arange(len(new))
    written = np.concatenate([new, rewritten])
    added, replaced = len(new) + int((~alive).sum()), int((differs & alive).sum())
    stored = ItemsStored(
        new_ids=batch.ids if len(new) == len(rows) else [batch.ids[i] for i in new.tolist()],
        rewritten_rows=pack(rows[rewritten], "<i8"),
        fingerprints=pack(batch.hashes[written], "<u8"),
        attributes=state.attributes.changes(rows, batch.attributes),
    )
    upload = Upload(added, replaced, len(rows) - added - replaced)
    return Plan(stored if len(written) or stored.attributes else None, written, upload)
