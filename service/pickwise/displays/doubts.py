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
    sought: int  # the most that it could have held
    stamp: object  # of the training
    version: int  # of the answers
    basis: tuple[int, int]

    @property
    def nbytes(self) -> int:
        return sum(200 + len(one.label) + len(one.suggested) for one in self.suspects)


def suspects_besides(
    view: CampaignView, count: int, left_out: Ints, spare: int = 0
) -> list[Suspect]:
    """The `count` most doubtful labels that are not on those rows, and up to `spare` more."""
    campaign, passed = view.campaign, set(left_out.tolist())
    needed, stamp = count + len(passed), view.training.stamp
    key = campaign.entry.uid, "suspects"
    kept: _Finding | None = CACHE.peek(key)
    if kept is not None and kept.stamp is stamp and kept.sought >= needed:
        found = kept.suspects
    else:
        about = needed + spare, stamp, campaign.state.answers.version, _basis(view)
        found = campaign.task.suspects(view.training, needed + spare)
        CACHE.update(key, lambda _: _Finding(found, *about))
    return [suspect for suspect in found if suspect.row not in passed][: count + spare]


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
