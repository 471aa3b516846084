"""The whole service, less its interfaces. gRPC, HTTP and simulation all come through here."""

import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pickwise import limits
from pickwise.campaign.campaign import Campaign, campaign_log, first_event
from pickwise.campaign.inheriting import inherited_factors
from pickwise.campaign.settings import Settings
from pickwise.campaign.weighting import current_weights
from pickwise.displays.queue import DisplayQueue
from pickwise.engine import clone_markers
from pickwise.engine.catalog import Catalog
from pickwise.engine.erasing import Eraser, Erasure
from pickwise.engine.summaries import PoolSummary, check_geometry, summarise
from pickwise.errors import (
    DamagedError,
    ExhaustedError,
    ExistsError,
    GoneError,
    InvalidError,
    NewerError,
    NotFoundError,
    NotReadyError,
    ServiceError,
    StaleError,
    UnavailableError,
    listed,
)
from pickwise.pool.cache import CACHE
from pickwise.pool.epochs import EXACT_ITEMS
from pickwise.pool.executor import Executor, LocalExecutor
from pickwise.pool.geometry import EMBEDDING
from pickwise.pool.pool import Pool, pool_log
from pickwise.pool.retired import free_retired
from pickwise.selection.toolkit import Toolkit
from pickwise.store.base import LogGoneError, Published, Store
from pickwise.store.events.campaign_pb2 import CampaignEvent, ClassVectorsStored
from pickwise.store.events.catalog_pb2 import CatalogEvent, Entry, RequestKey
from pickwise.store.events.pool_pb2 import ModelStated, PoolEvent
from pickwise.store.files import Folder
from pickwise.store.requests import NO_KEY
from pickwise.terms.registry import Registry

logger = logging.getLogger(__name__)

_ATTEMPTS = 8  # at a call that compactions and erasures keep overtaking


