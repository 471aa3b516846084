"""A pool: changes go through its log, and computations take a view of it."""

import contextlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pickwise.arrays import NO_ROWS, Array, Bools, Floats, Ints, pack
from pickwise.errors import StaleError
from pickwise.instruments import STAGE_SECONDS
from pickwise.pool.atlas import Atlas
from pickwise.pool.attributes import check_values
from pickwise.pool.cache import CACHE
from pickwise.pool.drafts import Draft
from pickwise.pool.epochs import EXACT_ITEMS, drifted, measure_epoch, outgrown, shrunk
from pickwise.pool.executor import Executor
from pickwise.pool.payloads import EPOCH_SUFFIX, ITEMS_SUFFIX
from pickwise.pool.retired import free_retired, retire
from pickwise.pool.state import PoolState
from pickwise.pool.upload import Batch, Plan, Upload, plan_upload
from pickwise.pool.view import PoolView
from pickwise.store.base import Store
from pickwise.store.events.catalog_pb2 import Entry
from pickwise.store.events.pool_pb2 import EpochStarted, ItemFiles, ItemsStored, PoolEvent
from pickwise.store.files import Folder
from pickwise.store.journal import Journal


def pool_log(uid: str) -> str:
    return f"pool:{uid}"


class Pool:
    """`after_change` is called once items have been stored or removed, with no lock held."""

    def __init__(
        self,
        entry: Entry,
        store: Store,
        folder: Folder,
        executor: Executor,
        exact_items: int = EXACT_ITEMS,
        after_change: Callable[[Pool], None] = lambda _: None,
    ) -> None:
        self.entry, self.folder = entry, folder
        self.state = PoolState(folder, entry.dim)
        self.journal = Journal(store, pool_log(entry.uid), PoolEvent, self._apply)
        self._executor, self.exact_items, self._after_change = executor, exact_items, after_change
        self._viewing = threading.Lock()
        self._view: tuple[int, PoolView] | None = None

    @property
    def nbytes(self) -> int:
        view = self._view
        return self.state.nbytes + (view[1].atlas.nbytes if view else 0)

    @property
    def is_measured(self) -> bool:
        """Whether a view can be had without a new epoch or atlas, unless the pool has drifted."""
        view, epoch, counts = self._view, self.state.epoch, self.state.counts
        if epoch is None or view is None or view[1].atlas.epoch != counts.epochs:
            return False
        return not outgrown(epoch, self.state.size, counts.churn)

    def add(self, batch: Batch, replace: bool = False) -> Upload:
        whole, batch = batch, batch.without_repeats(replace)
        _ = batch.hashes  # worked out before the lock is taken
        upload = self._store(lambda: plan_upload(self.state, batch, replace), batch.vectors)
        return upload + Upload(unchanged=len(whole.ids) - len(batch.ids))

    def set_attributes(self, ids: Sequence[str], attributes: Mapping[str, Array]) -> Upload:
        """Of known items, which stay removed if they are. The last of each id counts."""
        check_values(ids, attributes)
        last = {item: index for index, item in enumerate(ids)}
        attributes = {name: values[list(last.values())] for name, values in attributes.items()}

        def make_plan() -> Plan:
            changes = self.state.attributes.changes(self.state.rows(list(last)), attributes)
            stored = ItemsStored(attributes=changes) if changes else None
            return Plan(stored, NO_ROWS, Upload(unchanged=len(ids)))

        return self._store(make_plan, np.empty((0, self.entry.dim), "f4"))

    def _store(self, make_plan: Callable[[], Plan], vectors: Floats) -> Upload:
        while True:  # again if another call got in first, so that the files no longer fit
            self.journal.refresh()
            with self.journal.lock:
                offset, plan = self.journal.offset, make_plan()
                draft = Draft(self.journal, self.state)
            if plan.stored is None:
                return plan.upload
            with contextlib.suppress(StaleError), draft:
                files = ItemFiles(items=draft.write_message(ITEMS_SUFFIX, plan.stored))
                if len(plan.written):
                    in_order = np.array_equal(plan.written, np.arange(len(vectors)))
                    files.segment = draft.write_vectors(
                        vectors if in_order else vectors[plan.written]
                    )
                if draft.commit(partial(self._stored, files, plan, offset, make_plan)):
                    break
        self._after_change(self)
        return plan.upload

    def _stored(
        self, files: ItemFiles, plan: Plan, offset: int, make_plan: Callable[[], Plan]
    ) -> PoolEvent | None:
        now = plan if self.journal.offset == offset else make_plan()
        if (now.upload, now.stored) != (plan.upload, plan.stored):
            return None
        size = self.state.size + plan.upload.added
        return PoolEvent(size=size, time=int(self.journal.now), stored_in=files)

    def remove(self, ids: Sequence[str]) -> int:
        def decide() -> list[PoolEvent]:
            state = self.state
            # An id that is unknown may have been removed and reclaimed, if any has.
            has_forgotten = state.counts.dropped or len(state.erasing)
            rows = np.unique(state.known_rows(ids) if has_forgotten else state.rows(ids))
            rows = rows[state.alive.values[rows]]
            size = state.size - len(rows)
            return [PoolEvent(size=size, removed_rows=pack(rows, "<i8"))] if len(rows) else []

        removed = sum(len(event.removed_rows) // 8 for event in self.journal.commit_first(decide))
        self._after_change(self)
        return removed

    def begin_erasing(self, ids: Sequence[str]) -> int:
        """From now on no server knows those ids. Returns how many of them the pool held."""

        def decide() -> list[PoolEvent]:
            rows = np.unique(self.state.known_rows(ids))
            size = self.state.size - int(self.state.alive.values[rows].sum())
            return [PoolEvent(size=size, erasing_rows=pack(rows, "<i8"))]

        return len(self.journal.commit_first(decide)[0].erasing_rows) // 8

    def keep(self, rows: Ints) -> None:
        """Makes any reclaiming that is under way leave those items, or raises StaleError."""

        def removed() -> Ints:
            self.state.check_held(rows)
            return rows[~self.state.alive.values[rows]]

        def decide() -> list[PoolEvent]:
            return [PoolEvent(size=self.state.size, kept_rows=pack(removed(), "<i8"))]

        with self._reading(rows):
            is_needed = len(removed()) > 0
        if is_needed:
            self.journal.commit_first(decide)

    def rows(self, ids: Sequence[str]) -> Ints:
        with self.journal.lock:
            return self.state.rows(ids)

    def rows_or_absent(self, ids: Sequence[str]) -> Ints:
        """-1 for an id that the pool lacks."""
        with self.journal.lock:
            return np.array([self.state.row_of.get(item, -1) for item in ids], np.int64)

    def rows_or_reclaimed(self, ids: Sequence[str]) -> Ints:
        """For a call to which removed items make no difference.

        Once any has been reclaimed, an unknown id may be such an item's, and gives -1.
        """
        with self.journal.lock:
            return self.rows_or_absent(ids) if self.state.counts.reclaimed else self.rows(ids)

    def ids(self, rows: Ints | Sequence[int]) -> list[str]:
        """Raises StaleError if one has been erased or reclaimed."""
        ids = self.ids_or_blanks(rows)
        if not all(ids):
            raise StaleError(uid=self.entry.uid)
        return ids

    def ids_or_blanks(self, rows: Ints | Sequence[int]) -> list[str]:
        rows = np.asarray(rows, np.int64)
        with self._reading(rows):
            return self.state.ids_of(rows)

    def holds(self, rows: Ints) -> Bools:
        """False for the items that have been erased or reclaimed."""
        with self._reading(rows):
            return self.state.holds(rows)

    def check_held(self, rows: Ints) -> None:
        self.journal.refresh()
        with self.journal.lock:
            self.state.check_held(rows)

    def _reading(self, rows: Ints) -> threading.RLock:
        if rows.max(initial=-1) >= self.state.counts.rows:  # added through another replica
            self.journal.refresh()
        return self.journal.lock

    def read(self, rows: Ints) -> Floats:
        return self.state.directory.locate(rows).read()

    def view(self) -> PoolView | None:
        """The pool as it is now; None if it has nothing to measure."""
        with self._viewing:
            self.journal.refresh()
            checked, last = self.journal.offset, self._view
            if last is not None and last[0] == checked:
                return last[1]
            if self._needs_epoch():
                with STAGE_SECONDS.labels("index").time():
                    checked += self._start_epoch()
            # Whatever else was appended meanwhile is checked by the next call.
            return self._take_view(checked)

    def _apply(self, event: PoolEvent, offset: int) -> None:
        state, uid = self.state, self.entry.uid
        if not event.HasField("checkpoint"):
            state.apply(event, offset)
            return
        number, stamps = state.counts.epochs, {n: of[-1].stamp for n, of in state.pieces.items()}
        state.apply(event, offset)
        # Memory must not keep what the checkpoint has dropped.
        is_current = state.epoch is not None and state.counts.epochs == number
        if self._view is not None and not (is_current and self._view[1].atlas.epoch == number):
            self._retire(self._view[1].atlas)
            self._view = None
        for shard, stamp in stamps.items():
            if all(piece.stamp != stamp for piece in state.pieces.get(shard, ())):
                CACHE.forget(uid, number, shard * state.shard_rows)

    def _retire(self, atlas: Atlas) -> None:
        CACHE.forget(self.entry.uid, atlas.epoch)
        retire(atlas)

    def _needs_epoch(self) -> bool:
        state = self.state
        with self.journal.lock:
            epoch, size, churn = state.epoch, state.size, state.counts.churn
            if epoch is None:
                return bool(size or (state.counts.epochs and state.row_of))
        if not size:
            return False
        if outgrown(epoch, size, churn):
            return True
        if not epoch.centroids:
            return False
        atlas = self._atlas()
        sample = atlas.arrays["sample_rows"]
        with self.journal.lock:
            arrived, changed = state.arrived_since(epoch), state.count_changed(sample, epoch)
            left = sample[state.alive.values[sample]]
        return drifted(atlas, size, arrived, self.read) or shrunk(atlas, changed, left, self.read)

    def _start_epoch(self) -> int:
        """Returns the number of events that it appended."""
        state = self.state
        with self.journal.lock:
            number, churn, segments = state.counts.epochs, state.counts.churn, state.counts.segments
            rows, size = state.directory.rows.values, state.size
            # With none present, the labelled items can still be learned from.
            rows = rows[state.alive.values[rows] if size else state.holds(rows)]
        if not len(rows):
            return 0
        kind, dim = self.entry.geometry, self.entry.dim
        epoch = measure_epoch(kind, dim, rows, self.read, number, self.exact_items)
        epoch.size, epoch.churn, epoch.segments = size, churn, segments
        while state.counts.epochs == number:  # another replica may be quicker
            if self._try_to_commit(epoch, number):
                return 1
        return 0

    def _try_to_commit(self, epoch: EpochStarted, number: int) -> bool:
        state, measured = self.state, np.frombuffer(epoch.measured_rows, "<i8")
        with self.journal.lock:
            state.check_held(measured)
            draft = Draft(self.journal, state)

        def decide(file: str) -> PoolEvent | None:
            is_wanted = state.counts.epochs == number and state.holds(measured).all()
            return PoolEvent(size=state.size, epoch_file=file) if is_wanted else None

        with contextlib.suppress(StaleError), draft:
            draft.commit(partial(decide, draft.write_message(EPOCH_SUFFIX, epoch)))
        # A Dask task that is under way may still need the atlas of the epoch that just ended.
        cache = self.folder.cache
        for stale in (*cache.glob(f"{number}.*.shard"), *cache.glob(f"{number - 1}.*")):
            with contextlib.suppress(OSError):
                stale.unlink()
        return draft.is_named

    def _atlas(self) -> Atlas:
        state = self.state
        with self.journal.lock:
            number, epoch, last = state.counts.epochs, state.epoch, self._view
            sources = (state.epoch_file,) if state.epoch_file else (*state.directory.segments(),)
        if epoch is None:
            raise StaleError(uid=self.entry.uid)
        if last is not None:
            if last[1].atlas.epoch == number:
                return last[1].atlas
            self._retire(last[1].atlas)
        free_retired()
        folder = replace(self.folder, sources=sources)
        with STAGE_SECONDS.labels("index").time():
            return Atlas.build(folder, number, self.entry.geometry, epoch, state.directory)

    def _take_view(self, checked: int) -> PoolView | None:
        state = self.state
        if state.epoch is None and not state.size:
            return None
        atlas = self._atlas()
        with self.journal.lock:
            if state.epoch is None:  # one of its items has gone meanwhile
                raise StaleError(uid=self.entry.uid)
            view = PoolView(
                atlas,
                state.alive.values.copy(),
                state.directory.rows.values,
                state.directory,
                {shard: list(pieces) for shard, pieces in state.pieces.items()},
                state.counts.rewrites,
                state.counts.removals,
                state.attributes,
                self._executor,
            )
            self._view = checked, view
        return view
