"""The results that hold arrays. Other calls return the API's own messages."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pickwise_client.arguments import NoLabel
from pickwise_client.v1 import displays_pb2
from pickwise_client.values import label_value


@dataclass(frozen=True)
class ReviewItem:
    """Why an item is in a review display."""

    label: Any  # the consensus, or REJECT; `submit_labels` takes it as it is
    votes: dict[str, Any]  # a label or REJECT, by annotator
    disputed: bool  # the votes are level
    dissent: float  # from 0, if the votes agree, to 1
    suggested: Any  # None unless the model doubts the label
    doubt: float

    @classmethod
    def of(cls, message: displays_pb2.DisplayItem) -> ReviewItem:
        item = message.answers
        return cls(
            NoLabel.REJECT if item.rejected else label_value(item.label),
            {
                vote.annotator: NoLabel.REJECT if said.reject else label_value(said.label)
                for vote in item.votes
                if (said := vote.answer).reject or said.HasField("label")
            },
            item.disputed,
            item.dissent,
            label_value(message.suggested),
            message.doubt,
        )


@dataclass(frozen=True)
class Display:
    number: int  # names the lease; 0 if the display is empty
    ids: list[str]
    expires_at: datetime | None
    contributions: dict[str, NDArray[np.float32]]  # by term, with a value for each id
    weights: dict[str, float]
    abstained: dict[str, str]  # the reason, by term
    failed: dict[str, str]
    term_versions: dict[str, str]
    short_reason: str | None  # pool_exhausted, items_leased, budget_exhausted or cost_limit
    audit_ids: list[str]
    cost: float
    reviews: dict[str, ReviewItem] = field(default_factory=dict)  # by id, in a review display

    @classmethod
    def of(cls, message: displays_pb2.Display) -> Display:
        items = list(message.items)
        reason = displays_pb2.ShortReason.Name(message.short_reason).removeprefix("SHORT_REASON_")
        return cls(
            message.number,
            [item.id for item in items],
            message.expires_at.ToDatetime(UTC) if items else None,
            {
                term: np.array([item.contributions[term] for item in items], np.float32)
                for term in (sorted(items[0].contributions) if items else ())
            },
            dict(sorted(message.weights.items())),
            dict(message.abstained),
            dict(message.failed),
            dict(message.term_versions),
            reason.lower() if message.short_reason else None,
            [item.id for item in items if item.audit],
            message.cost,
            {item.id: ReviewItem.of(item) for item in items if item.HasField("answers")},
        )


@dataclass(frozen=True)
class ListedDisplay:
    number: int
    annotator: str
    time: datetime | None  # when it was handed out
    size: int
    review: bool
    open_ids: list[str]  # that its lease still holds
    expires_at: datetime | None  # None once the lease has ended

    @classmethod
    def of(cls, message: displays_pb2.ListedDisplay) -> ListedDisplay:
        return cls(
            message.number,
            message.annotator,
            message.time.ToDatetime(UTC) if message.HasField("time") else None,
            message.size,
            message.review,
            list(message.open_ids),
            message.expires_at.ToDatetime(UTC) if message.open_ids else None,
        )


@dataclass(frozen=True)
class Prediction:
    labels: list[Any]  # a class, a list of the classes that are present, or a number
    classes: list[str]  # numbers have none
    probabilities: NDArray[np.float32]  # a row for each item, a column for each class
    rejected: NDArray[np.bool_]  # likelier to be an outlier than to have its label
    deviations: NDArray[np.float64] | None = None  # of numbers


@dataclass(frozen=True)
class Items:
    ids: list[str]
    vectors: NDArray[np.float32] | None
    attributes: dict[str, list[Any]]  # None stands for no value


@dataclass(frozen=True)
class Triage:
    display: Display  # the items to ask about
    usefulness: NDArray[np.float32]  # of every item sent, from 0 to 1


@dataclass(frozen=True)
class Query:
    vector: NDArray[np.float32]
    score: float
    best_item_score: float
    nearest: dict[str, float]  # distances by id, nearest first
