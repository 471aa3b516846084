"""Writes a pool's state to files, less some items, while uploads go on.

Nothing that the log names is touched until the checkpoint is committed, so a crash at any step
leaves only files that no event names. `sweep` then deletes what is no longer needed.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pickwise.arrays import Ints, are_in, blocks, pack
from pickwise.errors import StaleError
from pickwise.pool.drafts import Draft
from pickwise.pool.pages import Table, pages_of
from pickwise.pool.payloads import ITEMS_SUFFIX
from pickwise.pool.pool import Pool
from pickwise.pool.state import PoolState
from pickwise.pool.waste import segments_to_rewrite
from pickwise.store.base import LogGoneError
from pickwise.store.events.pool_pb2 import Checkpoint, ModelStated, PoolEvent

_SEGMENT_BYTES = 8 << 20


def stated_model(first: PoolEvent) -> ModelStated | None:
    """`first` is the first record that a pool's log still has."""
    holder = first.checkpoint if first.HasField("checkpoint") else first
    return holder.model if holder.HasField("model") else None


@dataclass(frozen=True)
class Dropping:
    """Items that may go, unless an event after the first `events` names one of them."""

    rows: Ints
    events: int
    spared: int | None = None  # the removed items that stay, if all were considered

    def is_sound(self, state: PoolState) -> bool:
        if not state.directory.find(self.rows)[1].all():
            return False
        return bool((state.directory.take("changed", self.rows) <= self.events).all())


def write_checkpoint(pool: Pool, dropping: Dropping) -> bool:
    """False if another checkpoint came first, or if one of the items has been used meanwhile."""
    state, directory, dropped = pool.state, pool.state.directory, dropping.rows
    first = pool.journal.store.read(pool.journal.log, 0, 1).records
    if not first:
        raise LogGoneError(pool.journal.log)
    with pool.journal.lock:
        if not dropping.is_sound(state):
            return False
        segments, replaced = segments_to_rewrite(state, dropped), directory.replaced.values
        moved = directory.rows.values[are_in(directory.records.values["segment"], segments)]
        emptied = replaced["row"][are_in(replaced["segment"], segments)]
        pages = state.changed_pages | pages_of(moved) | pages_of(emptied)
        table, names, seen = state.table(pages), dict(directory.names), len(state.recent)
        checkpoint, draft = _summary_after(state, dropping), Draft(pool.journal, state)
    if (model := stated_model(PoolEvent.FromString(first[0]))) is not None:
        checkpoint.model.CopyFrom(model)
    table = table.without(dropped, segments)

    def decide() -> PoolEvent | None:
        later = [event for event in state.recent[seen:] if event is not None]
        if len(later) < len(state.recent) - seen or not dropping.is_sound(state):
            return None
        event = PoolEvent(size=state.size, checkpoint=checkpoint)
        event.checkpoint.later.extend(later)
        return event

    with contextlib.suppress(StaleError), draft:
        names |= _move_vectors(state, draft, table, segments, names)
        for number in sorted(pages):
            checkpoint.pages.pop(number, None)
            if len((page := table.page(number)).rows):
                checkpoint.pages[number] = draft.write_message(ITEMS_SUFFIX, page.to_page(names))
        return draft.commit(decide)
    return False


def _summary_after(state: PoolState, dropping: Dropping) -> Checkpoint:
    summary, is_dropped = state.summary(), are_in(state.erasing, dropping.rows)
    summary.erasing_rows = pack(state.erasing[~is_dropped], "<i8")
    summary.counts.checkpoints += 1
    summary.counts.erasures += bool(is_dropped.any())
    summary.counts.dropped += len(dropping.rows)
    summary.counts.reclaimed += len(dropping.rows) - int(is_dropped.sum())
    if dropping.spared is not None:
        summary.counts.spared = dropping.spared
    if state.epoch and are_in(np.frombuffer(state.epoch.measured_rows, "<i8"), dropping.rows).any():
        summary.epoch_file = ""  # its mean and its cells are made of those items
    return summary


def _move_vectors(
    state: PoolState, draft: Draft, table: Table, segments: Ints, names: Mapping[int, str]
) -> dict[int, str]:
    """Copies the table's vectors out of those segments. Returns the new ones, by their numbers."""
    records, written = table.records, {}
    moving = np.flatnonzero(are_in(records["segment"], segments))
    parts = blocks(len(moving), _SEGMENT_BYTES // (4 * state.dim))
    for number, part in enumerate(parts, max(names, default=0) + 1):
        some = moving[part]
        written[number] = draft.write_vectors(
            state.directory.locations(records[some], names).read()
        )
        records["segment"][some], records["offset"][some] = number, np.arange(len(some))
    return written
