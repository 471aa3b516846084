"""Each annotator's current answer on each item, held by column.

A final answer stands beside its annotator's ordinary one, so that no ordinary answer can undo it.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from pickwise.arrays import Array, Column, Ints, are_in
from pickwise.store.events.campaign_pb2 import Slot
from pickwise.tasks.task import Expectation, Task


class Outcome(IntEnum):
    """The numbers are stored in the log."""

    LABEL = 0
    REJECT = 1
    SKIP = 2
    UNAVAILABLE = 3
    WITHDRAW = 4


# `label` and `predicted` are positions in `Answers.labels`, or -1. `belief` is the probability that
# the label had when the item was displayed, and `confidence` that of the predicted one. The vote
# that was last taken back is kept until there is a new one; with none, its outcome is WITHDRAW.
# `order` is higher for a vote that was given later. A restated log holds these two types as they
# are, so a change to either needs a migration.
RECORD = np.dtype(
    [
        ("row", "<i8"),
        ("annotator", "<i4"),
        ("outcome", "i1"),
        ("label", "<i4"),
        ("predicted", "<i4"),
        ("belief", "<f4"),
        ("confidence", "<f4"),
        ("audit", "?"),
        ("holdout", "?"),
        ("withdrawn_outcome", "i1"),
        ("withdrawn_label", "<i4"),
        ("order", "<i8"),
        ("time", "<f8"),
        ("final", "?"),
    ]
)
PAST_VOTE = np.dtype(
    [(name, RECORD[name]) for name in ("row", "annotator", "outcome", "label", "time", "final")]
)
_NO_VOTE = Outcome.WITHDRAW, -1
_UNANSWERED: Any = *_NO_VOTE, -1, np.nan, np.nan, False, False, *_NO_VOTE, 0, 0.0, False


def are_votes(records: Array) -> Array:
    votes: Array = records["outcome"] <= Outcome.REJECT
    return votes


def _key(row: Any, annotator: Any, is_final: Any) -> Any:
    """Of one answer, or of arrays of them."""
    return (2 * annotator + is_final) << 32 | row


class Names:
    """Numbers names in the order in which they first come."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self.numbers = {name: number for number, name in enumerate(self.names)}

    def add(self, name: str) -> int:
        if name not in self.numbers:
            self.numbers[name] = len(self.names)
            self.names.append(name)
        return self.numbers[name]


