"""A campaign: its state, kept in step with its log. The modules beside this one act on it."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pickwise.arrays import Floats, Ints
from pickwise.campaign.class_vectors import check_change
from pickwise.campaign.compacting import Compactor
from pickwise.campaign.consensus import reach_consensus
from pickwise.campaign.holding import ItemKeeper
from pickwise.campaign.settings import Settings
from pickwise.campaign.snapshots import decode_state, encode_state
from pickwise.campaign.weighting import carried_over, changed, current_weights
from pickwise.errors import InvalidError, ServiceError, listed
from pickwise.pool.attributes import COST
from pickwise.pool.pool import Pool
from pickwise.selection.strategy import Strategy
from pickwise.selection.toolkit import Toolkit
from pickwise.store.base import Published, Store
from pickwise.store.events.campaign_pb2 import (
    CampaignEvent,
    ClassChange,
    ClassVectorsStored,
    Weighting,
    WeightsAt,
)
from pickwise.store.events.catalog_pb2 import Entry, RequestKey
from pickwise.store.files import Folder
from pickwise.store.journal import Journal
from pickwise.store.requests import NO_KEY, Request
from pickwise.tasks.class_vectors import NO_CLASS_VECTORS
from pickwise.tasks.consensus import Consensus
from pickwise.tasks.task import Task
from pickwise.threads import SPARE

_SNAPSHOT_AFTER = 40_000


def campaign_log(uid: str) -> str:
    return f"campaign:{uid}"


def first_event(
    settings: Settings,
    vectors: ClassVectorsStored | None = None,
    factors: Mapping[str, float] | None = None,
) -> CampaignEvent:
    if vectors is not None:
        check_change(NO_CLASS_VECTORS, vectors, settings)
    priors = {name: prior.start for name, prior in settings.definition.priors.items()}
    weighting = Weighting(priors=priors, factors=factors, pinned=settings.pinned_weights)
    return CampaignEvent(configured=settings.to_json(), weighting=weighting, class_vectors=vectors)


def _is_change(event: CampaignEvent) -> bool:
    """An empty display leases nothing, so asking again may well give another answer."""
    return not event.HasField("displayed") or bool(
        event.displayed.slots or event.displayed.usefulness
    )


@dataclass(frozen=True)
class Summary:
    name: str
    pool: str
    settings: Settings
    labels: int
    labelled_items: int
    leased: int
    displays: int
    spent: float
    class_counts: dict[str, int]
    weights: dict[str, float]
    class_vector_counts: dict[str, int]
    class_changes: list[ClassChange]
    test_items: int
    requeued: int


@dataclass(frozen=True)
class History:
    weights: list[WeightsAt]
    classes: list[str]  # in the order in which the campaign met them
    events: int
    version: tuple[int, int]  # changes with the votes and the displays


class Campaign:
    def __init__(
        self, entry: Entry, store: Store, folder: Folder, toolkit: Toolkit, pool: Callable[[], Pool]
    ) -> None:
        self.entry, self.folder, self.toolkit, self.pool = entry, folder, toolkit, pool
        log = campaign_log(entry.uid)
        self.state, offset = decode_state(store.snapshot(log))
        self.journal = Journal(store, log, CampaignEvent, self.state.apply, self._published)
        self.journal.offset = offset
        self._keeper = ItemKeeper(pool)
        self._consensus: tuple[tuple[int, bool], Consensus] | None = None
        self.compactor = Compactor(self.journal, self.state)

    @property
    def now(self) -> float:
        """Never goes back, so a lease that has ended stays ended."""
        return max(self.journal.now, self.state.time)

    @property
    def task(self) -> Task:
        return self.state.settings.rules

    @property
    def basis(self) -> tuple[int, Strategy]:
        """Work that began on another has old class names or old terms, and must start over."""
        return len(self.state.class_changes), self.state.settings.definition

    @property
    def class_counts(self) -> Mapping[str, int]:
        """Of the votes that name each class. Hold the lock while using them."""
        return self.state.answers.class_counts

    def summary(self) -> Summary:
        with self.journal.lock:
            state = self.state
            return Summary(
                self.entry.name,
                self.entry.pool,
                state.settings,
                state.answers.vote_count,
                int(np.count_nonzero(state.answers.votes.values)),
                len(state.leases.rows(self.now)),
                state.tallies.displays,
                state.tallies.spent,
                dict(sorted(self.class_counts.items())),
                current_weights(state.weighting),
                state.class_vectors.counts(),
                list(state.class_changes),
                len(state.test_rows),
                len(state.requeued),
            )

    def history(self) -> History:
        with self.journal.lock:
            state, answers = self.state, self.state.answers
            classes = self.task.classes_among(answers.labels.names)
            shown = answers.version, state.tallies.displays
            return History(list(state.history), classes, self.journal.offset, shown)

    def consensus(self) -> Consensus:
        """The same object for as long as the votes are the same."""
        with self.journal.lock:
            answers = self.state.answers
            holds_out = self.toolkit.policy(self.state.settings.definition).holdout > 0
            version = answers.version, holds_out
            if self._consensus is not None and self._consensus[0] == version:
                return self._consensus[1]
            records = answers.records.copy()
            records["holdout"] &= holds_out  # what an earlier strategy held out is learned from
            names, annotators = list(answers.labels.names), len(answers.annotators.names)
        consensus = reach_consensus(records, names, annotators, self.state.settings)
        self._consensus = version, consensus
        return consensus

    def leased_rows(self) -> Ints:
        with self.journal.lock:
            return np.array(self.state.leases.rows(self.now), np.int64)

    def weighting_after(self, ahead: Sequence[CampaignEvent]) -> Weighting:
        changes = (event.weighting for event in reversed(ahead) if event.HasField("weighting"))
        return next(changes, self.state.weighting)

    def costs(self, pool: Pool, rows: Ints) -> Floats:
        attributes, usual = pool.state.attributes, self.state.settings.item_cost
        if COST not in attributes.names:
            return np.full(len(rows), usual)
        return np.nan_to_num(attributes.take(COST, rows), nan=usual)

    def highest_cost(self, pool: Pool) -> float:
        return max(pool.state.attributes.highest_cost, self.state.settings.item_cost)

    def update(
        self,
        key: RequestKey = NO_KEY,
        add_classes: Sequence[str] = (),
        vectors: ClassVectorsStored | None = None,
        **changes: Any,
    ) -> None:
        """`changes` are fields of Settings."""

        def decide() -> CampaignEvent:
            old = self.state.settings
            settings = old.with_strategy(changes["strategy"]) if "strategy" in changes else old
            settings = replace(settings, **changes)
            if add_classes:
                settings = settings.with_classes(add_classes)
            settings.check(self.toolkit.registry if "strategy" in changes else None)
            in_use = self.class_counts.keys()
            if settings.classes and (left_out := sorted(in_use - set(settings.classes))):
                raise InvalidError(
                    f"the list of classes replaces the old one, and leaves out some that have"
                    f" labels: {listed(left_out, 10)}. To add a class, use add_classes"
                    " (--add-class)"
                )
            if vectors is not None:
                check_change(self.state.class_vectors, vectors, settings)
            weighting = carried_over(self.state.weighting, old.definition, settings.definition)
            weighting = changed(weighting, pinned=settings.pinned_weights)
            return CampaignEvent(
                configured=settings.to_json(), weighting=weighting, class_vectors=vectors
            )

        self.commit(key, decide)

    def answer_to(self, key: RequestKey) -> CampaignEvent | None:
        """The event that answered the request before, if one did."""
        return self.state.requests.answer_to(self.journal, key)

    def commit(
        self, key: RequestKey, decide: Callable[[], CampaignEvent | None]
    ) -> CampaignEvent | None:
        """Commits the decision's event once for each request, and returns it."""
        return self.commit_together([(key, lambda _: decide())])[0]

    def commit_together(
        self, requests: Sequence[Request[CampaignEvent]], beside: str | None = None
    ) -> list[CampaignEvent | None]:
        """For decisions that allow for events of the kind `beside`, and so can share an append."""
        timed = [(key, partial(self._timed, decide)) for key, decide in requests]
        events = self.state.requests.commit(self.journal, timed, beside, _is_change)
        self.compactor.compact_if_due()
        self._snapshot_if_due()
        return events

    def _timed(
        self,
        decide: Callable[[Sequence[CampaignEvent]], CampaignEvent | None],
        ahead: Sequence[CampaignEvent],
    ) -> CampaignEvent | None:
        if (event := decide(ahead)) is not None:
            event.time = self.now
            self._keeper.keep(event, self.journal.offset)
        return event

    def _snapshot_if_due(self) -> None:
        with self.journal.lock:
            if self.state.unsaved < _SNAPSHOT_AFTER:
                return
            self.state.unsaved = 0
            offset = self.journal.offset
            snapshot = encode_state(self.state, offset)

        def save() -> None:
            with contextlib.suppress(ServiceError):  # the next start only takes longer
                self.journal.store.save_snapshot(self.journal.log, snapshot, offset)

        SPARE.submit(save)

    def _published(self, events: Sequence[CampaignEvent]) -> Published:
        """With every append, which mends any that Redis kept from half of an earlier one."""
        return Published(self.entry.name, current_weights(self.weighting_after(events)))
