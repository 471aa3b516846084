"""MapClasses and SplitClass. Each is one event, so no call sees half of a change."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pickwise import limits
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.former_names import FormerNames, classes_in_use
from pickwise.errors import InvalidError, listed
from pickwise.models.platform.storage import classes_in
from pickwise.selection.strategy import Strategy, TermChoice
from pickwise.store.events.campaign_pb2 import CampaignEvent, ClassChange, ClassesChanged
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.requests import NO_KEY
from pickwise.terms.registry import Registry


def map_classes(campaign: Campaign, names: Mapping[str, str], key: RequestKey = NO_KEY) -> None:
    """A former name that is mapped to itself becomes a class again, which starts with no labels."""
    if not names:
        raise InvalidError("names is empty; give each old name with its new one")
    limits.LABEL_LENGTH.check_texts("a class's new name", names.values())

    def decide() -> CampaignEvent | None:
        former = FormerNames.of(campaign.state).successors
        revived = sorted(name for name, new in names.items() if name == new and name in former)
        _check_known(campaign, names.keys() - revived)
        changed = {old: new for old, new in names.items() if old != new or old in former}
        _check_room(campaign, len(changed))
        old = campaign.state.settings
        classes = [changed.get(name, name) for name in old.classes]
        settings = replace(
            old,
            classes=tuple(dict.fromkeys(classes and classes + revived)),
            strategy=_renamed(old.strategy, changed, campaign.toolkit.registry),
        )
        settings.check()
        change = ClassesChanged(change=ClassChange(names=changed), settings=settings.to_json())
        return CampaignEvent(classes_changed=change) if changed else None

    campaign.commit(key, decide)


def split_class(
    campaign: Campaign, name: str, into: Sequence[str], key: RequestKey = NO_KEY
) -> int:
    """Returns how many items are queued again."""
    limits.CLASSES.check("the number of classes in `into`", len(into))
    limits.LABEL_LENGTH.check_texts("a class in `into`", into)
    if len(set(into)) < max(len(into), 2):
        raise InvalidError(
            "a class is split into two or more different ones, of which it may be one itself."
            " To rename it, use map_classes (campaign map-classes)"
        )

    def decide() -> CampaignEvent:
        _check_known(campaign, [name])
        _check_room(campaign, len(into))
        old, labels = campaign.state.settings, campaign.consensus()
        parts = (into if listed_name == name else [listed_name] for listed_name in old.classes)
        settings = replace(old, classes=tuple(dict.fromkeys(n for part in parts for n in part)))
        settings.check()
        names_it = [name in campaign.task.classes_of(text) for text in labels.names]
        rows = labels.rows[np.array([*names_it, False])[labels.given]]
        change = ClassChange(split=name, into=into)
        return CampaignEvent(
            classes_changed=ClassesChanged(
                change=change, requeued_rows=rows.tolist(), settings=settings.to_json()
            )
        )

    event = campaign.commit(key, decide)
    assert event is not None
    return len(event.classes_changed.requeued_rows)


def _check_room(campaign: Campaign, names: int) -> None:
    """Every reply about the campaign lists its changes."""
    earlier = sum(len(one.names) + len(one.into) for one in campaign.state.class_changes)
    limits.CHANGED_NAMES.check_room(earlier + names)


def _check_known(campaign: Campaign, names: Collection[str]) -> None:
    """A name that is mistyped, or a mapping that is run twice, must not change half the classes."""
    state, task = campaign.state, campaign.task
    if not task.has_classes:
        raise InvalidError(f"a campaign whose task is {task.name!r} has no classes")
    former, known = FormerNames.of(state).successors, classes_in_use(state)
    if not state.settings.classes:
        known |= classes_in(state.predictions).union(task.classes_among(state.answers.labels.names))
        for change in state.class_changes:  # whose new classes may have no label yet
            known.update(change.into, change.names.values())
    known -= former.keys()
    if (unknown := min(set(names) - known, default=None)) is None:
        return
    if unknown in former:
        fate = f"is now {former[unknown][:60]!r}" if former[unknown] else "has been split"
        raise InvalidError(f"class {unknown[:60]!r} {fate} already")
    have = f"these: {listed(sorted(known))}" if known else "none yet"
    raise InvalidError(f"the campaign has no class {unknown[:60]!r}; it has {have}")


def _renamed(
    strategy: str | Strategy, names: Mapping[str, str], registry: Registry
) -> str | Strategy:
    """With new names in the parameters that name a class."""

    def of_term(choice: TermChoice) -> TermChoice:
        found = registry.terms.get(choice.name)
        naming = choice.parameters.keys() & (found.plugin.class_parameters if found else ())
        new = {key: names.get(choice.parameters[key], choice.parameters[key]) for key in naming}
        return replace(choice, parameters={**choice.parameters, **new})

    if isinstance(strategy, str):
        return strategy
    return replace(strategy, terms=tuple(map(of_term, strategy.terms)))
