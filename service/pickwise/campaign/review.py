"""Which annotators and labels to trust."""

from dataclasses import dataclass

import numpy as np

from pickwise.arrays import largest
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.situation import Situation
from pickwise.campaign.validation import LEAST_LABELS, cross_validate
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
    consensus = campaign.consensus()
    return [
        Annotator(
            campaign.state.answers.annotators.names[number],
            int(consensus.cast[number]),
            int(consensus.shared[number]),
            float(consensus.reliability[number]) if consensus.shared[number] else None,
        )
        for number in np.flatnonzero(consensus.cast)
    ]


def find_suspects(
    campaign: Campaign, count: int, checkpoint: Checkpoint = never_cancelled
) -> list[Suspect]:
    situation = Situation.of(campaign, checkpoint)
    if situation is None or len(situation.training.labels) < LEAST_LABELS:
        return []
    labels = situation.training.labels
    given, real = labels.classes, len(labels.real_names)
    # A class's only label cannot be predicted from the others.
    tried = cross_validate(situation, (np.bincount(given)[given] > 1) & (given < real), count)
    doubt = np.where(tried.suggested < real, tried.doubt, 0)
    worst = [index for index in largest(doubt, count) if doubt[index] >= _LEAST_DOUBT]
    ids = situation.pool.ids(labels.rows[worst])
    return [
        Suspect(item, labels.names[given[i]], labels.names[tried.suggested[i]], float(doubt[i]))
        for item, i in zip(ids, worst, strict=True)
    ]
