"""One label for each item from its annotators' votes, unless a final answer has settled it."""

from collections.abc import Sequence

import numpy as np

from pickwise.arrays import Array, Ints, are_in
from pickwise.campaign.answers import Names, Outcome, are_votes
from pickwise.campaign.settings import Settings
from pickwise.tasks.consensus import Consensus, Settled, in_use


def reach_consensus(
    records: Array, names: Sequence[str], annotators: int, settings: Settings
) -> Consensus:
    votes = records[are_votes(records)]
    votes["label"][votes["outcome"] == Outcome.REJECT] = len(names)
    voter, is_ordinary, rows = votes["annotator"], ~votes["final"], np.sort(votes["row"])
    cast, first = np.bincount(voter[is_ordinary]), votes
    order: slice | Array = slice(None)
    if (np.diff(rows) == 0).any():
        _, firsts, numbers = np.unique(votes["row"], return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        first = votes[firsts[order]]
        item, votes = _counted(numbers, votes, annotators)
        settled = settings.rules.settle(
            item, votes, names, annotators + 1, settings.labels_per_item
        ).overruled(item, votes["final"])
    else:
        settled = Settled.unopposed(len(votes), annotators)
    if len(first) < len(records):  # how an item was drawn outlasts the vote that it first had
        for flag in ("audit", "holdout"):
            flagged = records[records[flag]]
            first[flag] = are_in(first["row"], flagged["row"])
    given = votes["label"][settled.winners]
    if settled.blended:
        is_rejected, known = given == len(names), Names(names)
        given[list(settled.blended)] = list(map(known.add, settled.blended.values()))
        names, given[is_rejected] = known.names, len(known.names)
    return Consensus(
        *in_use(names, given[order], first["predicted"]),
        settled.agreement[order],
        settled.disputed[order],
        settled.dissent[order],
        votes["final"][settled.winners][order],
        first,
        cast,
        settled.reliability[:annotators],
        settled.shared[:annotators],
    )


def _counted(item: Ints, votes: Array, judge: int) -> tuple[Ints, Array]:
    """Of an item's final answers only the latest counts, as the vote of the annotator `judge`.

    A lone vote beside it is left out. Such an item was as a rule reviewed for looking wrong, so it
    would make a good annotator seem careless.
    """
    is_final = votes["final"]
    if not is_final.any():
        return item, votes
    latest = np.full(item.max() + 1, -1)
    np.maximum.at(latest, item[is_final], votes["order"][is_final])
    is_lone = (np.bincount(item, ~is_final) == 1) & (latest >= 0)
    counts = np.where(is_final, votes["order"] == latest[item], ~is_lone[item])
    votes = votes[counts]
    votes["annotator"][votes["final"]] = judge
    return item[counts], votes