class Engine:
    def __init__(
        self,
        store: Store,
        data_dir: Path,
        toolkit: Toolkit | None = None,
        executor: Executor | None = None,
        exact_items: int = EXACT_ITEMS,
    ) -> None:
        self.store, self.data_dir = store, data_dir.resolve()
        self.toolkit, self.executor = toolkit or Toolkit(Registry()), executor or LocalExecutor()
        self._exact_items = exact_items
        self._id = uuid.uuid4().hex  # the cache is the process's, and engines can share a process
        self._campaigns: dict[str, DisplayQueue] = {}
        self._deleted: deque[Entry] = deque(maxlen=100)
        self._erasures: dict[str, int] = {}  # of each pool, when it was last opened
        self._eraser = Eraser(self)
        self.catalog = Catalog(store, self._forget)
        try:
            self._recover()
        except Exception:
            self.close()
            raise

    def _recover(self) -> None:
        has_files = any(self.data_dir.glob("data/*"))  # first, since files follow their entry
        self.catalog.journal.refresh()
        if has_files and not self.catalog.journal.offset:
            raise NotReadyError(
                f"{self.data_dir} holds vectors, but the store is empty. Start with the store that"
                " they belong to (check --redis-url), restore a backup, or use a new folder"
            )
        self._finish_deletions()
        for entry in list(self.catalog.pools.values()):
            try:
                self._eraser.resume(
                    Folder(self.data_dir, entry.uid), partial(self._open_pool, entry)
                )
            except ServiceError as error:  # the other pools can still be served
                logger.error("cannot finish erasing from pool %r: %s", entry.name, error)

    def _finish_deletions(self) -> None:
        """A server may have died while it was deleting."""
        for entry in list(self._deleted):
            if Folder(self.data_dir, entry.uid).exists or self.store.read(_log(entry), 0, 0).length:
                self._delete(entry)

    def repeating[T](self, call: Callable[[], T]) -> T:
        """Makes the call again if items or files that it was reading have just been dropped."""
        for attempt in range(_ATTEMPTS - 1):
            try:
                with self.deletions_as_not_found():
                    return call()
            except StaleError as error:
                if attempt and (
                    entry := self.catalog.pool_by_uid(error.uid)
                ):  # more than a race, then
                    with suppress(StaleError), self.deletions_as_not_found():
                        pool = self._open_pool(entry)
                        self.on_each_campaign(pool, partial(self._eraser.settle, pool))
        with self.deletions_as_not_found():
            return call()

    def _was_compacted(self, error: GoneError) -> bool:
        """Whether the missing file is one that its pool no longer needs."""
        entry = self.catalog.pool_by_uid(error.uid)
        if entry is None or not error.file:
            return False
        pool = self._open_pool(entry)
        with pool.journal.lock:
            return error.file not in pool.state.files()

    @contextmanager
    def deletions_as_not_found(self) -> Iterator[None]:
        """For a call that a deletion or a compaction may overtake, which is no loss of data."""
        try:
            yield
        except GoneError as error:
            self.catalog.journal.refresh()
            with self.catalog.journal.lock:
                entry = next((entry for entry in self._deleted if entry.uid == error.uid), None)
            if entry is None:
                if self._was_compacted(error):
                    raise StaleError(uid=error.uid) from error
                raise
            self._release(entry)
            Folder(self.data_dir, entry.uid).delete()  # the call may have written there since
            raise NotFoundError(f"{entry.name!r} was deleted during the call") from error

    def close(self) -> None:
        self._eraser.close()
        for entry in (*self.catalog.pools.values(), *self.catalog.campaigns.values()):
            CACHE.forget(entry.uid)
        self.executor.close()
        self.store.close()

    # Pools

    def create_pool(
        self,
        name: str,
        dim: int,
        geometry: str = EMBEDDING,
        key: RequestKey = NO_KEY,
        columns: Sequence[str] = (),
        model: ModelStated | None = None,
    ) -> PoolSummary:
        summary = PoolSummary(name, dim, geometry, 0, columns, model)
        summary.check()
        entry = Entry(name=name, uid=uuid.uuid4().hex, dim=dim, geometry=geometry, columns=columns)

        def decide() -> CatalogEvent:
            if name in self.catalog.pools:
                raise ExistsError(f"there is already a pool named {name!r}")
            limits.POOLS.check_room(len(self.catalog.pools) + 1)
            return CatalogEvent(pool_created=entry)

        self._create(entry, PoolEvent(model=model).SerializeToString(), key, decide)
        return summary

    def pool(self, name: str) -> Pool:
        self.catalog.journal.refresh()
        return self._open_pool(self.catalog.pool(name))

    def _open_pool(self, entry: Entry) -> Pool:
        def make() -> Pool:
            check_geometry(entry)
            folder = Folder(self.data_dir, entry.uid)
            compact = self._eraser.compact_if_due
            return Pool(entry, self.store, folder, self.executor, self._exact_items, compact)

        key = entry.uid, "pool", self._id
        was_open, pool = CACHE.peek(key) is not None, CACHE.get(key, make)
        pool.journal.refresh()
        if not pool.journal.offset:
            raise LogGoneError(_log(entry))
        erasures = pool.state.counts.erasures
        if self._erasures.setdefault(entry.uid, erasures) != erasures:
            for campaign in self.catalog.campaigns_of(
                entry
            ):  # their models have learned from the items
                CACHE.forget(campaign.uid)
            if not was_open:  # or it has dropped the shards that held them by itself
                CACHE.forget(entry.uid)
            self._erasures[entry.uid] = erasures
        return pool

    def erase_items(self, name: str, ids: Sequence[str]) -> Erasure:
        pool = self.pool(name)
        self._finish_deletions()
        erasure = self._eraser.erase(pool, ids)
        self._open_pool(pool.entry)  # which drops what this server has cached of them
        free_retired(beyond=0)
        return erasure

    def pool_summary(self, name: str) -> PoolSummary:
        self.catalog.journal.refresh()
        return summarise(self.store, self.catalog.pool(name))

    def pool_summaries(self) -> list[PoolSummary]:
        return list(self._each(self.catalog.pools, partial(summarise, self.store)))

    def delete_pool(self, name: str, key: RequestKey = NO_KEY) -> None:
        def decide() -> CatalogEvent:
            entry = self.catalog.pool(name)
            if users := [c.name for c in self.catalog.campaigns.values() if c.pool == name]:
                raise NotReadyError(
                    f"pool {name!r} has campaigns; delete them first: {listed(users)}"
                )
            return CatalogEvent(pool_deleted=entry)

        self._delete(entry := self.catalog.commit(key, decide))
        try:  # the deletion stands, even on a disk that is too full for this
            notice = self._eraser.purge(entry.uid)
        except ServiceError as error:
            notice = str(error)
        if notice:
            logger.warning("pool %r is deleted, but traces may remain: %s", name, notice)

    # Campaigns

    def create_campaign(
        self,
        name: str,
        pool: str,
        settings: Settings,
        key: RequestKey = NO_KEY,
        vectors: ClassVectorsStored | None = None,
        weights_from: str = "",
    ) -> Campaign:
        limits.NAME_LENGTH.check_texts("the campaign's name", [name])
        settings.check(self.toolkit.registry)
        factors = inherited_factors(self.campaign(weights_from), settings) if weights_from else None

        def check() -> None:
            dim = self.catalog.pool(pool).dim
            if vectors is not None and vectors.dim != dim:  # the pool was made anew meanwhile
                raise InvalidError(f"class_vectors must have dimension {dim}, not {vectors.dim}")

        return self.start_campaign(name, pool, first_event(settings, vectors, factors), key, check)

    def start_campaign(
        self,
        name: str,
        pool: str,
        first: CampaignEvent,
        key: RequestKey = NO_KEY,
        check: Callable[[], None] = lambda: None,
    ) -> Campaign:
        """`first` begins its log. `check` may refuse it, as the catalog stands at the commit."""
        limits.NAME_LENGTH.check_texts("the campaign's name", [name])
        entry, began = Entry(name=name, uid=uuid.uuid4().hex, pool=pool), time.time()
        target = self.pool(pool) if first.HasField("restated") else None  # a clone's

        def decide() -> CatalogEvent:
            self.catalog.pool(pool)
            check()
            if target is not None and time.time() > began + clone_markers.ABANDONED_SECONDS / 2:
                raise UnavailableError("the store took too long to take the clone")
            if name in self.catalog.campaigns:
                raise ExistsError(f"there is already a campaign named {name!r}")
            limits.CAMPAIGNS.check_room(len(self.catalog.campaigns) + 1)
            return CatalogEvent(campaign_created=entry)

        with nullcontext() if target is None else self._eraser.cloning(target, entry.uid):
            created = self._create(entry, first.SerializeToString(), key, decide)
        self.store.append(_log(created), 1, [], Published(name, current_weights(first.weighting)))
        return self.campaign(name)

    def campaign(self, name: str) -> Campaign:
        return self.displays(name).campaign

    def displays(self, name: str) -> DisplayQueue:
        self.catalog.journal.refresh()
        return self._open_campaign(self.catalog.campaign(name))

    def _open_campaign(self, entry: Entry) -> DisplayQueue:
        displays = self._campaigns.get(entry.uid)
        if displays is None:
            displays = self._campaigns.setdefault(entry.uid, DisplayQueue(self.new_campaign(entry)))
        displays.campaign.journal.refresh()
        if not displays.campaign.journal.offset:
            raise LogGoneError(_log(entry))
        return displays

    def new_campaign(self, entry: Entry) -> Campaign:
        """One that shares nothing with this server's own, and has not read its log yet."""
        pool, folder = self.catalog.pool(entry.pool), Folder(self.data_dir, entry.uid)
        toolkit = replace(self.toolkit, campaign=entry.uid)
        return Campaign(entry, self.store, folder, toolkit, lambda: self._open_pool(pool))

    def campaigns(self) -> Iterator[Campaign]:
        return self._each(self.catalog.campaigns, lambda entry: self._open_campaign(entry).campaign)

    def on_each_campaign[T](self, pool: Pool, action: Callable[[Campaign], T]) -> list[T]:
        """Passes over only those that are deleted meanwhile."""
        self.catalog.journal.refresh()
        results = []
        for entry in self.catalog.campaigns_of(pool.entry):
            with suppress(NotFoundError), self.deletions_as_not_found():
                results.append(action(self._open_campaign(entry).campaign))
        return results

    def delete_campaign(self, name: str, key: RequestKey = NO_KEY) -> None:
        entry = self.catalog.commit(
            key, lambda: CatalogEvent(campaign_deleted=self.catalog.campaign(name))
        )
        self._delete(entry)
        with suppress(ServiceError):  # the removed items that it needed can go now
            self._eraser.compact_if_due(self.pool(entry.pool), look_again=True)

    # Both

    def _each[T](self, entries: dict[str, Entry], load: Callable[[Entry], T]) -> Iterator[T]:
        """By name, leaving out any that is deleted meanwhile or needs a newer release."""
        self.catalog.journal.refresh()
        with self.catalog.journal.lock:
            listing = [entries[name] for name in sorted(entries)]
        for entry in listing:
            try:
                with suppress(NotFoundError), self.deletions_as_not_found():
                    yield load(entry)
            except NewerError as error:
                logger.warning("%r is left out of a list: %s", entry.name, error)
            except DamagedError:  # its message has only the uid, and no listing can give the name
                logger.error("%s is the damaged log of %r", _log(entry), entry.name)
                raise

    def _create(
        self, entry: Entry, first: bytes, key: RequestKey, decide: Callable[[], CatalogEvent]
    ) -> Entry:
        """The log is begun first, so that an append to a deleted log can never start it again."""
        self.store.append(_log(entry), 0, [first])
        try:
            created = self.catalog.commit(key, decide)
        except ExhaustedError, ExistsError, InvalidError, NotFoundError:
            self.store.drop(_log(entry))  # after any other error the entry may be in the catalog
            raise
        if created.uid != entry.uid:  # a repeated request
            self.store.drop(_log(entry))
        return created

    def _forget(self, entry: Entry) -> None:
        self._deleted.append(entry)
        self._release(entry)

    def _release(self, entry: Entry) -> None:
        self._campaigns.pop(entry.uid, None)
        self._erasures.pop(entry.uid, None)
        CACHE.forget(entry.uid)

    def _delete(self, entry: Entry) -> None:
        is_name_free = entry.pool and entry.name not in self.catalog.campaigns
        self.store.drop(_log(entry), entry.name if is_name_free else None)
        folder = Folder(self.data_dir, entry.uid)
        for uid in clone_markers.marked(folder):  # a pool with no campaigns has only failed ones
            self.store.drop(campaign_log(uid))
        folder.delete()


def _log(entry: Entry) -> str:
    return campaign_log(entry.uid) if entry.pool else pool_log(entry.uid)
