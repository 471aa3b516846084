"""Predictions from the platform's own models: one file for each model and range of rows."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pickwise import limits
from pickwise.arrays import Array, Floats, Ints, groups, softmax
from pickwise.campaign.campaign import NO_KEY, Campaign
from pickwise.errors import InvalidError
from pickwise.pool.atlas import Block
from pickwise.pool.cache import CACHE
from pickwise.selection.head import REJECT, Head
from pickwise.store.events.campaign_pb2 import CampaignEvent, PredictionFile, PredictionsStored
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.files import Folder, encode_arrays, read_arrays
from pickwise.store.journal import NextCommit
from pickwise.terms.items import Beliefs

FILE_ROWS = 2**16
_KEPT_SECONDS = 600  # after its last use, since a selection or a backup may still be reading it


@dataclass(frozen=True)
class Output:
    """A model's output for some rows."""

    classes: Sequence[str]
    rows: Ints
    probabilities: Floats
    hyperplane_distance: Floats
    file: str = ""

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.probabilities.nbytes + self.hyperplane_distance.nbytes

    def over(self, classes: Sequence[str], part: Ints | slice = slice(None)) -> Floats:
        """The probabilities of `classes`, which include all of this output's."""
        if tuple(classes) == tuple(self.classes):
            return self.probabilities[part]
        own, column = self.probabilities[part], {name: index for index, name in enumerate(classes)}
        wide = np.zeros((len(own), len(classes)), "f4")
        wide[:, [column[name] for name in self.classes]] = own
        return wide


def read_output(
    ids: Sequence[str],
    rows: Ints,
    classes: Sequence[str],
    probabilities: Floats,
    scores: Floats,
    labels: Sequence[str],
) -> Output:
    """Checks a caller's predictions, which come in one of three forms."""
    if sum(len(form) > 0 for form in (probabilities, scores, labels)) != bool(ids):
        raise InvalidError("give ids, with exactly one of probabilities, scores and labels")
    if len(set(ids)) < len(ids) or len(set(classes)) < len(classes):
        raise InvalidError("an id or a class comes twice")
    unknown = np.full(len(ids), np.nan, "f4")
    if len(labels) or not ids:
        if len(labels) != len(ids):
            raise InvalidError(f"there are {len(labels)} labels for {len(ids)} ids")
        column = {name: index for index, name in enumerate(dict.fromkeys([*classes, *labels]))}
        limits.CLASSES.check("the number of classes", len(column))
        limits.NUMBERS.check("labels times classes", len(ids) * len(column))
        one_hot = np.array([column[name] for name in labels])[:, None] == np.arange(len(column))
        return Output(list(column), rows, one_hot.astype("f4"), unknown)
    values = probabilities if len(probabilities) else scores
    if len(scores) == len(ids) and len(classes) == 2:
        values = np.column_stack([-scores, scores]).ravel()
    if len(classes) < 2 or len(values) != len(ids) * len(classes):
        raise InvalidError(
            f"there are {len(values)} numbers for {len(ids)} ids and {len(classes)} classes;"
            " give two classes or more, and a number for each id and class"
        )
    values = values.reshape(len(ids), -1)
    sound = np.asarray((np.abs(values) < limits.MAGNITUDE.most).all(axis=1))
    if len(probabilities):
        sound[sound] = (values[sound] >= 0).all(axis=1) & (
            np.abs(values[sound].sum(axis=1) - 1) < 0.02
        )
    if not sound.all():
        rule = "probabilities that sum to 1" if len(probabilities) else "finite scores"
        raise InvalidError(f"id {ids[int(sound.argmin())]!r} must have {rule}")
    if len(probabilities):
        return Output(classes, rows, values / values.sum(axis=1, keepdims=True), unknown)
    return Output(classes, rows, softmax(values), np.abs(values).min(axis=1))


def _load(folder: Folder, file: PredictionFile) -> Output:
    def renew(old: Output | None) -> Output:
        if old is not None and old.file == file.name:
            return old
        arrays = read_arrays(folder.data / file.name)
        columns = arrays["rows"], arrays["probabilities"], arrays["hyperplane_distance"]
        return Output(list(file.classes), *columns, file.name)

    # Keyed by its place, so that a newer file takes the older one's memory.
    return CACHE.update((folder.uid, "predictions", file.model, file.shard), renew)


