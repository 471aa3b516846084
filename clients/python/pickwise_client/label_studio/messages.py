"""The connector's longer lines."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from pickwise_client.arguments import NoLabel
from pickwise_client.results import ReviewItem
from pickwise_client.values import USABLE_NUMBER, Label


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def numbers(ids: Iterable[int]) -> str:
    """All of them, with runs as ranges: 3, 5-9."""
    pairs = groupby(enumerate(sorted(ids)), lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in run] for _, run in pairs)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[2:] else ", ".join(map(str, run)) for run in runs)


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(repr, sorted(names)))


def withdrawal(campaign: str, labels: Sequence[tuple[str, str]]) -> str:
    """`labels` has the person and the item of each."""
    (person, item), name = labels[0], shlex.quote(campaign)
    return (
        f"Withdrew {counted(len(labels), 'label')} whose annotation was deleted"
        f" ({'such as ' if labels[1:] else ''}{item!r}, by {person}). To restore: pickwise export"
        f" labels {name} --withdrawn --out withdrawn.csv && pickwise label {name} withdrawn.csv"
    )


def votes(item: ReviewItem) -> str:
    """For the reviewer. A person is named without the project that they voted in."""
    said = [
        f"{re.sub(r'^label-studio-\w+/', '', annotator) or 'Label'}: {_shown(label)}"
        for annotator, label in item.votes.items()
    ]
    if item.suggested is not None:
        said.append(f"The model: {_shown(item.suggested)}")
    return " | ".join(said)


def _shown(label: Label | NoLabel) -> str:
    match label:
        case NoLabel():
            return "(rejected)"
        case dict():
            return _shown([f"{count} {name}" for name, count in label.items()])
        case list():
            return ", ".join(label) or "(none)"
    return label if isinstance(label, str) else f"{label:.10g}"


def renamed(tasks: int) -> str:
    return f"Gave the classes their present names in {counted(tasks, 'task')}."


def not_renamed(reasons: Sequence[str]) -> str:
    return f"An old class name stays in {counted(len(reasons), 'record')}. {reasons[0]}"


def adding(campaign: str, classes: Iterable[str]) -> str:
    flags = (word for name in sorted(classes) for word in ("--add-class", name))
    return f"To add: {shlex.join(['pickwise', 'campaign', 'update', campaign, *flags])}"


def new_choices(before: Collection[str], after: Collection[str]) -> str:
    changes = {"now offers": set(after) - set(before), "no longer offers": set(before) - set(after)}
    said = ", and ".join(f"{verb} {_names(names)}" for verb, names in changes.items() if names)
    said = said or "has exchanged the names of some classes"
    return f"The project {said}. Annotators must reload any labelling screen that is open."


def foreign_choices(campaign: str, choices: Collection[str]) -> str:
    return (
        f"These choices give no label until they are classes of the campaign: {_names(choices)}."
        f" {adding(campaign, choices)}"
    )


def missing_choices(classes: Collection[str], tag: str) -> str:
    return (
        f"The project does not offer {_names(classes)}. Add a <{tag}> for each under Settings >"
        " Labeling Interface, and have annotators reload any labelling screen that is open."
    )


def other_control(project: int, tags: Iterable[str], wanted: str) -> str:
    return (
        f"project {project} has {' and '.join(sorted(set(tags)))}, and not {wanted}. The control"
        " is chosen only for a new project: leave it out, or edit the project under Settings >"
        " Labeling Interface"
    )


def other_purpose(project: int, review: bool) -> str:
    if review:
        return (
            f"project {project} is not this campaign's review project, and its annotations would"
            " all become final: name no project with --review"
        )
    return f"project {project} is for reviews: give --review, or name another project"


def never_empty(task: str) -> str:
    return (
        f"Annotators cannot submit an item that has no {task}, so Pickwise learns of none. To let"
        ' them, take required="true" off the control, and leave the project\'s'
        " enable_empty_annotation on."
    )


def unusable_numbers(tasks: Collection[int]) -> str:
    return (
        f"An answer gives no label unless it is a number such as -1234.5, {USABLE_NUMBER}. Open"
        f" these tasks, correct the answers and press Update. Task ids: {numbers(tasks)}."
    )


def unmatched(cause: str, tasks: Collection[int]) -> str:
    return (
        f"Taking no labels from {counted(len(tasks), 'task')}, since {cause}."
        f" Task ids: {numbers(tasks)}."
    )


def no_more(reason: str, review: bool) -> str:
    if review and reason == "pool_exhausted":
        return "No other item needs a review for now."
    return f"No more items for now: {reason.replace('_', ' ')}."


def skips_hold_budget(tasks: int) -> str:
    return (
        f"The budget allows for {counted(tasks, 'skipped task')}, since this project offers those"
        " to other people. Label or delete them to use it up."
    )


BACKLOG = (
    "The project's own unlabelled tasks come first. Delete them in Label Studio to have Pickwise"
    " choose from now on."
)
