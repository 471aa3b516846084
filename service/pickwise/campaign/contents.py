"""What a campaign's log adds up to, and the same as bytes."""

from collections import OrderedDict, deque
from dataclasses import asdict, dataclass

import numpy as np

from pickwise.campaign import class_vectors
from pickwise.campaign.answers import Answers
from pickwise.campaign.leases import Leases
from pickwise.campaign.settings import Settings
from pickwise.errors import NewerError
from pickwise.models.platform.storage import Files, by_place
from pickwise.store.events.campaign_pb2 import (
    CampaignSnapshot,
    ClassChange,
    Displayed,
    PastDisplay,
    Slot,
    Weighting,
    WeightsAt,
)
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.files import decode_arrays, encode_arrays
from pickwise.store.records import parse
from pickwise.store.requests import Requests
from pickwise.tasks.class_vectors import NO_CLASS_VECTORS

SNAPSHOT_VERSION = 4  # a restated log holds this form, so every later release must read it
STREAM_WINDOW = 500
LISTED_DISPLAYS = 10_000


@dataclass
class Tallies:
    displays: int = 0
    first_display_size: int = 0
    slots: int = 0  # items displayed, not counting repeats for further votes
    expired: int = 0  # items whose lease ran out
    spent: float = 0.0
    stream_credit: float = 0.0
    history_step: int = 1  # displays between two entries of the history


class Contents:
    """`answers` is replaced when its labels are numbered anew, so take it once, under the lock."""

    def __init__(self) -> None:
        self.settings = Settings()
        self.class_vectors = NO_CLASS_VECTORS
        self.class_changes: list[ClassChange] = []
        self.weighting = Weighting()
        self.answers = Answers(self.settings.rules)
        self.requeued: set[int] = set()  # rows that wait for a vote since their class was split
        self.test_rows: frozenset[int] = frozenset()
        self.leases = Leases()
        self.requests = Requests()
        self.tallies = Tallies()
        self.time = 0.0
        self.shown: OrderedDict[int, Slot] = OrderedDict()
        self.predictions: Files = {}
        self.history: list[WeightsAt] = []
        self.displays: deque[PastDisplay] = deque(maxlen=LISTED_DISPLAYS)
        self.last_display = Displayed()
        self.stream: deque[float] = deque(maxlen=STREAM_WINDOW)

    def to_bytes(self, offset: int = 0) -> bytes:
        seen = self.requests.seen
        rest = CampaignSnapshot(
            version=SNAPSHOT_VERSION,
            offset=offset,
            time=self.time,
            settings=self.settings.to_json(),
            weighting=self.weighting,
            annotators=self.answers.annotators.names,
            labels=self.answers.labels.names,
            leases=self.leases.as_displays(),
            shown=self.shown.values(),
            requests=[RequestKey(id=name, digest=digest) for name, (_, digest) in seen.items()],
            predictions=self.predictions.values(),
            history=self.history,
            last_display=self.last_display,
            tallies=asdict(self.tallies),
            stream=self.stream,
            class_vectors=class_vectors.stored(self.class_vectors.by_class()),
            displays=self.displays,
            class_changes=self.class_changes,
            requeued_rows=sorted(self.requeued),
            test_rows=sorted(self.test_rows),
        )
        return encode_arrays(
            {
                "rest": np.frombuffer(rest.SerializeToString(), np.uint8),
                "answers": self.answers.records,
                "past_votes": self.answers.history,
                "request_offsets": np.array([at for at, _ in seen.values()], np.int64),
            }
        )

    def load(self, data: bytes, what: str) -> int:
        """Takes on what `to_bytes` gave, and returns its offset. A refusal changes nothing."""
        arrays = decode_arrays(data, what)
        rest = parse(CampaignSnapshot, arrays["rest"].tobytes(), what)
        if rest.version != SNAPSHOT_VERSION:
            raise NewerError(f"{what} has version {rest.version}, which this release does not know")
        self.settings = Settings.from_json(rest.settings)
        self.time, self.weighting = rest.time, rest.weighting
        self.class_vectors = class_vectors.after(NO_CLASS_VECTORS, rest.class_vectors, ())
        self.class_changes = list(rest.class_changes)
        self.replace_answers(
            Answers(
                self.settings.rules,
                arrays["answers"],
                rest.annotators,
                rest.labels,
                arrays["past_votes"],
            )
        )
        self.requeued, self.test_rows = set(rest.requeued_rows), frozenset(rest.test_rows)
        self.leases = Leases(rest.leases)
        self.shown = OrderedDict((slot.row, slot) for slot in rest.shown)
        self.requests.seen.clear()  # in place, since a commit may be holding it
        for key, offset in zip(rest.requests, arrays["request_offsets"].tolist(), strict=True):
            self.requests.record(key, offset)
        self.predictions = by_place(rest.predictions)
        self.history, self.last_display = list(rest.history), rest.last_display
        self.displays = deque(rest.displays, LISTED_DISPLAYS)
        kinds = {name: type(value) for name, value in asdict(Tallies()).items()}
        self.tallies = Tallies(**{name: kind(rest.tallies[name]) for name, kind in kinds.items()})
        self.stream = deque(rest.stream, STREAM_WINDOW)
        return rest.offset

    def replace_answers(self, answers: Answers) -> None:
        answers.version = self.answers.version + 1
        self.answers = answers
