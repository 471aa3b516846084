"""Answering with the campaign's model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pickwise import limits
from pickwise.arrays import Bools, Floats, Ints, are_in, blocks
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.view import CampaignView
from pickwise.errors import NotReadyError
from pickwise.pool.executor import run_each
from pickwise.pool.segments import Locations
from pickwise.tasks.results import Prediction
from pickwise.tasks.task import Model
from pickwise.threads import CancelCheck, never_cancelled

_ROWS_PER_JOB = 4096


@dataclass(frozen=True)
class ListedLabels:
    """What people say of some items, and where they have not spoken, what the head does."""

    ids: list[str]
    labels: list[Any]  # None where a person rejected the item
    confidences: Floats
    rejected: Bools
    by_person: Bools
    deviations: Floats | None


def can_predict(view: CampaignView) -> bool:
    return bool(view.training.labels.names or view.training.class_vectors)


def current_model(view: CampaignView, by_frequency: bool = True) -> Model:
    campaign = view.campaign
    return campaign.task.model(view.training, campaign.state.settings.classes, by_frequency)


def view_and_model(
    campaign: Campaign, by_frequency: bool, check_cancelled: CancelCheck
) -> tuple[CampaignView, Model]:
    view = CampaignView.of(campaign, check_cancelled)
    if view is None or not can_predict(view):
        name = campaign.entry.name
        if campaign.state.class_vectors:
            raise NotReadyError(f"campaign {name!r} can predict once its pool has items")
        but = " outside its test set" if campaign.state.test_rows else ""
        raise NotReadyError(f"campaign {name!r} has no labels{but} to predict from")
    return view, current_model(view, by_frequency)


def _outputs_for_stored(model: Model, locations: Locations) -> Floats:
    return model.outputs(locations.read())


def predict_rows(view: CampaignView, model: Model, rows: Ints) -> Prediction:
    jobs = [view.items.directory.locate(rows[part]) for part in blocks(len(rows), _ROWS_PER_JOB)]
    work = partial(_outputs_for_stored, model)
    parts = run_each(view.items.executor, work, dict(enumerate(jobs)), view.check_cancelled)
    return model.prediction(np.vstack([np.empty((0, model.width), "f4"), *parts]))


def predict_ids(
    campaign: Campaign,
    ids: Sequence[str],
    by_frequency: bool = True,
    check_cancelled: CancelCheck = never_cancelled,
) -> Prediction:
    rows = campaign.pool().rows(ids)
    view, model = view_and_model(campaign, by_frequency, check_cancelled)
    limits.NUMBERS.check("items times classes", len(ids) * model.width)
    return predict_rows(view, model, rows)


def predict_vectors(
    campaign: Campaign,
    raw: Floats,
    by_frequency: bool = True,
    check_cancelled: CancelCheck = never_cancelled,
) -> Prediction:
    _, model = view_and_model(campaign, by_frequency, check_cancelled)
    limits.NUMBERS.check("items times classes", len(raw) * model.width)
    return model.prediction(model.outputs(raw, check_cancelled))


def list_predictions(
    campaign: Campaign,
    start: int,
    count: int,
    unlabelled_only: bool = False,
    min_confidence: float = 0.0,
    by_frequency: bool = True,
    check_cancelled: CancelCheck = never_cancelled,
) -> tuple[ListedLabels, int | None]:
    """The items among `count` rows from `start`, and where the next page starts."""
    limits.SHARE.check("min_confidence", min_confidence)
    view, model = view_and_model(campaign, by_frequency, check_cancelled)
    task, people = campaign.task, view.consensus
    stop = start + min(count, limits.NUMBERS.most // model.width)
    rows = start + np.flatnonzero(view.items.alive[start:stop])
    if unlabelled_only:
        rows = rows[~are_in(rows, np.append(people.rows, view.training.test_rows))]
    _, at, theirs = np.intersect1d(rows, people.rows, assume_unique=True, return_indices=True)
    labels, confidences = np.full(len(rows), None, object), np.empty(len(rows), "f4")
    rejected, by_person = np.zeros((2, len(rows)), bool)
    by_person[at], rejected[at], confidences[at] = (
        True,
        people.rejected[theirs],
        people.agreement[theirs],
    )
    labelled = ~people.rejected[theirs]
    labels[at[labelled]] = np.fromiter(map(task.decode, people.labels(theirs[labelled])), object)
    predicted = predict_rows(view, model, rows[~by_person])
    labels[~by_person], rejected[~by_person] = (
        np.fromiter(predicted.labels, object),
        predicted.rejected,
    )
    confidences[~by_person] = predicted.confidences
    unseen = task.unseen_chance(view.training.outside_test, campaign.state.settings.classes)
    kept = confidences * np.where(by_person, 1, 1 - unseen) >= min_confidence
    if min_confidence:
        kept &= ~rejected
    deviations = None
    if predicted.deviations is not None:
        deviations = np.zeros(len(rows))
        deviations[~by_person] = predicted.deviations
        deviations = deviations[kept]
    columns = confidences[kept], rejected[kept], by_person[kept], deviations
    listed = ListedLabels(view.pool.ids(rows[kept]), labels[kept].tolist(), *columns)
    return listed, stop if stop < len(view.items.alive) else None
