"""Which pools and campaigns exist."""

from collections.abc import Callable

from pickwise.errors import NotFoundError
from pickwise.store.base import Store
from pickwise.store.events.catalog_pb2 import CatalogEvent, Entry, RequestKey
from pickwise.store.journal import Journal
from pickwise.store.requests import Requests

CATALOG_LOG = "catalog"


class Catalog:
    """`on_deleted` is told of each deletion, whichever server made it."""

    def __init__(self, store: Store, on_deleted: Callable[[Entry], None] = lambda _: None) -> None:
        self.pools: dict[str, Entry] = {}
        self.campaigns: dict[str, Entry] = {}
        self.journal = Journal(store, CATALOG_LOG, CatalogEvent, self._apply)
        self._requests, self._on_deleted = Requests(), on_deleted

    def _apply(self, event: CatalogEvent, offset: int) -> None:
        self._requests.record(event.request, offset)
        change = event.WhichOneof("change") or ""
        entries, entry = (
            self.pools if change.startswith("pool") else self.campaigns,
            getattr(event, change),
        )
        if change.endswith("created"):
            entries[entry.name] = entry
        else:
            self._on_deleted(entries.pop(entry.name))

    def pool(self, name: str) -> Entry:
        return self._find("pool", self.pools, name)

    def campaign(self, name: str) -> Entry:
        return self._find("campaign", self.campaigns, name)

    def pool_by_uid(self, uid: str) -> Entry | None:
        with self.journal.lock:
            return next((entry for entry in self.pools.values() if entry.uid == uid), None)

    def campaigns_of(self, pool: Entry) -> list[Entry]:
        with self.journal.lock:
            is_listed = self.pools.get(pool.name) == pool
            return [c for c in self.campaigns.values() if is_listed and c.pool == pool.name]

    def campaign_names(self) -> list[str]:
        """The oldest comes first."""
        with self.journal.lock:
            return list(self.campaigns)

    def _find(self, kind: str, entries: dict[str, Entry], name: str) -> Entry:
        entry = entries.get(name)
        if entry is None:
            raise NotFoundError(f"there is no {kind} named {name[:256]!r}")
        return entry

    def commit(self, key: RequestKey, decide: Callable[[], CatalogEvent]) -> Entry:
        """Commits the decision once for each request, and returns the entry that it concerned."""
        (event,) = self._requests.commit(self.journal, [(key, lambda _: decide())])
        assert event is not None
        entry: Entry = getattr(event, event.WhichOneof("change") or "")
        return entry
