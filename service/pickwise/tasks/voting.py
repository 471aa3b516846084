"""Settles the items that have several votes, and estimates how reliable each annotator is.

The label with the most votes wins, and on a tie the latest. Weighing the votes by reliability can
overturn that, but only by setting aside annotators whom third parties show to be worse. A final
answer is taken as the truth, so it shows whose votes were right.
"""

import numpy as np
from scipy import sparse

from pickwise.arrays import Array, Bools, Floats, Ints
from pickwise.tasks.consensus import Settled

_PRIOR_RELIABILITY, _PRIOR_VOTES = 0.75, 4.0  # an annotator starts right 3 times in 4
_ROUNDS = 20
_EVIDENCE = 3.0  # standard errors
_CERTAIN = 1e6  # the weight of a final answer


class Ballot:
    """`item` numbers each vote's item from 0. An option is a label that an item has a vote for.

    `asked_for` is how many votes the campaign wants on each item.
    """

    def __init__(self, item: Ints, votes: Array, annotators: int, asked_for: int) -> None:
        self._item, self._voter, self._order = item, votes["annotator"], votes["order"]
        self._is_final = votes["final"]
        span = int(votes["label"].max()) + 1
        options, self._option = np.unique(item * span + votes["label"], return_inverse=True)
        self._item_of_option = options // span
        self._rivals = max(len(np.unique(votes["label"])) - 1, 1)  # of any one label
        counts, self._is_routine = np.bincount(item), np.ones(len(item), bool)
        self._votes_on_item = counts[item]
        if counts.max() > asked_for:
            turn = np.arange(len(item)) - np.repeat(np.cumsum(counts) - counts, counts)
            self._is_routine[np.argsort(item, kind="stable")] = turn < asked_for
        self.shared = np.bincount(self._voter[self._votes_on_item > 1], minlength=annotators)
        self.reliability = self._estimate_reliability()

    def outcome(self) -> Settled:
        item, option, weight = self._item, self._option, self._weights(self.reliability)
        latest = np.zeros(len(self._item_of_option), np.int64)
        np.maximum.at(latest, option, self._order)
        support = np.bincount(option, weight)[option]
        weightiest = self._highest(support, latest[option], weight)[item]
        set_aside = option != option[weightiest]
        set_aside[set_aside] = self._is_better(
            self._voter[weightiest[set_aside]], self._voter[set_aside]
        )
        count = np.bincount(option, ~set_aside)[option]
        winners = self._highest(count, latest[option])
        is_level = (count == count[winners][item]) & (option != option[winners][item])
        share = np.where(
            np.bincount(item, set_aside),
            support[winners] / np.bincount(item, weight),
            count[winners] / self._votes_on_item[winners],
        )
        disputed = np.bincount(item, is_level) > 0
        is_split = np.bincount(self._item_of_option) > 1
        dissent = np.where(is_split, 1 - share, 0)
        return Settled(winners, share, disputed, dissent, self.reliability, self.shared)

    def _highest(self, *keys: Array) -> Ints:
        """Each item's vote that is highest by the first key, then by the second, and so on."""
        votes, highest = np.arange(len(self._item)), np.empty(self._item.max() + 1, int)
        for key in keys:
            items, values, most = self._item[votes], key[votes], np.full(len(highest), -np.inf)
            np.maximum.at(most, items, values.astype(float))
            votes = votes[values == most[items]]
        highest[self._item[votes]] = votes
        return highest

    def _weights(self, reliability: Floats) -> Floats:
        """Of each vote."""
        odds = self._rivals * reliability / (1 - reliability)
        by_voter = np.maximum(np.log(odds), 0.01)
        weights: Floats = np.where(self._is_final, _CERTAIN, by_voter[self._voter])
        return weights

    def _estimate_reliability(self) -> Floats:
        """Dawid and Skene's estimation, with one accuracy for each annotator."""
        of_item, is_shared = self._item_of_option, self._votes_on_item > 1
        starts = np.flatnonzero(np.diff(of_item, prepend=-1))
        unvoted = self._rivals + 1 - np.bincount(of_item)  # every vote on an item may be wrong
        reliability: Floats = np.full(len(self.shared), _PRIOR_RELIABILITY)
        for _ in range(_ROUNDS):
            support = np.bincount(self._option, self._weights(reliability))
            most = np.maximum.reduceat(support, starts)
            odds = np.exp(support - most[of_item])
            right = odds / (np.add.reduceat(odds, starts) + unvoted * np.exp(-most))[of_item]
            expected = np.bincount(self._voter, right[self._option] * is_shared, len(self.shared))
            rate = (expected + _PRIOR_RELIABILITY * _PRIOR_VOTES) / (self.shared + _PRIOR_VOTES)
            # Each round would magnify a rounding error between two annotators who are alike.
            reliability, before = rate.round(8), reliability
            if np.abs(reliability - before).max() < 1e-3:
                break
        return reliability

    def _is_better(self, first: Ints, second: Ints) -> Bools:
        """Whether third parties clearly favour each first annotator over the second."""
        codes, pair = np.unique(first.astype(int) * len(self.shared) + second, return_inverse=True)
        pairs = np.array(np.divmod(codes, len(self.shared)))
        lead = np.maximum(self._lead_in_disputes(pairs), self._lead_in_routine(pairs))
        return np.asarray(lead > _EVIDENCE)[pair]

    def _lead_in_disputes(self, pairs: Ints) -> Floats:
        """A sign test of whom others side with, on the items where the two disagree."""
        backing = sparse.csr_array(
            (np.bincount(self._option)[self._option], (self._voter, self._item))
        )
        first, second = backing[pairs[0]], backing[pairs[1]]
        sides = (first.multiply(second.sign()) - second.multiply(first.sign())).sign()
        return np.asarray(sides.sum(axis=1) / np.sqrt(np.maximum(abs(sides).sum(axis=1), 1)))

    def _lead_in_routine(self, pairs: Ints) -> Floats:
        """In standard errors, of how often each agrees with third parties on any items.

        A vote beyond those asked for is left out. Its item was as a rule chosen for looking wrong,
        so a good checker would seem to agree with nobody.
        """
        voter, item, option = (c[self._is_routine] for c in (self._voter, self._item, self._option))
        part = 1 / np.maximum(np.bincount(item)[item] - 1, 1)  # an item's other votes count as one

        def with_third_parties(group: Ints) -> Floats:
            total = np.bincount(voter, part * (np.bincount(group)[group] - 1), len(self.shared))
            member = sparse.csr_array(
                (np.sqrt(part), (voter, group)), (len(total), group.max() + 1)
            )
            return np.asarray(
                total[pairs] - member[pairs[0]].multiply(member[pairs[1]]).sum(axis=1)
            )

        met, agreed = with_third_parties(item), with_third_parties(option)
        rates, pooled = (agreed + 1) / (met + 2), (agreed.sum(axis=0) + 1) / (met.sum(axis=0) + 2)
        error = np.sqrt(pooled * (1 - pooled) * (1 / np.maximum(met, 1e-9)).sum(axis=0))
        return np.asarray((rates[0] - rates[1]) / error)
