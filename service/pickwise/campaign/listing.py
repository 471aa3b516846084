"""The answers that a campaign holds, item by item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pickwise import limits
from pickwise.arrays import Array, are_in, groups
from pickwise.campaign.answers import Answers, Outcome
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.labelling import Answer
from pickwise.errors import InvalidError


class Vote(NamedTuple):
    annotator: str
    answer: Answer
    time: float
    final: bool


@dataclass(frozen=True)
class LabelledItem:
    id: str
    votes: Sequence[Vote]
    audit: bool
    test: bool
    label: Any = None  # if the item is rejected, or nobody has voted
    rejected: bool = False
    agreement: float = 0.0
    disputed: bool = False
    dissent: float = 0.0
    final: bool = False


def list_labels(
    campaign: Campaign, start: int, count: int, withdrawn: bool = False, history: bool = False
) -> tuple[list[LabelledItem], int | None]:
    """The answered items from row `start` on, and the row at which the next page starts.

    With `withdrawn`, the answers are the labels that were taken back. With `history`, they are all
    the votes that no longer stand.
    """
    if withdrawn and history:
        raise InvalidError("give withdrawn or history, not both")
    with campaign.journal.lock:
        answers = campaign.state.answers
        records = _withdrawn(answers) if withdrawn else answers.records
        records = answers.history if history else records
        records = records[(records["outcome"] != Outcome.WITHDRAW) & (records["row"] >= start)]
        rows = np.unique(records["row"])
        following = int(rows[count]) if len(rows) > count else None
        found = _items(campaign, records[records["row"] < following] if following else records)
    items: list[LabelledItem] = []
    size = 0
    for row, item in found:
        if size > limits.MESSAGE_BYTES.most // 32:  # gRPC clients take 4 MiB unless told otherwise
            return items, row
        items.append(item)
        size += 2 * sum(
            len(vote.annotator) + len(item.id) + len(str(vote.answer.label)) + 32
            for vote in item.votes
        )
    return items, following


def items_on(campaign: Campaign, rows: Sequence[int]) -> dict[int, LabelledItem]:
    """Those of the rows that have answers."""
    with campaign.journal.lock:
        found = _items(campaign, _given_on(campaign.state.answers, rows))
    return dict(found)


def answers_on(campaign: Campaign, rows: Sequence[int]) -> dict[int, list[tuple[str, Answer]]]:
    """With their annotators. It settles nothing, so it is cheaper than `items_on`."""
    with campaign.journal.lock:
        found = _votes_by_item(campaign, _given_on(campaign.state.answers, rows))
    return {row: [(vote.annotator, vote.answer) for vote in votes] for row, _, votes in found}


def _given_on(answers: Answers, rows: Sequence[int]) -> Array:
    records = answers.records
    given: Array = records[are_in(records["row"], rows) & (records["outcome"] != Outcome.WITHDRAW)]
    return given


def _withdrawn(answers: Answers) -> Array:
    records: Array = answers.records[answers.records["withdrawn_outcome"] != Outcome.WITHDRAW]
    records[["outcome", "label"]] = records[["withdrawn_outcome", "withdrawn_label"]]
    return records


def _items(campaign: Campaign, records: Array) -> Iterator[tuple[int, LabelledItem]]:
    """By ascending row. Call it under the campaign's lock, which using its result does not need."""
    consensus, state = campaign.consensus(), campaign.state
    at = np.flatnonzero(are_in(consensus.rows, records["row"]))
    labels = [None if text is None else campaign.task.decode(text) for text in consensus.labels(at)]
    columns = (
        getattr(consensus, name)[at].tolist()
        for name in ("rejected", "agreement", "disputed", "dissent", "final")
    )
    settled = dict(
        zip(consensus.rows[at].tolist(), zip(labels, *columns, strict=True), strict=True)
    )
    current, tested = state.answers.records, state.test_rows
    audited = set(current["row"][current["audit"]].tolist())
    return (
        (row, LabelledItem(item, votes, row in audited, row in tested, *settled.get(row, ())))
        for row, item, votes in _votes_by_item(campaign, records)
    )


def _votes_by_item(campaign: Campaign, records: Array) -> Iterator[tuple[int, str, list[Vote]]]:
    """Each row of the records, in ascending order, with its id and its answers."""
    answers = campaign.state.answers
    annotators, names, used = answers.annotators.names, answers.labels.names, records["label"]
    labels = {n: campaign.task.decode(names[n]) for n in np.unique(used[used >= 0]).tolist()}
    fields = records[["annotator", "outcome", "label", "time", "final"]].tolist()

    def vote(item: str, member: int) -> Vote:
        who, how, what, time, final = fields[member]
        return Vote(annotators[who], Answer(item, Outcome(how), labels.get(what)), time, final)

    def each_item() -> Iterator[tuple[int, str, list[Vote]]]:  # once the lock has been let go
        ids = campaign.pool().ids(np.unique(records["row"]))
        for item, (row, members) in zip(ids, groups(records["row"]), strict=True):
            yield row, item, [vote(item, member) for member in members.tolist()]

    return each_item()