def submit_predictions(
    campaign: Campaign, model: str, output: Output, clear: bool = False, key: RequestKey = NO_KEY
) -> None:
    limits.NAME_LENGTH.check_texts("model", [model], empty=True)
    campaign.state.settings.check_classes(output.classes, "class")
    while campaign.repeated(key) is None and not _try_to_store(campaign, model, output, clear, key):
        pass  # another submission got in first, so the files must be merged again


def _try_to_store(
    campaign: Campaign, model: str, output: Output, clear: bool, key: RequestKey
) -> bool:
    before = campaign.state.predictions
    limits.MODELS.check_room(len({model, *(file.model for file in before.values())}))
    limits.CLASSES.check_room(len({*output.classes, *classes_in(before)}))
    files = [
        _write(
            campaign.folder,
            model,
            shard,
            output,
            members,
            None if clear else before.get((model, shard)),
        )
        for shard, members in groups(output.rows // FILE_ROWS)
    ]

    def decide(ahead: Sequence[CampaignEvent]) -> CampaignEvent | None:
        if ahead:
            raise NextCommit
        stored = PredictionsStored(model=model, clear=clear, files=files)
        return CampaignEvent(predicted=stored) if campaign.state.predictions is before else None

    done = campaign.commit(key, decide) is not None
    _sweep(campaign, before)
    return done


def _write(
    folder: Folder,
    model: str,
    shard: int,
    output: Output,
    members: Ints,
    earlier: PredictionFile | None,
) -> PredictionFile:
    parts: list[tuple[Output, Ints]] = [(output, members)]
    if earlier is not None:
        old = _load(folder, earlier)
        if len(kept := np.flatnonzero(~np.isin(old.rows, output.rows[members]))):
            parts.append((old, kept))
    classes = sorted({name for part, _ in parts for name in part.classes})
    arrays: dict[str, Array] = {
        "rows": np.concatenate([part.rows[taken] for part, taken in parts]),
        "probabilities": np.vstack([part.over(classes, taken) for part, taken in parts]),
        "hyperplane_distance": np.concatenate(
            [part.hyperplane_distance[taken] for part, taken in parts]
        ),
    }
    order = np.argsort(arrays["rows"])
    name = folder.write(
        ".predictions", encode_arrays({k: array[order] for k, array in arrays.items()})
    )
    return PredictionFile(model=model, shard=shard, name=name, classes=classes)


def _sweep(campaign: Campaign, before: Mapping[tuple[str, int], PredictionFile]) -> None:
    current = {file.name for file in campaign.state.predictions.values()}
    just_replaced = {file.name for file in before.values()} - current
    for path in campaign.folder.data.glob("*.predictions"):
        with contextlib.suppress(OSError):
            if path.name in just_replaced:
                path.touch()
            elif path.name not in current and path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()


def classes_in(files: Mapping[tuple[str, int], PredictionFile]) -> set[str]:
    return {name for file in files.values() for name in file.classes}


@dataclass(frozen=True)
class PlatformPredictor:
    """The mean of the models that sent something for an item; for any other item, the head."""

    folder: Folder
    files: Mapping[tuple[str, int], PredictionFile]
    classes: Sequence[str]  # the head's come first
    head: Head | None

    def beliefs(self, block: Block) -> Beliefs:
        count, models = len(block.rows), sorted({model for model, _ in self.files})
        total = np.zeros((count, len(self.classes)), "f4")
        votes, distance = np.full((len(models), count), -1), np.full(count, np.nan, "f4")
        for shard, members in groups(block.rows // FILE_ROWS):
            for voter, model in enumerate(models):
                if (model, shard) not in self.files:
                    continue
                output, rows = _load(self.folder, self.files[model, shard]), block.rows[members]
                at = np.searchsorted(output.rows[:-1], rows)
                sent = output.rows[at] == rows
                theirs, probabilities = members[sent], output.over(self.classes, at[sent])
                total[theirs] += probabilities
                votes[voter, theirs] = probabilities.argmax(axis=1)
                distance[theirs] = np.fmin(distance[theirs], output.hyperplane_distance[at[sent]])
        voters, rejection = (votes >= 0).sum(axis=0, dtype="f4"), None
        if self.head is None:
            total[voters == 0] = 1 / len(self.classes)
        elif not voters.all() or self.head.classes[-1] == REJECT:
            own = self.head.beliefs(block)
            total[voters == 0, : own.probabilities.shape[1]] = own.probabilities[voters == 0]
            rejection = own.rejection
        return Beliefs(
            np.asfortranarray(total / np.maximum(voters, 1)[:, None]), rejection, votes.T, distance
        )
