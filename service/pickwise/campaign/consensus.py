"""One label for each item from its annotators' votes."""

from collections.abc import Sequence

import numpy as np

from pickwise.arrays import Array, are_in
from pickwise.campaign.answers import Names, Outcome, are_votes
from pickwise.campaign.settings import Settings
from pickwise.tasks.consensus import Consensus, Settled, in_use


def reach_consensus(
    records: Array, names: Sequence[str], annotators: int, settings: Settings
) -> Consensus:
    votes = records[are_votes(records)]
    votes["label"][votes["outcome"] == Outcome.REJECT] = len(names)
    count, first = len(votes), votes
    order: slice | Array = slice(None)
    if annotators > 1 and (np.diff(np.sort(votes["row"])) == 0).any():
        _, firsts, item = np.unique(votes["row"], return_index=True, return_inverse=True)
        settled = settings.rules.settle(item, votes, names, annotators, settings.labels_per_item)
        order = np.argsort(firsts)
        first = votes[firsts[order]]
    else:
        unknown, none = np.full(annotators, np.nan), np.zeros(annotators, int)
        settled = Settled(np.arange(count), np.ones(count), np.zeros(count, bool), unknown, none)
    if len(first) < len(records):  # how an item was drawn outlasts the vote that it first had
        for flag in ("audit", "holdout"):
            first[flag] = are_in(first["row"], records["row"][records[flag]])
    given = votes["label"][settled.winners]
    if settled.blended:
        is_rejected, known = given == len(names), Names(names)
        given[list(settled.blended)] = list(map(known.add, settled.blended.values()))
        names, given[is_rejected] = known.names, len(known.names)
    return Consensus(
        *in_use(names, given[order], first["predicted"]),
        settled.agreement[order],
        settled.disputed[order],
        first,
        np.bincount(votes["annotator"]),
        settled.reliability,
        settled.shared,
    )
