"""A pool: changes go through its log, and computations take a view of it."""

import contextlib
import threading
from collections.abc import Mapping, Sequence

import numpy as np

from pickwise.arrays import Array, Bools, Floats, Ints, pack
from pickwise.errors import ExhaustedError, ExistsError, InvalidError, StaleError, UnavailableError
from pickwise.instruments import STAGE_SECONDS
from pickwise.pool.atlas import Atlas
from pickwise.pool.attributes import check_values
from pickwise.pool.cache import CACHE
from pickwise.pool.epochs import EXACT_ITEMS, drifted, measure_epoch, outgrown, shrunk
from pickwise.pool.executor import Executor
from pickwise.pool.segments import write_segment
from pickwise.pool.state import PoolState
from pickwise.pool.upload import Batch, Plan, Upload, plan_upload
from pickwise.pool.view import PoolView
from pickwise.store.base import Store
from pickwise.store.events.catalog_pb2 import Entry
from pickwise.store.events.pool_pb2 import ItemsStored, PoolEvent
from pickwise.store.files import Folder
from pickwise.store.journal import Journal


def pool_log(uid: str) -> str:
    return f"pool:{uid}"


class Pool:
    def __init__(
        self,
        entry: Entry,
        store: Store,
        folder: Folder,
        executor: Executor,
        exact_items: int = EXACT_ITEMS,
    ) -> None:
        self.entry, self.folder = entry, folder
        self.state = PoolState(folder, entry.dim)
        self.journal = Journal(store, pool_log(entry.uid), PoolEvent, self.state.apply)
        self.journal.offset = 1  # the first record has no items, and at most names the model
        self._executor, self.exact_items = executor, exact_items
        self._viewing = threading.Lock()
        self._view: tuple[int, PoolView] | None = None

    @property
    def nbytes(self) -> int:
        return self.state.nbytes + (self._view[1].atlas.nbytes if self._view else 0)

    @property
    def is_measured(self) -> bool:
        """Whether a view can be had without a new epoch or atlas, unless the pool has drifted."""
        view, epoch = self._view, self.state.epoch
        if epoch is None or view is None or view[1].atlas.epoch != self.state.epoch_number:
            return False
        return not outgrown(epoch, self.state.size, self.state.churn)

    def add(self, batch: Batch, replace: bool = False) -> Upload:
        whole, batch = batch, batch.without_repeats(replace)
        _ = batch.hashes  # worked out before the lock is taken
        while True:
            self.journal.refresh()
            with self.journal.lock:
                offset, plan = self.journal.offset, plan_upload(self.state, batch, replace)
            if plan.event is None or self._store(batch, replace, plan, offset):
                return plan.upload + Upload(unchanged=len(whole.ids) - len(batch.ids))

    def _store(self, batch: Batch, replace: bool, plan: Plan, offset: int) -> bool:
        """False if another upload got in first and the segment no longer fits."""
        segment = ""
        if len(plan.written):
            in_order = np.array_equal(plan.written, np.arange(len(batch.ids)))
            segment = write_segment(
                self.folder, batch.vectors if in_order else batch.vectors[plan.written]
            )

        def decide() -> list[PoolEvent]:
            now = plan if self.journal.offset == offset else plan_upload(self.state, batch, replace)
            if now.event is None or not np.array_equal(now.written, plan.written):
                return []
            now.event.stored.segment = segment
            return [now.event]

        unused = False  # after most errors the append may have gone through
        try:
            unused = not self.journal.commit_first(decide)
        except ExhaustedError, ExistsError, InvalidError:
            unused = True
            raise
        finally:
            if segment and unused:
                (self.folder.data / segment).unlink(missing_ok=True)
        return not unused

    def set_attributes(self, ids: Sequence[str], attributes: Mapping[str, Array]) -> Upload:
        """Of known items, which stay removed if they are. The last of each id counts."""
        check_values(ids, attributes)
        last = {item: index for index, item in enumerate(ids)}
        attributes = {name: values[list(last.values())] for name, values in attributes.items()}

        def decide() -> list[PoolEvent]:
            changes = self.state.attributes.changes(self.state.rows(list(last)), attributes)
            stored = ItemsStored(attributes=changes)
            return [PoolEvent(size=self.state.size, stored=stored)] if changes else []

        self.journal.commit_first(decide)
        return Upload(unchanged=len(ids))

    def remove(self, ids: Sequence[str]) -> int:
        def decide() -> list[PoolEvent]:
            rows = np.unique(self.state.rows(ids))
            rows = rows[self.state.alive.values[rows]]
            size = self.state.size - len(rows)
            return [PoolEvent(size=size, removed_rows=pack(rows, "<i8"))] if len(rows) else []

        return sum(len(event.removed_rows) // 8 for event in self.journal.commit_first(decide))

    def rows(self, ids: Sequence[str]) -> Ints:
        with self.journal.lock:
            return self.state.rows(ids)

    def ids(self, rows: Ints | Sequence[int]) -> list[str]:
        rows = np.asarray(rows, np.int64)
        if rows.max(initial=-1) >= len(self.state.ids):  # added through another replica
            self.journal.refresh()
        return [self.state.ids[row] for row in rows.tolist()]

    def ids_or_blanks(self, rows: Ints | Sequence[int]) -> list[str]:
        return self.ids(rows)

    def holds(self, rows: Ints) -> Bools:
        return rows < len(self.state.ids)

    def check_held(self, rows: Ints) -> None:
        self.journal.refresh()
        if not self.holds(rows).all():
            raise StaleError(uid=self.entry.uid)

    def keep(self, rows: Ints) -> None:
        self.check_held(rows)

    def read(self, rows: Ints) -> Floats:
        return self.state.directory.locate(rows).read()

    def view(self) -> PoolView | None:
        """The pool as it is now; None if it has never had anything to measure."""
        with self._viewing:
            self.journal.refresh()
            checked = self.journal.offset
            if self._view is None or self._view[0] != checked:
                if self._needs_epoch():
                    with STAGE_SECONDS.labels("index").time():
                        checked += self._start_epoch()
                # Whatever else was appended meanwhile is checked by the next call.
                view = self._take_view()
                self._view = None if view is None else (checked, view)
            return self._view[1] if self._view else None

    def _needs_epoch(self) -> bool:
        state = self.state
        epoch = state.epoch
        if epoch is None:
            return bool(state.size or state.epoch_number)
        if not state.size:
            return False
        if outgrown(epoch, state.size, state.churn):
            return True
        if not epoch.centroids:
            return False
        atlas = self._atlas()
        sample = atlas.arrays["sample_rows"]
        with self.journal.lock:
            arrived, changed = state.arrived_since(epoch), state.count_changed(sample, epoch)
            left = sample[state.alive.values[sample]]
        return drifted(atlas, state.size, arrived, self.read) or shrunk(
            atlas, changed, left, self.read
        )

    def _start_epoch(self) -> int:
        """Returns the number of events that it appended."""
        with self.journal.lock:
            number, rows = self.state.epoch_number, np.flatnonzero(self.state.alive.values)
            churn, segments = self.state.churn, len(self.state.directory.segments)
            size = len(rows)
            if not size:  # its labelled items can still be learned from
                rows = np.arange(len(self.state.ids))
        kind, dim = self.entry.geometry, self.entry.dim
        epoch = measure_epoch(kind, dim, rows, self.read, number, self.exact_items)
        epoch.size, epoch.churn, epoch.segments = size, churn, segments

        def decide() -> list[PoolEvent]:
            first = self.state.epoch_number == number  # another replica may have been quicker
            return [PoolEvent(size=self.state.size, epoch=epoch)] if first else []

        appended = self.journal.commit_first(decide)
        # A Dask task that is under way may still need the atlas of the epoch that just ended.
        cache = self.folder.cache
        for stale in (*cache.glob(f"{number}.*.shard"), *cache.glob(f"{number - 1}.*")):
            with contextlib.suppress(OSError):
                stale.unlink()
        return len(appended)

    def _atlas(self) -> Atlas:
        with self.journal.lock:
            number, epoch = self.state.epoch_number, self.state.epoch
        if epoch is None:
            raise UnavailableError("a server of an older release has just measured the pool")
        if self._view is not None:
            if self._view[1].atlas.epoch == number:
                return self._view[1].atlas
            CACHE.forget(self.entry.uid, self._view[1].atlas.epoch)
        with STAGE_SECONDS.labels("index").time():
            return Atlas.build(
                self.folder, number, self.entry.geometry, epoch, self.state.directory
            )

    def _take_view(self) -> PoolView | None:
        state = self.state
        if not state.epoch_number:
            return None
        atlas = self._atlas()
        with self.journal.lock:
            return PoolView(
                atlas,
                state.alive.values.copy(),
                state.directory,
                [list(pieces) for pieces in state.pieces],
                state.directory.rewrites,
                state.removals,
                state.attributes,
                self._executor,
            )
