"""Which annotators do worse than the others, even where no item has a second vote."""

from collections.abc import Sequence

import numpy as np

from pickwise import limits
from pickwise.arrays import Array, Bools, Floats, are_in, groups
from pickwise.campaign.answers import Outcome
from pickwise.campaign.view import CampaignView
from pickwise.tasks.consensus import Consensus

_RECENT, _LEAST = 200, 30  # labels of one annotator
_MOST_SUSPECTS = 5000
_ACTIVE_SECONDS = 3 * 86_400  # before the campaign's latest label
_ERRORS = 2.0  # standard errors that are put down to chance


def weakest_annotators(view: CampaignView) -> dict[str, dict[str, float]]:
    """The figures of the few who fall furthest short, among those who are still at work."""
    campaign, consensus = view.campaign, view.consensus
    with campaign.journal.lock:
        answers = campaign.state.answers
        records, texts = answers.records, list(answers.labels.names)
        votes = records[(records["outcome"] == Outcome.LABEL) & ~records["final"]]
        names = answers.annotators.names[: len(consensus.shared)]
    votes = _latest_of_each(votes[votes["annotator"] < len(names)])
    cast = np.bincount(votes["annotator"], minlength=len(names))
    if np.count_nonzero(cast) < 2 or cast.max() < _LEAST:
        return {}
    suspects = [suspect.row for suspect in campaign.task.suspects(view.training, _MOST_SUSPECTS)]
    is_doubted = _are_doubted(votes, texts, consensus, suspects)
    doubted = np.bincount(votes["annotator"], is_doubted, len(names)) / np.maximum(cast, 1)
    unreliable = np.nan_to_num(1 - consensus.reliability)
    shortfall = np.maximum(_excess(doubted, cast), _excess(unreliable, consensus.shared))
    is_recent = votes["time"] >= votes["time"].max() - _ACTIVE_SECONDS
    active = [n for n in np.unique(votes["annotator"][is_recent]).tolist() if cast[n] >= _LEAST]
    found = {}
    worst_first = sorted(active, key=lambda n: (-shortfall[n], -doubted[n]))
    for number in worst_first[: limits.ANNOTATORS_IN_METRICS.most]:
        found[names[number]] = {
            "shortfall_ratio": float(shortfall[number]),
            "doubted_ratio": float(doubted[number]),
        }
        if consensus.shared[number] >= _LEAST:
            found[names[number]]["reliability_ratio"] = float(consensus.reliability[number])
    return found


def _latest_of_each(votes: Array) -> Array:
    votes = votes[np.argsort(votes["order"])]
    latest = [theirs[-_RECENT:] for _, theirs in groups(votes["annotator"])]
    return votes[np.concatenate(latest)] if latest else votes


def _are_doubted(
    votes: Array, texts: Sequence[str], consensus: Consensus, suspects: list[int]
) -> Bools:
    """The model doubts the vote's label, or it accepts another that is level with it."""
    rows = votes["row"]
    theirs = consensus.only(are_in(consensus.rows, rows))
    settled = dict(zip(theirs.rows.tolist(), theirs.labels(), strict=True))
    stands = np.array([texts[label] == settled.get(row) for row, label in votes[["row", "label"]]])
    is_suspect = are_in(rows, suspects)
    is_contested = are_in(rows, theirs.rows[theirs.disputed])
    return np.where(stands, is_suspect, is_contested & ~is_suspect)


def _excess(shares: Floats, counts: Array) -> Floats:
    """How far each share of faults is above that of all the others, beyond what chance explains."""
    faults, rest = shares * counts, counts.sum() - counts
    others = (faults.sum() - faults) / np.maximum(rest, 1)
    pooled = (faults.sum() + 1) / (counts.sum() + 2)
    error = np.sqrt(pooled * (1 - pooled) * (1 / np.maximum(counts, 1) + 1 / np.maximum(rest, 1)))
    is_known = (counts >= _LEAST) & (rest >= _LEAST)
    shortfalls: Floats = np.maximum(shares - others - _ERRORS * error, 0) * is_known
    return shortfalls
