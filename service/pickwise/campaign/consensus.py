"""One label for each item from its annotators' votes, and how reliable each annotator is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pickwise.arrays import Array, Bools, Floats, Ints
from pickwise.campaign.answers import are_votes
from pickwise.selection.head import REJECT

_PRIOR_RIGHT, _PRIOR_VOTES = 3.0, 4.0  # an annotator starts as if right three times in four
_ROUNDS = 20


@dataclass(frozen=True)
class Consensus:
    """The labelled items, in the order of their first votes."""

    names: tuple[str, ...]  # the classes in use, sorted, with REJECT last
    classes: Ints  # positions in `names`
    predicted: Ints  # likewise, or -1
    agreement: Floats
    first: Array  # each item's first vote, as a record of `Answers`
    cast: Ints  # by annotator: votes
    reliability: Floats  # by annotator
    shared: Ints  # by annotator: votes on items that have other votes

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def rows(self) -> Ints:
        return np.ascontiguousarray(self.first["row"])

    @property
    def real_names(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name != REJECT)

    @property
    def class_counts(self) -> dict[str, int]:
        return dict(zip(self.real_names, np.bincount(self.classes).tolist(), strict=False))

    def unseen_class_chance(self, declared: Sequence[str]) -> float:
        """That the next label is of a new class, by Good and Turing's estimate."""
        counts = list(self.class_counts.values())
        if declared and len(counts) == len(set(declared)):
            return 0.0
        return counts.count(1) / sum(counts) if len(counts) > 1 else 1.0

    def only(self, keep: Bools) -> "Consensus":
        if keep.all():
            return self
        used = np.flatnonzero(np.bincount(self.classes[keep], minlength=len(self.names)))
        number = _renumbering(used, len(self.names))
        return replace(
            self,
            names=tuple(self.names[index] for index in used),
            classes=number[self.classes[keep]],
            predicted=number[self.predicted[keep]],
            agreement=self.agreement[keep],
            first=self.first[keep],
        )


def _renumbering(used: Ints | Sequence[int], count: int) -> Ints:
    """Maps an old number to its place in `used`; any other, and -1, to -1."""
    number = np.full(count + 1, -1)
    number[np.asarray(used, int)] = np.arange(len(used))
    return number


def reach_consensus(records: Array, names: Sequence[str], annotators: int) -> Consensus:
    votes = records[are_votes(records)]
    labels, first = votes["label"], votes
    agreement: Floats = np.ones(len(votes))
    reliability: Floats = np.full(annotators, _PRIOR_RIGHT / _PRIOR_VOTES)
    shared: Ints = np.zeros(annotators, int)
    if annotators > 1 and (np.diff(np.sort(votes["row"])) == 0).any():
        _, firsts, item = np.unique(votes["row"], return_index=True, return_inverse=True)
        labels, agreement, reliability, shared = _weigh(
            item, votes["annotator"], labels, annotators
        )
        order = np.argsort(firsts)
        labels, agreement, first = labels[order], agreement[order], votes[firsts[order]]
    in_use = np.flatnonzero(np.bincount(labels, minlength=len(names))).tolist()
    used = sorted(in_use, key=lambda label: (names[label] == REJECT, names[label]))
    number = _renumbering(used, len(names))
    in_order = tuple(names[label] for label in used)
    predicted, cast = number[first["predicted"]], np.bincount(votes["annotator"])
    return Consensus(
        in_order, number[labels], predicted, agreement, first, cast, reliability, shared
    )


def _weigh(
    item: Ints, annotator: Ints, label: Ints, annotators: int
) -> tuple[Ints, Floats, Floats, Ints]:
    """Dawid and Skene's estimation, with one accuracy for each annotator."""
    span, others = int(label.max()) + 1, max(len(np.unique(label)) - 1, 1)
    options, firsts, option = np.unique(item * span + label, return_index=True, return_inverse=True)
    of_item = options // span
    starts = np.flatnonzero(np.diff(of_item, prepend=-1))
    unvoted = others + 1 - np.bincount(of_item)  # every vote on an item may be wrong
    is_shared = np.bincount(item)[item] > 1
    shared = np.bincount(annotator[is_shared], minlength=annotators)
    reliability = np.full(annotators, _PRIOR_RIGHT / _PRIOR_VOTES)
    for _ in range(_ROUNDS):
        weight = np.maximum(np.log(others * reliability / (1 - reliability)), 0.01)
        support = np.bincount(option, weight[annotator])
        most = np.maximum.reduceat(support, starts)
        odds = np.exp(support - most[of_item])
        right = (odds / (np.add.reduceat(odds, starts) + unvoted * np.exp(-most))[of_item])[option]
        expected = np.bincount(annotator, right * is_shared, annotators)
        reliability, before = (expected + _PRIOR_RIGHT) / (shared + _PRIOR_VOTES), reliability
        if np.abs(reliability - before).max() < 1e-3:
            break
    winners = np.lexsort((firsts, -support, of_item))[starts]  # a tie goes to the earlier vote
    return (
        options[winners] % span,
        support[winners] / np.add.reduceat(support, starts),
        reliability,
        shared,
    )
