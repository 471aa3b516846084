"""The most that a caller may send or create. docs/limits.md lists these."""

import math
from collections.abc import Collection
from typing import NamedTuple

from pickwise.errors import ExhaustedError, InvalidError
from pickwise_client.values import LARGEST_NUMBER


class Limit(NamedTuple):
    what: str
    most: int

    def check(self, field: str, value: float, least: float = 0) -> None:
        if math.isnan(value) or value < least:
            raise InvalidError(f"{field} must be at least {least}, not {value}")
        if value > self.most:
            raise InvalidError(f"{field} is {value}, over the limit of {self.most:,} {self.what}")

    def check_texts(self, field: str, texts: Collection[str], *, empty: bool = False) -> None:
        if not empty and not all(texts):
            raise InvalidError(f"{field} must not be empty")
        longest = max(texts, key=len, default="")
        self.check(f"the length of {field} {longest[:40]!r}", len(longest))

    def check_room(self, count: int) -> None:
        if count > self.most:
            raise ExhaustedError(f"this would pass the limit of {self.most:,} {self.what}")


MESSAGE_BYTES = Limit("bytes in a message", 64 << 20)
DIMENSIONS = Limit("dimensions", 16_384)
MAGNITUDE = Limit("for any number", 10**15)  # its square must fit a float32
NAME_LENGTH = Limit("characters in a name", 256)
ID_LENGTH = Limit("characters in an id", 2_048)
LABEL_LENGTH = Limit("characters in a label", 1_024)
MODEL_LENGTH = Limit("characters in a model's name or prompt", 4_096)
TEXT_LENGTH = Limit("characters in an attribute's text", 1_000_000)
ATTRIBUTES = Limit("attributes in a pool", 256)
ITEMS = Limit("items in a pool", 2**31 - 1)
CLASSES = Limit("classes in a campaign", 10_000)
CHANGED_NAMES = Limit("names in a campaign's changes of classes", 20_000)
CLASS_VECTORS = Limit("class vectors in a campaign", 20_000)
CLASS_NUMBERS = Limit("numbers in a campaign's class vectors", 15_000_000)  # they fit one message
DISPLAY_SIZE = Limit("items in a display", 20_000)
TRIAGE_SIZE = Limit("items in a triage", 500_000)
PAGE_SIZE = Limit("items in a page", 100_000)
NUMBERS = Limit("numbers in a message", 15_000_000)
NEIGHBOURS = Limit("neighbours", 10_000)
EXAMPLES = Limit("examples", 1_000)
LEASE_SECONDS = Limit("seconds in a lease", 366 * 86_400)
LABELS_PER_ITEM = Limit("labels for an item", 1_000)
TERMS = Limit("terms in a strategy", 64)
WEIGHT = Limit("for a weight", 1_000)
MODELS = Limit("models in a committee", 64)
REGIONS = Limit("regions in an item", 1_000_000)
TARGET = Limit("for a number as a label", LARGEST_NUMBER)
SHARE = Limit("for a share", 1)
TEST_ITEMS = Limit("items in a test set", 100_000)
MODEL_BYTES = Limit("bytes in an exported model", 2_000_000_000)
COMPARED_POOLS = Limit("pools in a comparison", 16)
POOLS = Limit("pools", 10_000)
CAMPAIGNS = Limit("campaigns", 10_000)
CAMPAIGNS_IN_METRICS = Limit("campaigns in one server's metrics", 100)
ANNOTATORS_IN_METRICS = Limit("annotators of one campaign in the metrics", 5)

ANSWERS_IN_FLIGHT = Limit("label and lease calls in flight", 256)
SELECTIONS_IN_FLIGHT = Limit("selections in flight", 256)
ANALYSES_IN_FLIGHT = Limit("predictions, searches and diagnoses in flight", 64)
UPLOADS_IN_FLIGHT = Limit("uploads in flight", 32)
STREAMS_IN_FLIGHT = Limit("streamed uploads in flight", 128)
OTHERS_IN_FLIGHT = Limit("other calls in flight", 256)
BYTES_IN_FLIGHT = Limit("bytes in the requests in flight of one kind", 256 << 20)