class Answers:
    def __init__(
        self,
        task: Task,
        records: Array | None = None,
        annotators: Iterable[str] = (),
        labels: Iterable[str] = (),
        history: Array | None = None,
    ) -> None:
        records = np.empty(0, RECORD) if records is None else records
        self.task, self.annotators, self.labels = task, Names(annotators), Names(labels)
        self.version = 0  # changes with the votes
        self._given = int(records["order"].max(initial=0))
        self._records = Column(RECORD)
        self._records.put(np.arange(len(records)), records)
        self._history = Column(PAST_VOTE)
        if history is not None:
            self._history.put(np.arange(len(history)), history)
        keys = _key(records["row"], records["annotator"].astype(np.int64), records["final"])
        self._position: dict[int, int] = dict(zip(keys.tolist(), range(len(keys)), strict=True))
        votes = records[are_votes(records)]
        self.votes = Column(np.int16)  # on each row
        self.votes.put(*np.unique(votes["row"], return_counts=True))
        self.vote_count = len(votes)
        self.class_counts = Counter[str]()  # of the votes that name each
        for label, count in _tally(votes["label"], votes["outcome"] == Outcome.LABEL).items():
            self._count_classes(label, count)
        self.finals = _tally(votes["row"], votes["final"])
        self.unavailable = _tally(records["row"], records["outcome"] == Outcome.UNAVAILABLE)

    @property
    def records(self) -> Array:
        return self._records.values

    @property
    def history(self) -> Array:
        """The votes that were corrected or taken back, in the order in which that happened."""
        return self._history.values

    def votes_on(self, row: int) -> int:
        return int(self.votes.values[row]) if row < len(self.votes.values) else 0

    def votes_on_each(self, rows: Ints) -> Ints:
        votes, counts = self.votes.values, np.zeros(len(rows), int)
        counts[rows < len(votes)] = votes[rows[rows < len(votes)]]
        return counts

    def outcome(self, row: int, annotator: str) -> int:
        """Of the ordinary answer. WITHDRAW stands for none."""
        position = self._position.get(_key(row, self.annotators.numbers.get(annotator, -1), False))
        return Outcome.WITHDRAW if position is None else int(self.records[position]["outcome"])

    def answered_by(self, annotator: str) -> Ints:
        theirs = self.records["annotator"] == self.annotators.numbers.get(annotator, -1)
        rows: Ints = self.records["row"][theirs & (self.records["outcome"] != Outcome.WITHDRAW)]
        return rows

    def record(
        self,
        row: int,
        annotator: str,
        outcome: int,
        label: str,
        shown: Slot | None,
        time: float,
        is_final: bool = False,
    ) -> bool:
        """Returns whether this is a new vote, as opposed to a correction or no vote."""
        number = self.annotators.add(annotator)
        position = self._position.setdefault(_key(row, number, is_final), len(self.records))
        old = self.records[position].item()[2:] if position < len(self.records) else _UNANSWERED
        self._records.grow_to(position + 1)
        was, old_label, predicted, belief, confidence, audit, holdout, *rest = old
        *withdrawn, order, old_time, _ = rest
        new_label = self.labels.add(label) if outcome == Outcome.LABEL else -1
        was_vote, is_vote = was <= Outcome.REJECT, outcome <= Outcome.REJECT
        is_changed = (is_vote, new_label) != (was_vote, old_label)
        last_label = max(old_label, withdrawn[1])
        if is_changed or (is_final and is_vote):
            self._given = order = self._given + 1
        elif outcome == was:
            time = old_time
        if is_changed and was_vote:
            self._add_past_vote(row, number, was, old_label, old_time, is_final)
        if is_final and is_vote != was_vote:
            _adjust(self.finals, row, is_vote - was_vote)
        if is_changed:
            withdrawn = [Outcome.WITHDRAW, -1] if is_vote else [was, old_label]
        if shown is not None:
            audit, holdout = audit or shown.audit, holdout or shown.holdout
            if expected := self.task.expectation(label if new_label >= 0 else None, shown):
                predicted, confidence = self.labels.add(expected.predicted), expected.confidence
                belief = expected.belief or 0.0
        elif is_changed and predicted >= 0:
            names = self.labels.names
            earlier, later = (names[n] if n >= 0 else None for n in (last_label, new_label))
            was_expected = Expectation(names[predicted], confidence, belief)
            belief = self.task.revised_belief(was_expected, earlier, later)
        expectations = predicted, belief, confidence
        self.records[position] = (
            row,
            number,
            outcome,
            new_label,
            *expectations,
            audit,
            holdout,
            *withdrawn,
            order,
            time,
            is_final,
        )
        self._count(row, was, old_label, -1)
        self._count(row, outcome, new_label, +1)
        return bool(is_vote and not was_vote)

    def past_labels(self, annotator: str, rows: Sequence[int]) -> set[tuple[int, str]]:
        past = self.history[are_in(self.history["row"], rows)]
        theirs = past[past["annotator"] == self.annotators.numbers.get(annotator, -1)]
        return {
            (row, self.labels.names[n]) for row, n in theirs[["row", "label"]].tolist() if n >= 0
        }

    def record_outdated(
        self, row: int, annotator: str, label: str, time: float, is_final: bool
    ) -> None:
        """Keeps a label in the history alone."""
        number, given = self.annotators.add(annotator), self.labels.add(label)
        self._add_past_vote(row, number, Outcome.LABEL, given, time, is_final)

    def withdraw_class(self, name: str, rows: Sequence[int], time: float) -> None:
        """Takes back every vote that names the class, and all the votes on `rows`."""
        texts, records = enumerate(self.labels.names), self.records
        naming = [number for number, text in texts if name in self.task.classes_of(text)]
        are_theirs = are_in(records["row"], rows)
        votes = records[are_votes(records) & (are_theirs | are_in(records["label"], naming))]
        for row, number, is_final in votes[["row", "annotator", "final"]].tolist():
            annotator = self.annotators.names[number]
            self.record(row, annotator, Outcome.WITHDRAW, "", None, time, is_final)
        # No new label could match what was predicted.
        records["predicted"][are_theirs | are_in(records["predicted"], naming)] = -1

    def _add_past_vote(self, *fields: float) -> None:
        self._history.grow_to(len(self.history) + 1)
        self.history[-1] = fields

    def _count(self, row: int, outcome: int, label: int, change: int) -> None:
        if outcome <= Outcome.REJECT:
            self.votes.grow_to(row + 1)
            self.votes.values[row] += change
            self.vote_count += change
            self.version += 1
        if outcome == Outcome.LABEL:
            self._count_classes(label, change)
        elif outcome == Outcome.UNAVAILABLE:
            _adjust(self.unavailable, row, change)

    def _count_classes(self, label: int, change: int) -> None:
        for name in self.task.classes_of(self.labels.names[label]):
            _adjust(self.class_counts, name, change)


def _tally(values: Array, where: Array) -> Counter[int]:
    chosen: list[int] = values[where].tolist()
    return Counter(chosen)


def _adjust(counter: Counter[str] | Counter[int], key: str | int, change: int) -> None:
    counter[key] += change  # type: ignore[index]
    if not counter[key]:  # type: ignore[index]
        del counter[key]
