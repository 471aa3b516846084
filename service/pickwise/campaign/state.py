"""What a campaign's log adds up to."""

from collections import OrderedDict, deque
from dataclasses import dataclass

from pickwise.campaign import class_vectors
from pickwise.campaign.answers import Answers, Outcome
from pickwise.campaign.leases import Leases
from pickwise.campaign.settings import Settings
from pickwise.campaign.weighting import current_weights
from pickwise.errors import NewerError
from pickwise.models.platform.storage import Files, Source, by_place
from pickwise.store.events.campaign_pb2 import (
    Answered,
    CampaignEvent,
    Displayed,
    PredictionsStored,
    Slot,
    Weighting,
    WeightsAt,
)
from pickwise.store.requests import Requests
from pickwise.tasks.class_vectors import NO_CLASS_VECTORS

_MOST_SHOWN = 25_000  # unanswered items whose slots are kept in case a label comes late
_MOST_HISTORY = 512
STREAM_WINDOW = 500


@dataclass
class Tallies:
    displays: int = 0
    first_display_size: int = 0
    slots: int = 0  # items displayed, not counting repeats for further votes
    expired: int = 0  # items whose lease ran out
    spent: float = 0.0
    stream_credit: float = 0.0
    history_step: int = 1  # displays between two entries of the history


class CampaignState:
    def __init__(self) -> None:
        self.settings = Settings()
        self.class_vectors = NO_CLASS_VECTORS
        self.weighting = Weighting()
        self.answers = Answers(self.settings.rules)
        self.leases = Leases()
        self.requests = Requests()
        self.tallies = Tallies()
        self.time = 0.0
        self.shown: OrderedDict[int, Slot] = OrderedDict()
        self.predictions: Files = {}
        self.history: list[WeightsAt] = []
        self.last_display = Displayed()
        self.stream: deque[float] = deque(maxlen=STREAM_WINDOW)
        self.unsaved = 0  # a measure of the work to replay since the last snapshot

    def apply(self, event: CampaignEvent, offset: int) -> None:
        if (outcome := max(event.answered.outcomes, default=0)) > max(Outcome):
            raise NewerError(f"record {offset} of the campaign has an answer of kind {outcome}")
        if event.HasField("configured"):  # first, so that a refusal leaves the state as it was
            self.settings = Settings.from_json(event.configured)
            self.answers.task = self.settings.rules
            self.class_vectors = class_vectors.after(
                self.class_vectors, event.class_vectors, self.settings.classes
            )
        self.time = max(self.time, event.time)
        self.unsaved += 20 + len(event.displayed.slots) + len(event.answered.rows)
        self.unsaved += event.class_vectors.ByteSize() // 1024
        self.requests.record(event.request, offset)
        if event.HasField("weighting"):
            self.weighting = event.weighting
        match event.WhichOneof("change"):
            case "displayed":
                self.tallies.expired += self.leases.expire(self.time)
                self._displayed(event.displayed)
            case "answered":
                self._answered(event.answered)
            case "lease_changed" if event.lease_changed.expires_at:
                number = event.lease_changed.number
                self.leases.by_number[number].expires_at = event.lease_changed.expires_at
            case "lease_changed":
                self.leases.end(event.lease_changed.number)
            case "predicted":
                self._predicted(event.predicted)

    def _displayed(self, display: Displayed) -> None:
        tallies = self.tallies
        if display.usefulness:
            self.stream.extend(display.usefulness)
            tallies.stream_credit = display.credit
        if not display.slots:
            return
        self.leases.grant(display)
        self.last_display = display
        tallies.displays = display.number
        tallies.first_display_size = tallies.first_display_size or len(display.slots)
        tallies.spent += self.settings.display_cost
        for slot in display.slots:
            if not slot.repeat:
                tallies.slots += 1
                self.shown[slot.row] = slot
        while len(self.shown) > _MOST_SHOWN:
            self.shown.popitem(last=False)
        if (display.number - 1) % tallies.history_step == 0:
            labels = self.answers.vote_count
            self.history.append(WeightsAt(labels=labels, weights=current_weights(self.weighting)))
            if len(self.history) == _MOST_HISTORY:
                self.history, tallies.history_step = self.history[::2], 2 * tallies.history_step

    def _answered(self, answered: Answered) -> None:
        annotator, answers = answered.annotator, self.answers
        columns = answered.rows, answered.outcomes, answered.labels, answered.costs
        for row, outcome, label, cost in zip(*columns, strict=True):
            shown = self.shown.pop(row, None) if outcome <= Outcome.REJECT else None
            if answers.record(row, annotator, outcome, label, shown):
                self.tallies.spent += cost
            if outcome != Outcome.WITHDRAW:
                full = answers.votes_on(row) >= self.settings.labels_per_item
                self.leases.fulfil(
                    row, None if full or outcome == Outcome.UNAVAILABLE else annotator
                )

    def _predicted(self, stored: PredictionsStored) -> None:
        cleared = Source.of(stored) if stored.clear else None
        kept = [file for file in self.predictions.values() if Source.of(file) != cleared]
        self.predictions = by_place([*kept, *stored.files])
