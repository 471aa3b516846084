"""The loop. It stores nothing: each pass compares the project with the campaign."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable

from pickwise_client.client import Client
from pickwise_client.errors import PickwiseError
from pickwise_client.label_studio import messages, pace, receipts
from pickwise_client.label_studio.api import Studio, StudioError
from pickwise_client.label_studio.controls import option_tag
from pickwise_client.label_studio.leases import Leases
from pickwise_client.label_studio.matching import Matcher
from pickwise_client.label_studio.mirror import Mirror
from pickwise_client.label_studio.project import Projects
from pickwise_client.label_studio.results import MAY_BE_EMPTY
from pickwise_client.label_studio.standing import Standing, assess
from pickwise_client.label_studio.supply import Supply
from pickwise_client.label_studio.votes import Votes
from pickwise_client.results import Display
from pickwise_client.v1.campaigns_pb2 import Campaign, Settings

_SWEEP_SECONDS = 60
_SWEEP_SHARE = 0.05  # of the time, at most, goes to reading a large project whole
_IDLE_SECONDS = 30  # between requests for items while the campaign has none
_MOST_UNSHOWABLE = 20  # in a row: then the fault is hardly the items'
_RENAMING_SECONDS = 2  # in each pass, so that the queue is kept up while a large project is renamed
_TRIES = 3
_PASSING = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "CANCELLED")


def _terms(campaign: Campaign) -> tuple[object, ...]:
    """After a change to any of these, the project is read anew."""
    return campaign.pool, campaign.settings, list(campaign.class_changes)


class Connector:
    """Keeps as many free tasks in the project as the team's pace needs, or up to `queue` of them.
    `control` is the tag for a new project, such as "Rating". `report` gets a line for each event.

    With `review` it keeps a second project, where disputed and doubtful items get final answers.
    """

    def __init__(
        self,
        client: Client,
        studio: Studio,
        campaign: str,
        *,
        project: int | None = None,
        control: str | None = None,
        queue: int | None = None,
        review: bool = False,
        report: Callable[[str], None] = print,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._client, self._studio, self._queue = client, studio, queue
        self._report, self._clock, self._review = report, clock, review
        self._campaign = client.get_campaign(campaign)
        self._projects = Projects(studio, client, self._campaign, report, review)
        self.project = self._projects.open(project, control)
        self._mirror = Mirror(studio)
        self._matcher = Matcher(client, studio, self._campaign.pool, self.project.form)
        self._votes = Votes(client, campaign, self.project.name, review)
        self._leases = Leases(client, campaign, self.project.name, clock, review)
        self._supply = Supply(client, studio, self._campaign.pool, report, clock)
        self._sweep_at = self._select_at = -math.inf
        self._sweep_seconds = self._select_seconds = 0.0  # that the last of each took
        self._standing: Standing | None = None  # until something changes
        self._requeued: set[str] = set()  # that have been freed from their old leases
        self._said: dict[str, str] = {}

    @property
    def url(self) -> str:
        return f"{self._studio.url}/projects/{self.project.id}/data"

    @property
    def _settings(self) -> Settings:
        """A review takes one answer for each item, and none of the budget."""
        settings = self._campaign.settings
        return Settings(task=settings.task, classes=settings.classes) if self._review else settings

    def run(self, stop: threading.Event, poll_seconds: float = 2.0) -> None:
        """Outlasts an outage of either side. Takes in the last labels once `stop` is set."""
        while not stop.is_set():
            try:
                self.sync(renaming_seconds=_RENAMING_SECONDS)
                self._say("outage", "")
            except PickwiseError as error:
                if error.code not in _PASSING:
                    raise
                self._say("outage", f"Trying again: {error}")
                self._say("progress", "")  # its next line then tells that the outage is over
            stop.wait(poll_seconds)
        self.sync(refill=False, renaming_seconds=0)

    def sync(self, *, refill: bool = True, renaming_seconds: float = math.inf) -> None:
        """One pass: answers go to the campaign, and new tasks and class names to the project."""
        for tries_left in reversed(range(_TRIES)):
            try:
                self._pass(refill, renaming_seconds)
                return
            except PickwiseError as error:  # an erased item fails a whole call, until it is noticed
                if error.code != "NOT_FOUND" or isinstance(error, StudioError) or not tries_left:
                    raise

    def _pass(self, refill: bool, renaming_seconds: float) -> None:
        try:
            if self._read() or self._standing is None:
                self._standing = self._take_in()
            standing = self._standing
            self._leases.keep(standing)
            added = self._refill(standing) if refill else 0
            until = self._clock() + renaming_seconds
            if renamed := self._mirror.rewrite_names(self.project, lambda: self._clock() < until):
                self._report(messages.renamed(renamed))
        except PickwiseError:
            self._sweep_at = -math.inf  # the failed call may have taken effect
            raise
        self._describe(standing, added)

    def _read(self) -> bool:
        """Returns whether anything may have changed."""
        began, before = self._clock(), self._campaign
        campaign = self._client.get_campaign(before.name)
        if _terms(campaign) == _terms(before) and began < self._sweep_at:
            self._campaign = campaign
            changed = self._mirror.read_changes(self.project)
            if self._mirror.is_complete:
                return changed
        project = self._projects.load(self.project.id, campaign)
        if (project.name, campaign.pool) != (self.project.name, before.pool):
            raise StudioError("the project or the campaign has been replaced: start again")
        self._campaign, self.project, self._select_at = campaign, project, -math.inf
        self._matcher.notice_new_items()
        self._votes.reload(any(change.split for change in campaign.class_changes))
        self._mirror.read_whole(project)
        self._forget_erased()
        # Otherwise the votes that a split has just taken back would be sent again.
        if self._client.get_campaign(before.name).class_changes != campaign.class_changes:
            return self._read()
        ended = self._clock()
        self._sweep_seconds = ended - began
        self._sweep_at = ended + max(_SWEEP_SECONDS, self._sweep_seconds / _SWEEP_SHARE)
        return True

    def _forget_erased(self) -> None:
        receipts = self._votes.receipts
        answered = {receipt.task for receipt in receipts}  # and so their items are there
        tasks = [task for task in self._mirror.tasks.values() if task.id not in answered]
        # A campaign that has nothing from the project may be a new one, on a pool with other ids.
        self._mirror.retire(self.project, self._matcher.erased(tasks, bool(receipts)))
        for item in self._matcher.absent(self._leases.held.keys() | self._supply.unshowable):
            self._leases.held.pop(item, None)
            self._supply.unshowable.discard(item)

    def _take_in(self) -> Standing:
        tasks, votes = self._mirror.tasks.values(), self._votes
        self._matcher.match(tasks, {item for _, item in votes.stored})
        self._mirror.drop_undone(self.project, self._matcher.item_of, votes.withdrawn)
        self._mirror.remove_doubles(self.project)
        standing, sent = assess(tasks, self._matcher.item_of, self._settings), votes.sent
        self._withdraw(standing)
        votes.add(standing.answers)
        votes.keep_receipts(
            receipts.due(
                self._mirror.tasks, self._matcher.item_of, standing.answers, votes.receipts
            )
        )
        # An item whose text has changed no longer fits its task, which still waits.
        present = standing.items | {task.claim for task in standing.unmatched}
        skipped = votes.skipped() - standing.items - standing.requeued
        barred = standing.given_up | self._supply.unshowable | skipped
        # A bar that is then lifted frees one item, and leaves the rest of its lease.
        if freed := (self._leases.held.keys() - present) | (standing.requeued - self._requeued):
            votes.bar(barred | freed)
        votes.bar(barred)
        self._requeued = standing.requeued
        if votes.sent != sent:
            self._select_at = -math.inf
            self._campaign.labels = self._client.get_campaign(self._campaign.name).labels
        return standing

    def _withdraw(self, standing: Standing) -> None:
        deleted = receipts.deleted(self._mirror.tasks, self._votes.receipts)
        there = self._mirror.still_there(self.project, {receipt.task for receipt in deleted})
        deleted = {receipt for receipt in deleted if receipt.task in there}
        if withdrawn := self._votes.withdraw(deleted, standing.answers):
            self._report(messages.withdrawal(self._campaign.name, withdrawn))

    def _refill(self, standing: Standing) -> int:
        began = self._clock()
        if began < self._select_at or not (wanted := self._wanted()):
            return 0
        size = min(wanted, self._affordable(standing))
        if size > 0 and self._projects.load(self.project.id, self._campaign) != self.project:
            self._sweep_at = -math.inf  # the config has been edited, and new tasks must suit it
            return 0
        display = self._leases.select(size) if size > 0 else None
        self._select_seconds = self._clock() - began
        reason = display.short_reason if display else "budget_exhausted"
        self._say("short", messages.no_more(reason, self._review) if reason else "")
        is_held = reason == "budget_exhausted" and standing.skipped
        self._say("skips", messages.skips_hold_budget(standing.skipped) if is_held else "")
        if not display or not display.ids:
            self._select_at = self._clock() + _IDLE_SECONDS
            return 0
        self._standing = None
        return self._add(display, [item for item in display.ids if item not in standing.items])

    def _wanted(self) -> int:
        """Nothing until the queue is low, so that each choice has new labels to go by."""
        tasks = self._mirror.tasks.values()
        if self._queue:
            low, full = self._queue // 2, self._queue
        else:
            delay = self._sweep_seconds + self._select_seconds
            low = pace.reserve(tasks, self._mirror.read_at, delay)
            full = low + pace.BATCH
        free = pace.free(tasks, self._studio.drafted(self.project.id))
        return full - free if free <= low else 0

    def _affordable(self, standing: Standing) -> int:
        """The service knows only the leased items, and counts each as one label."""
        settings = self._settings
        if not settings.budget:
            return pace.MOST_WAITING
        left = settings.budget - self._campaign.labels - sum(standing.missing.values())
        return left // (settings.labels_per_item or 1)

    def _add(self, display: Display, items: list[str]) -> int:
        added = 0
        for tasks in self._supply.batches(self.project, display, items):
            self._leases.renew(display.number)  # uploads take time
            self._studio.add_tasks(self.project.id, tasks)
            added += len(tasks)
        if not added and self._supply.failures >= _MOST_UNSHOWABLE:
            self._client.release_lease(self._campaign.name, display.number)
            raise StudioError(
                f"{self._supply.failures} items in a row could not be shown. Local images must be"
                " on the machine that runs the connector, at the paths that the pool has for them"
            )
        self._leases.hold(set(display.ids) - self._supply.unshowable, display.number)
        return added

    def _describe(self, standing: Standing, added: int) -> None:
        by_cause = defaultdict(list)
        for task in standing.unmatched:
            by_cause[self._matcher.cause(task)].append(task.id)
        for cause, tasks in by_cause.items():
            self._say(cause, messages.unmatched(cause, tasks))
        if refusals := self._mirror.refusals:
            self._say("refusals", messages.not_renamed(list(refusals.values())))
        form = self.project.form
        classes, offered = set(self._campaign.settings.classes), set(form.classes)
        if classes and (foreign := standing.foreign_labels | (offered - classes)):
            self._say("foreign", messages.foreign_choices(self._campaign.name, foreign))
        if missing := classes - offered:
            self._say("missing", messages.missing_choices(missing, option_tag(form.task)))
        if form.task in MAY_BE_EMPTY and not self.project.allows_empty:
            self._say("empty", messages.never_empty(form.task))
        if standing.unusable:
            self._say("unusable", messages.unusable_numbers(standing.unusable))
        low = self._queue // 2 if self._queue else pace.BATCH
        if sum(not task.display for task in standing.untouched) > low:
            self._say("backlog", messages.BACKLOG)
        waiting = len(standing.untouched) + added
        self._say("progress", f"Labels: {self._campaign.labels}. Tasks waiting: {waiting}.")

    def _say(self, topic: str, line: str) -> None:
        """Repeats nothing."""
        if line and line != self._said.get(topic):
            self._report(line)
        self._said[topic] = line
