"""Ties each answer in the campaign to the annotation that gave it."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Self

from pickwise_client.label_studio.digests import digest
from pickwise_client.label_studio.standing import Answers, is_label
from pickwise_client.label_studio.tasks import Task

_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_MARK = re.compile(r":(label|skip) (\d{1,18})-(\d{1,18})-(\d{1,17})-(\w+)")


@dataclass(frozen=True)
class Receipt:
    """Says that one version of an annotation has been taken in."""

    item: str
    task: int
    annotation: int
    saved_at: datetime
    person: str  # a digest, since an address may be too long for a mark
    is_label: bool  # it gave the person's label on the item

    @property
    def mark(self) -> str:
        kind, ticks = "label" if self.is_label else "skip", (self.saved_at - _EPOCH) // _TICK
        return f":{kind} {self.task}-{self.annotation}-{ticks}-{self.person}"

    @classmethod
    def read(cls, mark: str, item: str) -> Self | None:
        if not (found := _MARK.fullmatch(mark)):
            return None
        kind, task, annotation, ticks, person = found.groups()
        saved_at = _EPOCH + int(ticks) * _TICK
        return cls(item, int(task), int(annotation), saved_at, person, kind == "label")


def due(
    tasks: Mapping[int, Task],
    item_of: Callable[[Task], str | None],
    answers: Answers,
    held: Set[Receipt],
) -> set[Receipt]:
    """One for each annotation that there is."""
    labels = {(digest(who), item) for (who, item), said in answers.items() if is_label(said)}
    # A label outlasts an Update that leaves none, and the deletion of its user.
    lasting = {
        (old.item, old.task, old.annotation): old
        for old in held
        if old.is_label and (old.person, old.item) not in labels
    }
    receipts = set()
    for task in tasks.values():
        if (item := item_of(task)) is None:
            continue
        for one in task.annotations:
            gave_label = one.label == answers[one.person, item]
            receipt = Receipt(item, task.id, one.id, one.updated_at, digest(one.person), gave_label)
            if (old := lasting.get((item, task.id, one.id))) and one.created_at <= old.saved_at:
                receipt = replace(old, saved_at=one.updated_at)
            receipts.add(receipt)
    return receipts


def deleted(tasks: Mapping[int, Task], held: Set[Receipt]) -> set[Receipt]:
    """The receipts whose annotations were deleted from a task that is still there.

    A restored database loses annotations too. It leaves a task that is older than they were, or
    one that has been answered since, or a newer one under the same number.
    """
    by_task = defaultdict(list)
    for receipt in held:
        by_task[receipt.task].append(receipt)
    gone = set()
    for number in by_task.keys() & tasks.keys():
        task = tasks[number]
        seen = {(receipt.annotation, receipt.saved_at): receipt for receipt in by_task[number]}
        left = {(one.id, one.updated_at) for one in task.annotations}
        if left < seen.keys():
            lost = (seen[version] for version in seen.keys() - left)
            gone |= {one for one in lost if task.created_at <= one.saved_at < task.updated_at}
    return gone
