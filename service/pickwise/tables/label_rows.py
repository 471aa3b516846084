"""A campaign's labels and votes as the rows of a table that `pickwise label` reads."""

from collections.abc import Iterable, Iterator
from datetime import UTC
from typing import Any

from pickwise_client import label_value
from pickwise_client.v1.labels_pb2 import LabelledItem, Vote

_DIGITS = 6  # the server's numbers are float32
_VOTING = "label", "reject"
_FLAGS = {"final": bool, "audit": bool, "test": bool, "time": str}
LABELS: dict[str, type] = {"id": str, "label": str, "agreement": float, "disputed": bool, **_FLAGS}
VOTES: dict[str, type] = {"id": str, "annotator": str, "label": str, "outcome": str, **_FLAGS}


def label_rows(items: Iterable[LabelledItem]) -> Iterator[tuple[Any, ...]]:
    """A label's time is that of the latest vote that had a say in it."""
    for item in items:
        if item.HasField("label"):
            votes = (
                vote
                for vote in item.votes
                if vote.final == item.final and vote.answer.WhichOneof("outcome") in _VOTING
            )
            time = max(filter(None, map(_time, votes)), default=None)
            label = label_value(item.label), round(item.agreement, _DIGITS), item.disputed
            yield item.id, *label, item.final, item.audit, item.test, time


def vote_rows(items: Iterable[LabelledItem]) -> Iterator[tuple[Any, ...]]:
    """An item's votes are in the order in which they were given, which decides level ones."""
    for item in items:
        for vote in sorted(item.votes, key=lambda vote: vote.time.ToNanoseconds()):
            outcome = vote.answer.WhichOneof("outcome")
            said = (label_value(vote.answer.label), None) if outcome == "label" else (None, outcome)
            flags = vote.final, item.audit, item.test
            yield item.id, vote.annotator or None, *said, *flags, _time(vote)


def _time(vote: Vote) -> str | None:
    if not vote.HasField("time"):
        return None
    return vote.time.ToDatetime(UTC).isoformat(timespec="seconds")
