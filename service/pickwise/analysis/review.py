"""Which annotators and labels to trust."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pickwise.campaign.campaign import Campaign
from pickwise.campaign.view import CampaignView
from pickwise.displays.doubts import suspects_besides
from pickwise.threads import CancelCheck, never_cancelled


@dataclass(frozen=True)
class Annotator:
    name: str
    labels: int
    shared: int
    reliability: float | None


@dataclass(frozen=True)
class Suspect:
    id: str
    label: Any
    suggested: Any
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
    campaign: Campaign, count: int, check_cancelled: CancelCheck = never_cancelled
) -> list[Suspect]:
    """Of the labels that no final answer has confirmed."""
    view, task = CampaignView.of(campaign, check_cancelled), campaign.task
    labels = campaign.consensus()
    found = suspects_besides(view, count, labels.rows[labels.final]) if view else []
    return [
        Suspect(item, task.decode(one.label), task.decode(one.suggested), one.doubt)
        for item, one in zip(campaign.pool().ids([one.row for one in found]), found, strict=True)
    ]
