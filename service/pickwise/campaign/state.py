"""Folds a campaign's log into its state."""

from collections.abc import Sequence

import numpy as np

from pickwise.campaign import class_vectors
from pickwise.campaign.answers import Outcome
from pickwise.campaign.contents import Contents
from pickwise.campaign.restating import rename_classes, without
from pickwise.campaign.settings import Settings
from pickwise.campaign.weighting import current_weights
from pickwise.errors import NewerError
from pickwise.models.platform import storage
from pickwise.models.platform.outputs import NO_CLASS
from pickwise.models.platform.storage import Source, by_place
from pickwise.store.events.campaign_pb2 import (
    Answered,
    CampaignEvent,
    ClassChange,
    ClassesChanged,
    ClassVectorsStored,
    Displayed,
    PastDisplay,
    PredictionsStored,
    SetAside,
    WeightsAt,
)

_MOST_SHOWN = 25_000  # unanswered items whose slots are kept in case a label comes late
_MOST_HISTORY = 512


class CampaignState(Contents):
    unsaved = 0  # a measure of the work to replay since the last snapshot

    def apply(self, event: CampaignEvent, offset: int) -> None:
        if (outcome := max(event.answered.outcomes, default=0)) > max(Outcome):
            raise NewerError(f"record {offset} of the campaign has an answer of kind {outcome}")
        # These two come first, so that a refusal leaves the state as it was.
        if event.HasField("restated"):
            self.load(event.restated, f"record {offset} of the campaign")
            self.unsaved = 0
        if settings := event.configured or event.classes_changed.settings:
            self._configured(Settings.from_json(settings))
        self.time = max(self.time, event.time)
        self.unsaved += 20 + len(event.displayed.slots) + len(event.answered.rows)
        self.unsaved += event.class_vectors.ByteSize() // 1024
        self.requests.record(event.request, offset)
        if event.HasField("weighting"):
            self.weighting = event.weighting
        match event.WhichOneof("change"):
            case "configured":
                self._keep_class_vectors(event.class_vectors, self.settings.classes)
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
            case "classes_changed":
                self._classes_changed(event.classes_changed)
            case "set_aside":
                self._set_aside(event.set_aside)
            case "forgotten" if event.forgotten.erased:
                vars(self).update(vars(without(self, np.array(event.forgotten.rows, np.int64))))
            case "forgotten":
                for row in event.forgotten.rows:
                    self.shown.pop(row, None)

    def _configured(self, settings: Settings) -> None:
        if settings.strategy != self.settings.strategy:  # its policy did not draw these
            for slot in self.shown.values():
                slot.ClearField("signs")
        self.settings, self.answers.task = settings, settings.rules

    def _keep_class_vectors(self, change: ClassVectorsStored, classes: Sequence[str]) -> None:
        self.class_vectors = class_vectors.after(self.class_vectors, change, classes)

    def _displayed(self, display: Displayed) -> None:
        tallies = self.tallies
        if display.usefulness:
            self.stream.extend(display.usefulness)
            tallies.stream_credit = display.credit
        if not display.slots:
            return
        self.leases.grant(display)
        tallies.displays = display.number
        self.displays.append(
            PastDisplay(
                number=display.number,
                annotator=display.annotator,
                time=self.time,
                size=len(display.slots),
                review=display.review,
            )
        )
        if display.review:
            return
        self.last_display = display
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
        outdated = set(answered.outdated)
        past = answers.past_labels(annotator, answered.outdated) if outdated else set()
        for row, outcome, label, cost in zip(*columns, strict=True):
            if row in outdated:
                if (row, label) in past:  # an old file that is sent again
                    continue
                answers.record_outdated(row, annotator, label, self.time, answered.final)
                self.tallies.spent += cost
                self.leases.fulfil(row, annotator, is_full=False)
                if not answers.votes_on(row):
                    self.requeued.add(row)
                continue
            shown = self.shown.pop(row, None) if outcome <= Outcome.REJECT else None
            if answers.record(row, annotator, outcome, label, shown, self.time, answered.final):
                self.tallies.spent += cost
                self.requeued.discard(row)
            if outcome == Outcome.UNAVAILABLE or (answered.final and outcome <= Outcome.REJECT):
                self.leases.recall(row)
            elif outcome != Outcome.WITHDRAW:
                is_full = answers.votes_on(row) >= self.settings.labels_per_item
                self.leases.fulfil(row, annotator, is_full)

    def _predicted(self, stored: PredictionsStored) -> None:
        cleared = Source.of(stored) if stored.clear else None
        kept = [file for file in self.predictions.values() if Source.of(file) != cleared]
        self.predictions = by_place([*kept, *stored.files])

    def _classes_changed(self, changed: ClassesChanged) -> None:
        change = ClassChange(time=self.time)
        change.MergeFrom(changed.change)
        self.class_changes.append(change)
        if change.split:
            self._split(change, changed.requeued_rows)
        else:
            rename_classes(self, change.names)
            self.class_vectors = class_vectors.renamed(self.class_vectors, change.names)
            self.predictions = storage.renamed(self.predictions, change.names)
        self.unsaved += len(self.answers.records) // 10

    def _split(self, change: ClassChange, rows: Sequence[int]) -> None:
        self.answers.withdraw_class(change.split, rows, self.time)
        self.requeued.update(rows)
        for row in rows:
            self.leases.recall(row)
        self.predictions = storage.renamed(self.predictions, {change.split: NO_CLASS})
        if change.split not in change.into:
            self._keep_class_vectors(ClassVectorsStored(dim=1, rows={change.split: b""}), ())

    def _set_aside(self, aside: SetAside) -> None:
        if aside.released:
            self.test_rows = self.test_rows.difference(aside.rows)
        else:
            self.test_rows = self.test_rows.union(aside.rows)
        self.answers.version += 1  # the models have other labels to learn from
