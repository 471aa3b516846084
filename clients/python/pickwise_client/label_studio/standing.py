"""What a project's tasks mean for the campaign."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from pickwise_client.arguments import NoLabel
from pickwise_client.label_studio.tasks import Task
from pickwise_client.v1.campaigns_pb2 import Settings
from pickwise_client.values import Label, classes_in, is_usable

type Key = tuple[str, str]  # a person and an item
type Answers = Mapping[Key, Label | NoLabel]


@dataclass
class Standing:
    answers: dict[Key, Label | NoLabel] = field(default_factory=dict)
    given_up: set[str] = field(default_factory=set)  # items that may never get their labels
    items: set[str] = field(default_factory=set)  # all that have a task, but for the next
    requeued: set[str] = field(default_factory=set)  # by a split, so they need a new task
    missing: dict[str, int] = field(default_factory=dict)  # the labels that an item waits for
    displays: dict[str, int] = field(default_factory=dict)  # that brought the items that wait
    skipped: int = 0  # items that wait although somebody has skipped them
    untouched: list[Task] = field(default_factory=list)
    unmatched: list[Task] = field(default_factory=list)
    foreign_labels: set[str] = field(default_factory=set)  # outside the campaign's classes
    unusable: set[int] = field(default_factory=set)  # tasks whose answer is no usable number


def is_label(said: Label | NoLabel | None) -> bool:
    return said is not None and not isinstance(said, NoLabel)


def has_budget(settings: Settings) -> bool:
    return bool(settings.budget or settings.cost_budget)


def assess(
    tasks: Iterable[Task], item_of: Callable[[Task], str | None], settings: Settings
) -> Standing:
    standing, classes = Standing(), set(settings.classes)
    by_item: dict[str, list[Task]] = defaultdict(list)
    for task in sorted(tasks, key=lambda task: task.id):
        item = item_of(task)
        (standing.unmatched if item is None else by_item[item]).append(task)
        if task.is_untouched:
            standing.untouched.append(task)
    standing.items = set(by_item)
    for item, theirs in by_item.items():
        said = _said(theirs, settings.task, classes, standing)
        standing.answers |= {(person, item): answer for person, answer in said.items()}
        missing = (settings.labels_per_item or 1) - sum(map(is_label, said.values()))
        if missing <= 0:
            continue
        if not (theirs := [task for task in theirs if not task.is_outdated]):
            standing.items.remove(item)
            standing.requeued.add(item)
            continue
        # A task that Label Studio still offers may yet be labelled, so a budget must allow for it.
        is_skipped = any(said[person] is NoLabel.SKIP for task in theirs for person in task.answers)
        is_done = all(task.done and task.answers for task in theirs)
        if is_done or (is_skipped and not has_budget(settings)):
            standing.given_up.add(item)
        else:
            standing.skipped += is_skipped
            standing.missing[item] = missing
            if display := max(task.display or 0 for task in theirs):
                standing.displays[item] = display
    return standing


def _said(
    tasks: list[Task], kind: str, classes: set[str], standing: Standing
) -> dict[str, Label | NoLabel]:
    """Each person's answer on one item. Notes the labels that the campaign would refuse."""
    said: dict[str, Label | NoLabel] = {}
    for task in tasks:
        for person, label in task.answers.items():
            said.setdefault(person, NoLabel.SKIP)
            if classes and (foreign := classes_in(label) - classes):
                standing.foreign_labels |= foreign
            elif kind == "number" and _is_unusable(label):
                standing.unusable.add(task.id)  # the service would refuse the whole call
            elif label is not None:
                said[person] = label
    return said


def _is_unusable(answer: Label | None) -> bool:
    return isinstance(answer, str) or (answer is not None and not is_usable(answer))
