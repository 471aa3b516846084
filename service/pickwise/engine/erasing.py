"""Erases items, and reclaims the space of removed ones, across a pool and its campaigns."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakValueDictionary

import numpy as np

from pickwise.arrays import NO_ROWS, Ints, are_in
from pickwise.campaign.campaign import Campaign, campaign_log
from pickwise.campaign.erasing import erase_rows, forget_rows
from pickwise.campaign.holding import awaited_rows, fence, needed_rows
from pickwise.engine import clone_markers
from pickwise.engine.catalog import Catalog
from pickwise.errors import (
    ExistsError,
    InvalidError,
    NotFoundError,
    ServiceError,
    StaleError,
    UnavailableError,
)
from pickwise.pool.checkpoints import Dropping, write_checkpoint
from pickwise.pool.executor import Executor
from pickwise.pool.pool import Pool
from pickwise.pool.sweeping import MARKER_SUFFIX, sweep
from pickwise.pool.waste import grace, is_due, is_wasteful, removed_rows
from pickwise.store.base import LogGoneError, Store
from pickwise.store.events.catalog_pb2 import Entry
from pickwise.store.files import Folder
from pickwise.store.requests import NO_KEY
from pickwise.threads import SPARE

logger = logging.getLogger(__name__)

_ATTEMPTS = 10  # at a checkpoint, while other servers' come first
_PATIENCE = 3.0  # seconds that a call waits for the compaction that it has set off
_PAUSE = 60.0  # seconds after a compaction has failed


class Host(Protocol):
    """The engine."""

    store: Store
    executor: Executor
    catalog: Catalog

    def new_campaign(self, entry: Entry) -> Campaign: ...

    def on_each_campaign[T](self, pool: Pool, action: Callable[[Campaign], T]) -> list[T]: ...

    def deletions_as_not_found(self) -> AbstractContextManager[None]: ...


@dataclass(frozen=True)
class Erasure:
    erased: int
    notice: str  # what is left for an operator to do


class Eraser:
    def __init__(self, host: Host) -> None:
        self._host, self._lock = host, threading.Lock()
        # The logs make the work safe beside other replicas. Turns only spare this one a retry.
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._running: dict[str, Future[None]] = {}
        self._paused_until: dict[str, float] = {}

    def erase(self, pool: Pool, ids: Sequence[str]) -> Erasure:
        """Also finishes any erasure that was cut short. Every step is safe to repeat."""
        marker = pool.folder.write(MARKER_SUFFIX)  # so that the next start can find the pool
        erased = pool.begin_erasing(ids)
        with self._turn(pool):
            self._drop_erased(pool)
        self._settle_clones(pool, clone_markers.marked(pool.folder))
        notice = self.purge(pool.entry.uid)
        (pool.folder.data / marker).unlink(missing_ok=True)
        return Erasure(erased, notice)

    def resume(self, folder: Folder, open_pool: Callable[[], Pool]) -> None:
        """Finishes what a server left when it died. The pool is opened only if there is any."""
        if markers := list(folder.data.glob(f"*{MARKER_SUFFIX}")):
            if notice := self.erase(open_pool(), []).notice:
                logger.warning("an erasure that was cut short is finished. %s", notice)
            for marker in markers:
                marker.unlink(missing_ok=True)
        elif clones := clone_markers.marked(folder):
            self._settle_clones(open_pool(), clones)

    def _drop_erased(self, pool: Pool) -> None:
        with pool.journal.lock:
            rows, events = pool.state.erasing, pool.state.counts.events
        self._host.on_each_campaign(pool, lambda campaign: erase_rows(campaign, rows))
        for _ in range(_ATTEMPTS):
            pool.journal.refresh()
            with pool.journal.lock:  # another server may have helped
                rows = rows[are_in(rows, pool.state.erasing)]
            if write_checkpoint(pool, Dropping(rows, events)):
                sweep(pool)
                return
        raise UnavailableError("other servers kept rewriting the pool first: repeat the call")

    def purge(self, uid: str) -> str:
        """Clears the store's own files and the workers' memory. Returns what it could not do."""
        notice = self._host.store.purge()
        try:
            self._host.executor.forget(uid)
        except UnavailableError as error:
            notice += f" Restart any Dask workers, which may hold vectors in memory: {error}."
        return notice.strip()

    @contextmanager
    def cloning(self, pool: Pool, uid: str) -> Iterator[None]:
        """Around the creation of a campaign that starts with labels on the pool's items."""
        clone_markers.mark(pool.folder, uid)
        try:
            yield
        except ExistsError, InvalidError, NotFoundError:  # its log has been dropped
            clone_markers.unmark(pool.folder, uid)
            raise
        self._settle_clones(pool, {uid: True})

    def _settle_clones(self, pool: Pool, clones: Mapping[str, bool]) -> None:
        """`clones` says of each uid whether its creation is over."""
        host = self._host
        for uid, is_over in clones.items():
            host.catalog.journal.refresh()
            is_listed = any(entry.uid == uid for entry in host.catalog.campaigns_of(pool.entry))
            if is_over and not is_listed:
                host.store.drop(campaign_log(uid))
            else:
                with suppress(LogGoneError, NotFoundError):
                    campaign = host.new_campaign(Entry(uid=uid, pool=pool.entry.name))
                    campaign.journal.refresh()
                    self.settle(pool, campaign)
            if is_over or is_listed:
                clone_markers.unmark(pool.folder, uid)

    def settle(self, pool: Pool, campaign: Campaign) -> None:
        """For a campaign that no fence has reached: a new clone, or one from a backup."""
        with campaign.journal.lock:
            rows = np.unique(needed_rows(campaign.state, campaign.now))
        while len(rows):
            pool.journal.refresh()
            is_held = pool.holds(rows)
            with suppress(StaleError):
                pool.keep(rows[is_held])
                if len(gone := rows[~is_held & (rows < pool.state.counts.rows)]):
                    erase_rows(campaign, gone)
                    self._host.store.purge()
                return

    def compact_if_due(self, pool: Pool, look_again: bool = False) -> None:
        """With `look_again`, removed items that were spared before are considered too."""
        uid = pool.entry.uid
        with pool.journal.lock:
            is_wanted = is_due(pool.state) or len(pool.state.erasing)
            look_again = look_again and pool.state.counts.spared > grace(pool.state)
        if not (is_wanted or look_again) or time.monotonic() < self._paused_until.get(uid, 0):
            return
        with self._lock:
            self._running = {key: job for key, job in self._running.items() if not job.done()}
            if uid in self._running:
                return
            job = self._running[uid] = SPARE.submit(self._compact, pool, look_again)
        wait([job], _PATIENCE)

    def _compact(self, pool: Pool, look_again: bool) -> None:
        """The call that set it off has succeeded already, so a failure is only logged."""
        try:
            with self._turn(pool):
                for _ in range(_ATTEMPTS):
                    with suppress(StaleError), self._host.deletions_as_not_found():
                        if not self._compact_once(pool, look_again):
                            return
                        look_again = False
        except NotFoundError:
            return
        except Exception as error:
            self._paused_until[pool.entry.uid] = time.monotonic() + _PAUSE
            is_bug = not isinstance(error, ServiceError)
            logger.warning("cannot compact pool %r: %s", pool.entry.name, error, exc_info=is_bug)

    def _compact_once(self, pool: Pool, look_again: bool) -> bool:
        """Returns whether anything was due."""
        pool.journal.refresh()
        if len(pool.state.erasing):
            self._drop_erased(pool)
            return True
        with pool.journal.lock:
            due, reclaims = is_due(pool.state), look_again or is_wasteful(pool.state)
        if not (due or reclaims):
            return False
        dropping = self._unneeded(pool) if reclaims else Dropping(NO_ROWS, 0)
        if write_checkpoint(pool, dropping):
            sweep(pool)
            if len(rows := dropping.rows):
                self._host.on_each_campaign(pool, lambda campaign: forget_rows(campaign, rows))
        return True

    def _unneeded(self, pool: Pool) -> Dropping:
        """campaign/holding.py explains the order."""
        with pool.journal.lock:
            removed, events = removed_rows(pool.state), pool.state.counts.events
            latest = grace(pool.state)

        def wanted(campaign: Campaign) -> Ints:
            campaign.commit(NO_KEY, fence)
            with campaign.journal.lock:
                state = campaign.state
                return np.append(needed_rows(state, campaign.now), awaited_rows(state, latest))

        rows = removed[:-latest]
        if len(rows):
            wanted_rows = np.concatenate([NO_ROWS, *self._host.on_each_campaign(pool, wanted)])
            rows = rows[~are_in(rows, wanted_rows)]
        return Dropping(np.sort(rows), events, len(removed) - len(rows))

    def _turn(self, pool: Pool) -> threading.Lock:
        with self._lock:
            return self._turns.setdefault(pool.entry.uid, threading.Lock())

    def close(self) -> None:
        wait(list(self._running.values()))
