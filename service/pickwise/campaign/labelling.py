"""SubmitLabels: labels -> reward -> policy -> weights -> log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pickwise import limits
from pickwise.campaign.answers import Outcome
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.former_names import FormerNames
from pickwise.campaign.weighting import changed, learned_in
from pickwise.errors import InvalidError
from pickwise.store.events.campaign_pb2 import Answered, CampaignEvent
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.journal import NextCommit
from pickwise.store.requests import NO_KEY
from pickwise.terms import Feedback


@dataclass(frozen=True)
class Answer:
    id: str
    outcome: Outcome = Outcome.LABEL
    label: Any = None  # as the campaign's task takes it


@dataclass(frozen=True)
class Receipt:
    outdated: int  # labels that went to the history, since their class has been split
    renamed: dict[str, str]  # the former names among the labels, each with its present one


def submit_labels(
    campaign: Campaign,
    answers: Sequence[Answer],
    annotator: str = "",
    key: RequestKey = NO_KEY,
    final: bool = False,
) -> Receipt:
    answered, classes = _encoded(campaign, answers, annotator)  # the labels
    answered.final = final

    def decide(ahead: Sequence[CampaignEvent]) -> CampaignEvent | None:
        former = FormerNames.of(campaign.state)
        _check_classes(campaign, former.named(classes), ahead)
        event = CampaignEvent(answered=former.answered(answered))
        if final:
            _waive_costs(campaign, event.answered, ahead)
        if feedback := _feedback(campaign, event.answered, ahead):  # the reward
            policy = campaign.toolkit.policy(campaign.state.settings.definition)
            latest = campaign.weighting_after(ahead)
            learned = policy.after_labels(learned_in(latest), feedback)
            event.weighting.CopyFrom(changed(latest, learned=learned))  # the weights
        return event if answers else None

    (event,) = campaign.commit_together([(key, decide)], beside="answered")  # the log
    with campaign.journal.lock:
        renamed = FormerNames.of(campaign.state).renamed(classes)
    return Receipt(len(event.answered.outdated) if event else 0, renamed)


def _encoded(
    campaign: Campaign, answers: Sequence[Answer], annotator: str
) -> tuple[Answered, dict[str, str]]:
    """Also the classes that the labels name, each with one of its items."""
    limits.NAME_LENGTH.check_texts("annotator", [annotator], empty=True)
    task, given = campaign.task, dict[str, tuple[Outcome, str]]()
    for answer in answers:
        text = task.encode(answer.label, answer.id) if answer.outcome == Outcome.LABEL else ""
        if given.setdefault(answer.id, (answer.outcome, text)) != (answer.outcome, text):
            raise InvalidError(f"id {answer.id[:200]!r} comes twice, with different answers")
    pool = campaign.pool()
    rows = pool.rows(list(given))
    answered = Answered(
        annotator=annotator,
        rows=rows.tolist(),
        outcomes=[outcome for outcome, _ in given.values()],
        labels=[text for _, text in given.values()],
        costs=campaign.costs(pool, rows).tolist(),
    )
    items = {text: item for item, (how, text) in reversed(given.items()) if how == Outcome.LABEL}
    return answered, {name: item for text, item in items.items() for name in task.classes_of(text)}


def _check_classes(
    campaign: Campaign, classes: Mapping[str, str], ahead: Sequence[CampaignEvent]
) -> None:
    campaign.state.settings.check_labels(classes)
    if new := classes.keys() - campaign.class_counts.keys():
        if ahead:  # which may bring new classes too
            raise NextCommit
        limits.CLASSES.check_room(len(campaign.class_counts) + len(new))


def _waive_costs(campaign: Campaign, finals: Answered, ahead: Sequence[CampaignEvent]) -> None:
    """Settling an item is free. A final answer is charged only as the item's first label."""
    if ahead:  # which may bring the first label
        raise NextCommit
    is_first = campaign.state.answers.votes_on_each(np.array(finals.rows, int)) == 0
    finals.costs[:] = (is_first * np.array(finals.costs)).tolist()


def mark_unavailable(campaign: Campaign, item: str, annotator: str, key: RequestKey) -> None:
    """Unless the annotator has labelled the item, since this would take the label's place."""
    (row,) = campaign.pool().rows([item]).tolist()
    answered = Answered(
        annotator=annotator, rows=[row], outcomes=[Outcome.UNAVAILABLE], labels=[""], costs=[0]
    )

    def decide() -> CampaignEvent | None:
        has_voted = campaign.state.answers.outcome(row, annotator) <= Outcome.REJECT
        return None if has_voted else CampaignEvent(answered=answered)

    campaign.commit(key, decide)


def _feedback(
    campaign: Campaign, answered: Answered, ahead: Sequence[CampaignEvent]
) -> list[Feedback]:
    """A slot is rewarded by its item's first vote alone, against what was known at its display."""
    state, feedback = campaign.state, []
    voted = {
        row
        for event in ahead
        for row, outcome in zip(event.answered.rows, event.answered.outcomes, strict=True)
        if outcome <= Outcome.REJECT
    }
    voted.update(answered.outdated)  # which are no votes
    numbers, pinned = state.answers.labels.numbers, set(state.weighting.pinned)
    for row, outcome, label in zip(answered.rows, answered.outcomes, answered.labels, strict=True):
        slot = None if row in state.test_rows else state.shown.get(row)
        if slot is None or not slot.signs or outcome > Outcome.REJECT or row in voted:
            continue
        given = slot.signs
        signs = {name: given[name] for name in given if name not in pinned}
        known, is_label = slot.known_classes, outcome == Outcome.LABEL
        expected = campaign.task.expectation(label if is_label else None, slot)
        belief = expected.belief if expected else None
        if belief is None and (not is_label or numbers.get(label, known) < known):
            belief = 0.0  # it could have been expected, unlike a new class
        feedback.append(Feedback(signs, slot.variance_removed, belief, max(known, 2)))
    return feedback
