"""A request for a display."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from pickwise import limits
from pickwise.arrays import Floats
from pickwise.campaign.leases import DEFAULT_SECONDS
from pickwise.errors import CancelledError, InvalidError
from pickwise.pool.attributes import Condition
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.threads import CancelCheck, never_cancelled


class ShortReason(StrEnum):
    """Why a display has fewer items than were asked for."""

    POOL_EXHAUSTED = "POOL_EXHAUSTED"
    ITEMS_LEASED = "ITEMS_LEASED"
    BUDGET_EXHAUSTED = "BUDGET_EXHAUSTED"
    COST_LIMIT = "COST_LIMIT"


@dataclass(frozen=True)
class DisplayRequest:
    size: int = 0
    annotator: str = ""
    lease_seconds: float = DEFAULT_SECONDS
    within: Sequence[str] | None = None
    where: Sequence[Condition] = ()
    max_cost: float = 0.0
    wanted_class: str = ""
    like_ids: Sequence[str] = ()
    like_vectors: Floats = field(default_factory=lambda: np.empty((0, 0)))
    review: bool = False
    key: RequestKey = field(default_factory=RequestKey)
    check_cancelled: CancelCheck = never_cancelled

    def __post_init__(self) -> None:
        limits.MAGNITUDE.check("max_cost", self.max_cost)
        limits.DISPLAY_SIZE.check("size", self.size, 0 if self.max_cost else 1)
        limits.NAME_LENGTH.check_texts("annotator", [self.annotator], empty=True)
        limits.LEASE_SECONDS.check("lease_seconds", self.lease_seconds)
        limits.EXAMPLES.check("the number of like_ids and like_vectors", self.examples)
        limits.ATTRIBUTES.check("the number of conditions", len(self.where))
        if self.wanted_class and self.examples:
            like = "like_ids" if self.like_ids else "like_vectors"
            raise InvalidError(f"give wanted_class or {like}, not both")
        if self.review and (self.is_query or self.max_cost):
            raise InvalidError(
                "a review display takes a size, and no wanted_class, like_ids, like_vectors or"
                " max_cost"
            )

    @property
    def examples(self) -> int:
        return len(self.like_ids) + len(self.like_vectors)

    @property
    def most_items(self) -> int:
        return self.size or limits.DISPLAY_SIZE.most

    @property
    def is_filtered(self) -> bool:
        return self.within is not None or bool(self.where)

    @property
    def is_query(self) -> bool:
        return bool(self.wanted_class or self.examples)

    @property
    def is_plain(self) -> bool:
        """Whether it can share a selection with others."""
        return not (self.is_filtered or self.max_cost or self.is_query)

    @property
    def is_cancelled(self) -> bool:
        try:
            self.check_cancelled()
        except CancelledError:
            return True
        return False
