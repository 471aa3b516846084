"""Which annotators and labels to trust."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import largest
from pickwise.campaign.answers import are_votes
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.situation import Situation
from pickwise.campaign.validation import cross_validate
from pickwise.threads import Checkpoint, never_cancelled

_LEAST_DOUBT = 0.2


@dataclass(frozen=True)
class Annotator:
    name: str
    labels: int
    shared: int
    reliability: float | None


@dataclass(frozen=True)
class Suspect:
    id: str
    label: str
    suggested: str
    doubt: float


def rate_annotators(campaign: Campaign) -> list[Annotator]:
    with campaign.journal.lock:
        answers, consensus = campaign.state.answers, campaign.consensus()
        counts = np.bincount(answers.records["annotator"][are_votes(answers.records)])
    return [
        Annotator(
            answers.annotators.names[number],
            int(counts[number]),
            int(consensus.shared[number]),
            float(consensus.reliability[number]) if consensus.shared[number] else None,
        )
        for number in np.flatnonzero(counts)
    ]


def find_suspects(
    campaign: Campaign, count: int, checkpoint: Checkpoint = never_cancelled
) -> list[Suspect]:
    situation = Situation.of(campaign, checkpoint)
    if situation is None or (validation := cross_validate(situation)) is None:
        return []
    labels, real = situation.training.labels, len(situation.training.labels.real_names)
    # A class's only label cannot be predicted from the others.
    checkable = (
        (np.bincount(labels.classes)[labels.classes] > 1)
        & (labels.classes < real)
        & (validation.predicted < real)
    )
    doubt = np.where(checkable, validation.doubt, 0)
    worst = [index for index in largest(doubt, count) if doubt[index] >= _LEAST_DOUBT]
    return [
        Suspect(
            item,
            labels.names[labels.classes[i]],
            labels.names[validation.predicted[i]],
            float(doubt[i]),
        )
        for item, i in zip(situation.pool.ids(labels.rows[worst]), worst, strict=True)
    ]
