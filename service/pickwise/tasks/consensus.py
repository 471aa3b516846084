"""The label that each item has once its annotators' votes are settled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pickwise.arrays import Array, Bools, Floats, Ints


@dataclass(frozen=True)
class Settled:
    """How a task settles the votes. The first four have a value for each item."""

    winners: Ints  # a vote for the item's label
    agreement: Floats
    disputed: Bools  # only the order of the votes decided
    dissent: Floats  # from 0, if the votes agree, to 1
    reliability: Floats  # by annotator
    shared: Ints  # by annotator: votes on items that have other votes
    blended: Mapping[int, str] = field(default_factory=dict)  # by item, in place of its winner

    @classmethod
    def unopposed(cls, items: int, annotators: int) -> Settled:
        """For items that have one vote each."""
        calm = np.ones(items), np.zeros(items, bool), np.zeros(items)
        return cls(np.arange(items), *calm, np.full(annotators, np.nan), np.zeros(annotators, int))

    def overruled(self, item: Ints, is_final: Bools) -> Settled:
        """The final votes win their items outright. No item has two."""
        winners, is_open = self.winners.copy(), np.ones(len(self.winners), bool)
        winners[item[is_final]], is_open[item[is_final]] = np.flatnonzero(is_final), False
        return replace(
            self,
            winners=winners,
            agreement=np.where(is_open, self.agreement, 1.0),
            disputed=self.disputed & is_open,
            dissent=self.dissent * is_open,
            blended={number: text for number, text in self.blended.items() if is_open[number]},
        )


@dataclass(frozen=True)
class Consensus:
    """The labelled and the rejected items, in the order of their first votes."""

    names: tuple[str, ...]  # the labels in use, sorted
    given: Ints  # positions in `names`; a rejected item has the position after the last
    predicted: Ints  # positions in `names`, or -1
    agreement: Floats
    disputed: Bools
    dissent: Floats
    final: Bools  # a final answer has settled it
    first: Array  # each item's first vote, as a record of `Answers`
    cast: Ints  # by annotator: votes, without the final ones
    reliability: Floats
    shared: Ints

    def __len__(self) -> int:
        return len(self.given)

    @property
    def rows(self) -> Ints:
        return np.ascontiguousarray(self.first["row"])

    @cached_property
    def rejected(self) -> Bools:
        return np.asarray(self.given == len(self.names))

    @cached_property
    def rejected_rows(self) -> Ints:
        return np.compress(self.rejected, self.first["row"])

    @property
    def kinds(self) -> int:
        """How many different values `given` has."""
        return len(self.names) + bool(len(self.rejected_rows))

    @property
    def counts(self) -> dict[str, int]:
        """Of the items that have each label."""
        return dict(zip(self.names, np.bincount(self.given).tolist(), strict=False))

    def labels(self, positions: Ints | slice = slice(None)) -> Array:
        """Of some items. A rejected one has None."""
        names: Array = np.array([*self.names, None], object)
        return names[self.given[positions]]

    def only(self, keep: Bools) -> Consensus:
        if keep.all():
            return self
        names, given, predicted = in_use(self.names, self.given[keep], self.predicted[keep])
        return replace(
            self,
            names=names,
            given=given,
            predicted=predicted,
            agreement=self.agreement[keep],
            disputed=self.disputed[keep],
            dissent=self.dissent[keep],
            final=self.final[keep],
            first=self.first[keep],
        )


def in_use(
    names: Sequence[str], given: Ints, predicted: Ints
) -> tuple[tuple[str, ...], Ints, Ints]:
    """Drops the names that are not given, sorts the others, and numbers both arrays by those."""
    counts = np.bincount(given, minlength=len(names))[: len(names)]
    used = sorted(np.flatnonzero(counts).tolist(), key=names.__getitem__)
    number = np.full(len(names) + 2, -1)  # the last is for -1
    number[[*used, len(names)]] = np.arange(len(used) + 1)
    return tuple(names[label] for label in used), number[given], number[predicted]
