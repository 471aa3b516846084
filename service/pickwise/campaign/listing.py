"""The answers that a campaign holds, item by item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pickwise import limits
from pickwise.arrays import Array, are_in, groups
from pickwise.campaign.answers import Outcome
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.labelling import Answer


@dataclass(frozen=True)
class LabelledItem:
    id: str
    answers: Sequence[tuple[str, Answer]]  # with their annotators
    label: Any = None  # if the item is rejected, or nobody has voted
    rejected: bool = False
    agreement: float = 0.0
    disputed: bool = False


def list_labels(
    campaign: Campaign, start: int, count: int, withdrawn: bool = False
) -> tuple[list[LabelledItem], int | None]:
    """The answered items from row `start` on, and the row at which the next page starts.

    With `withdrawn`, the answers are the labels that were taken back.
    """
    with campaign.journal.lock:
        records, consensus = campaign.state.answers.records, campaign.consensus()
        outcomes = records["withdrawn_outcome" if withdrawn else "outcome"]
        records = records[(outcomes != Outcome.WITHDRAW) & (records["row"] >= start)]
    if withdrawn:
        records[["outcome", "label"]] = records[["withdrawn_outcome", "withdrawn_label"]]
    rows = np.unique(records["row"])
    following = int(rows[count]) if len(rows) > count else None
    at = np.flatnonzero(are_in(consensus.rows, rows[:count]))
    labels = [None if text is None else campaign.task.decode(text) for text in consensus.labels(at)]
    columns = (
        c[at].tolist() for c in (consensus.rejected, consensus.agreement, consensus.disputed)
    )
    settled = dict(
        zip(consensus.rows[at].tolist(), zip(labels, *columns, strict=True), strict=True)
    )
    items: list[LabelledItem] = []
    size = 0
    for row, item, given in _by_item(
        campaign, records[records["row"] < following] if following else records
    ):
        if size > limits.MESSAGE_BYTES.most // 32:  # gRPC clients take 4 MiB unless told otherwise
            return items, row
        items.append(LabelledItem(item, given, *settled.get(row, ())))
        size += 2 * sum(len(who) + len(item) + len(str(said.label)) + 16 for who, said in given)
    return items, following


def answers_on(campaign: Campaign, rows: Sequence[int]) -> dict[int, list[tuple[str, Answer]]]:
    with campaign.journal.lock:
        records = campaign.state.answers.records
        records = records[are_in(records["row"], rows) & (records["outcome"] != Outcome.WITHDRAW)]
    return {row: given for row, _, given in _by_item(campaign, records)}


def _by_item(
    campaign: Campaign, records: Array
) -> Iterator[tuple[int, str, list[tuple[str, Answer]]]]:
    """Each row of the records, in ascending order, with its id and its answers."""
    answers, votes = campaign.state.answers, records[["annotator", "outcome", "label"]].tolist()
    annotators, names, used = answers.annotators.names, answers.labels.names, records["label"]
    labels = {n: campaign.task.decode(names[n]) for n in np.unique(used[used >= 0]).tolist()}
    ids = campaign.pool().ids(np.unique(records["row"]))
    for item, (row, members) in zip(ids, groups(records["row"]), strict=True):
        theirs = (votes[member] for member in members.tolist())
        yield (
            row,
            item,
            [
                (annotators[who], Answer(item, Outcome(how), labels.get(what)))
                for who, how, what in theirs
            ],
        )
