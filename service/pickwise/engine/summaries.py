"""What can be said of a pool without loading it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pickwise import limits
from pickwise.errors import InvalidError, NewerError
from pickwise.pool.checkpoints import stated_model
from pickwise.pool.geometry import EMBEDDING, FEATURES
from pickwise.pool.pool import pool_log
from pickwise.store.base import LogGoneError, Store
from pickwise.store.events.catalog_pb2 import Entry
from pickwise.store.events.pool_pb2 import ModelStated, PoolEvent


@dataclass(frozen=True)
class PoolSummary:
    name: str
    dim: int
    geometry: str
    size: int
    columns: Sequence[str]
    model: ModelStated | None

    def check(self) -> None:
        """Of a pool that is asked for."""
        limits.NAME_LENGTH.check_texts("the pool's name", [self.name])
        limits.DIMENSIONS.check("dim", self.dim, 1)
        if self.geometry not in (EMBEDDING, FEATURES):
            raise InvalidError(f"geometry must be {EMBEDDING!r} or {FEATURES!r}")
        limits.NAME_LENGTH.check_texts("a column's name", self.columns)
        if self.columns and not len(self.columns) == len(set(self.columns)) == self.dim:
            raise InvalidError(
                f"columns must be {self.dim} different names, one for each dimension"
            )
        if self.model is not None:
            limits.MODEL_LENGTH.check_texts("the model's name", [self.model.name])
            limits.MODEL_LENGTH.check_texts("the model's prompt", [self.model.prompt], empty=True)


def summarise(store: Store, entry: Entry) -> PoolSummary:
    """From the log's first and last records."""
    check_geometry(entry)
    log = pool_log(entry.uid)
    start = store.read(log, 0, 1)
    last = store.read(log, max(start.length - 1, 0), 1).records
    if not (start.records and last):
        raise LogGoneError(log)
    size = PoolEvent.FromString(last[0]).size  # even a newer release's record gives it
    model = stated_model(PoolEvent.FromString(start.records[0]))
    return PoolSummary(entry.name, entry.dim, entry.geometry, size, entry.columns, model)


def check_geometry(pool: Entry) -> None:
    if pool.geometry not in (EMBEDDING, FEATURES):
        raise NewerError(
            f"pool {pool.name!r} has geometry {pool.geometry!r}, which this release does not know"
        )
