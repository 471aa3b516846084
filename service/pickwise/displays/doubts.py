"""The labels that the model doubts. Finding them takes a fit, so the latest finding is kept."""

from dataclasses import dataclass

from pickwise.arrays import Ints, are_in
from pickwise.campaign.view import CampaignView
from pickwise.pool.cache import CACHE
from pickwise.tasks.results import Suspect

_MOST_CHANGED = 0.02  # of the labels, while a finding is recent


@dataclass(frozen=True)
class _Finding:
    suspects: list[Suspect]
    version: int  # of the answers
    basis: tuple[int, int]

    @property
    def nbytes(self) -> int:
        return sum(200 + len(one.label) + len(one.suggested) for one in self.suspects)


def suspects_besides(view: CampaignView, count: int, left_out: Ints) -> list[Suspect]:
    """The `count` most doubtful labels that are not on those rows."""
    campaign, passed = view.campaign, set(left_out.tolist())
    when = campaign.state.answers.version, _basis(view)
    found = campaign.task.suspects(view.training, count + len(passed))
    CACHE.update((campaign.entry.uid, "suspects"), lambda _: _Finding(found, *when))
    return [suspect for suspect in found if suspect.row not in passed][:count]


def recent_suspects(view: CampaignView) -> list[Suspect] | None:
    """Those of the latest finding whose labels still stand. None if too much has changed."""
    state, labels = view.campaign.state, view.consensus
    kept: _Finding | None = CACHE.peek((view.campaign.entry.uid, "suspects"))
    if kept is None or kept.basis != _basis(view):
        return None
    if abs(state.answers.version - kept.version) > _MOST_CHANGED * len(labels):
        return None
    theirs = labels.only(are_in(labels.rows, [one.row for one in kept.suspects]))
    standing = dict(zip(theirs.rows.tolist(), theirs.labels(), strict=True))
    return [
        one
        for one in kept.suspects
        if standing.get(one.row) == one.label and one.row not in state.test_rows
    ]


def _basis(view: CampaignView) -> tuple[int, int]:
    """Changes with the classes' names and with the items' vectors."""
    return len(view.campaign.state.class_changes), view.items.rewrites
