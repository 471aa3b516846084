"""The whole service, less its interfaces. gRPC, HTTP and simulation all come through here."""

import logging
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pickwise import limits
from pickwise.campaign.campaign import Campaign, campaign_log, first_event
from pickwise.campaign.inheriting import inherited_factors
from pickwise.campaign.settings import Settings
from pickwise.campaign.weighting import current_weights
from pickwise.displays.queue import DisplayQueue
from pickwise.engine.catalog import Catalog
from pickwise.errors import (
    DamagedError,
    ExhaustedError,
    ExistsError,
    GoneError,
    InvalidError,
    NewerError,
    NotFoundError,
    NotReadyError,
    listed,
)
from pickwise.pool.cache import CACHE
from pickwise.pool.epochs import EXACT_ITEMS
from pickwise.pool.executor import Executor, LocalExecutor
from pickwise.pool.geometry import EMBEDDING, FEATURES
from pickwise.pool.pool import Pool, pool_log
from pickwise.selection.toolkit import Toolkit
from pickwise.store.base import LogGoneError, Published, Store
from pickwise.store.events.campaign_pb2 import ClassVectorsStored
from pickwise.store.events.catalog_pb2 import CatalogEvent, Entry, RequestKey
from pickwise.store.events.pool_pb2 import ModelStated, PoolEvent
from pickwise.store.files import Folder
from pickwise.store.requests import NO_KEY
from pickwise.terms.registry import Registry

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PoolSummary:
    name: str
    dim: int
    geometry: str
    size: int
    columns: Sequence[str]
    model: ModelStated | None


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
        for entry in list(self._deleted):  # a server may have died while it was deleting
            if Folder(self.data_dir, entry.uid).exists or self.store.read(_log(entry), 0, 0).length:
                self._erase(entry)

    @contextmanager
    def deletions_as_not_found(self) -> Iterator[None]:
        """For a call that a deletion may overtake, which must not pass for lost data."""
        try:
            yield
        except GoneError as error:
            self.catalog.journal.refresh()
            with self.catalog.journal.lock:
                entry = next((entry for entry in self._deleted if entry.uid == error.uid), None)
            if entry is None:
                raise
            self._release(entry)
            Folder(self.data_dir, entry.uid).delete()  # the call may have written there since
            raise NotFoundError(f"{entry.name!r} was deleted during the call") from error

    def close(self) -> None:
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
        limits.NAME_LENGTH.check_texts("the pool's name", [name])
        limits.DIMENSIONS.check("dim", dim, 1)
        if geometry not in (EMBEDDING, FEATURES):
            raise InvalidError(f"geometry must be {EMBEDDING!r} or {FEATURES!r}")
        limits.NAME_LENGTH.check_texts("a column's name", columns)
        if columns and not len(columns) == len(set(columns)) == dim:
            raise InvalidError(f"columns must be {dim} different names, one for each dimension")
        if model is not None:
            limits.MODEL_LENGTH.check_texts("the model's name", [model.name])
            limits.MODEL_LENGTH.check_texts("the model's prompt", [model.prompt], empty=True)
        entry = Entry(name=name, uid=uuid.uuid4().hex, dim=dim, geometry=geometry, columns=columns)

        def decide() -> CatalogEvent:
            if name in self.catalog.pools:
                raise ExistsError(f"there is already a pool named {name!r}")
            limits.POOLS.check_room(len(self.catalog.pools) + 1)
            return CatalogEvent(pool_created=entry)

        self._create(entry, PoolEvent(model=model).SerializeToString(), key, decide)
        return PoolSummary(name, dim, geometry, 0, columns, model)

    def pool(self, name: str) -> Pool:
        self.catalog.journal.refresh()
        return self._open_pool(self.catalog.pool(name))

    def _open_pool(self, entry: Entry) -> Pool:
        def make() -> Pool:
            _check_geometry(entry)
            folder = Folder(self.data_dir, entry.uid)
            return Pool(entry, self.store, folder, self.executor, self._exact_items)

        pool = CACHE.get((entry.uid, "pool", self._id), make)
        pool.journal.refresh()
        return pool

    def pool_summary(self, name: str) -> PoolSummary:
        self.catalog.journal.refresh()
        return self._summarise(self.catalog.pool(name))

    def pool_summaries(self) -> list[PoolSummary]:
        return list(self._each(self.catalog.pools, self._summarise))

    def _summarise(self, entry: Entry) -> PoolSummary:
        """From the log's first and last records, so that an idle pool need not be loaded."""
        _check_geometry(entry)
        start = self.store.read(_log(entry), 0, 1)
        last = self.store.read(_log(entry), max(start.length - 1, 0), 1).records
        if not (start.records and last):
            raise LogGoneError(_log(entry))
        size = PoolEvent.FromString(last[0]).size  # even a newer release's record gives it
        first = PoolEvent.FromString(start.records[0])
        model = first.model if first.HasField("model") else None
        return PoolSummary(entry.name, entry.dim, entry.geometry, size, entry.columns, model)

    def delete_pool(self, name: str, key: RequestKey = NO_KEY) -> None:
        def decide() -> CatalogEvent:
            entry = self.catalog.pool(name)
            if users := [c.name for c in self.catalog.campaigns.values() if c.pool == name]:
                raise NotReadyError(
                    f"pool {name!r} has campaigns; delete them first: {listed(users)}"
                )
            return CatalogEvent(pool_deleted=entry)

        self._erase(self.catalog.commit(key, decide))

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
        entry = Entry(name=name, uid=uuid.uuid4().hex, pool=pool)
        factors = inherited_factors(self.campaign(weights_from), settings) if weights_from else None
        first = first_event(settings, vectors, factors)

        def decide() -> CatalogEvent:
            dim = self.catalog.pool(pool).dim
            if vectors is not None and vectors.dim != dim:  # the pool was made anew meanwhile
                raise InvalidError(f"class_vectors must have dimension {dim}, not {vectors.dim}")
            if name in self.catalog.campaigns:
                raise ExistsError(f"there is already a campaign named {name!r}")
            limits.CAMPAIGNS.check_room(len(self.catalog.campaigns) + 1)
            return CatalogEvent(campaign_created=entry)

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
            pool, folder = self.catalog.pool(entry.pool), Folder(self.data_dir, entry.uid)
            toolkit = replace(self.toolkit, campaign=entry.uid)
            campaign = Campaign(entry, self.store, folder, toolkit, lambda: self._open_pool(pool))
            displays = self._campaigns.setdefault(entry.uid, DisplayQueue(campaign))
        displays.campaign.journal.refresh()
        if not displays.campaign.journal.offset:
            raise LogGoneError(_log(entry))
        return displays

    def campaigns(self) -> Iterator[Campaign]:
        return self._each(self.catalog.campaigns, lambda entry: self._open_campaign(entry).campaign)

    def delete_campaign(self, name: str, key: RequestKey = NO_KEY) -> None:
        self._erase(
            self.catalog.commit(
                key, lambda: CatalogEvent(campaign_deleted=self.catalog.campaign(name))
            )
        )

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
        CACHE.forget(entry.uid)

    def _erase(self, entry: Entry) -> None:
        is_name_free = entry.pool and entry.name not in self.catalog.campaigns
        self.store.drop(_log(entry), entry.name if is_name_free else None)
        Folder(self.data_dir, entry.uid).delete()


def _check_geometry(pool: Entry) -> None:
    if pool.geometry not in (EMBEDDING, FEATURES):
        raise NewerError(
            f"pool {pool.name!r} has geometry {pool.geometry!r}, which this release does not know"
        )


def _log(entry: Entry) -> str:
    return campaign_log(entry.uid) if entry.pool else pool_log(entry.uid)
