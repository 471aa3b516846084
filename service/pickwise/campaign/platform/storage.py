"""Keeps the models' outputs, in one file for each model and range of rows."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, vstack

from pickwise import limits
from pickwise.arrays import groups
from pickwise.campaign.campaign import NO_KEY, Campaign
from pickwise.campaign.platform.outputs import Output
from pickwise.pool.cache import CACHE
from pickwise.store.events.campaign_pb2 import CampaignEvent, PredictionFile, PredictionsStored
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.files import Folder, encode_arrays, read_arrays
from pickwise.store.journal import NextCommit

Files: TypeAlias = Mapping[tuple[str, int], PredictionFile]  # by model and range
FILE_ROWS = 2**13  # a submission rewrites each file that it touches
_KEPT_SECONDS = 600  # after its last use, since a selection or a backup may still be reading it


@dataclass(frozen=True)
class _Loaded:
    name: str
    output: Output
    nbytes: int


def classes_in(files: Files) -> set[str]:
    return {name for file in files.values() for name in file.classes}


def load(folder: Folder, file: PredictionFile) -> Output:
    """Its rows are in ascending order."""

    def renew(old: _Loaded | None) -> _Loaded:
        if old is not None and old.name == file.name:
            return old
        arrays = read_arrays(folder.data / file.name)
        rows, classes = arrays["rows"], list(file.classes)
        probabilities = csr_array(
            (arrays["values"], arrays["columns"], arrays["starts"]), (len(rows), len(classes))
        )
        output = Output(classes, rows, probabilities, arrays["hyperplane_distance"])
        return _Loaded(file.name, output, sum(array.nbytes for array in arrays.values()))

    # Keyed by its place, so that a newer file takes the older one's memory.
    return CACHE.update((folder.uid, "predictions", file.model, file.shard), renew).output


def _write(folder: Folder, model: str, shard: int, output: Output) -> PredictionFile:
    output = output[np.argsort(output.rows)]
    arrays = {
        "rows": output.rows,
        "values": output.probabilities.data,
        "columns": output.probabilities.indices,
        "starts": output.probabilities.indptr,
        "hyperplane_distance": output.hyperplane_distance,
    }
    name = folder.write(".predictions", encode_arrays(arrays))
    return PredictionFile(model=model, shard=shard, name=name, classes=output.classes)


def _merged(old: Output, new: Output) -> Output:
    kept = old[np.flatnonzero(~np.isin(old.rows, new.rows))]
    if not len(kept.rows):
        return new
    classes = sorted({*kept.classes, *new.classes})
    return Output(
        classes,
        np.concatenate([kept.rows, new.rows]),
        vstack([kept.over(classes), new.over(classes)], "csr"),
        np.concatenate([kept.hyperplane_distance, new.hyperplane_distance]),
    )


def submit_predictions(
    campaign: Campaign, model: str, output: Output, clear: bool = False, key: RequestKey = NO_KEY
) -> None:
    limits.NAME_LENGTH.check_texts("model", [model], empty=True)
    campaign.state.settings.check_classes(output.classes, "class")
    while campaign.repeated(key) is None and not _try_to_store(campaign, model, output, clear, key):
        pass  # another submission got in first, so the files must be merged again


def _of_model(files: Files, model: str) -> dict[int, PredictionFile]:
    return {file.shard: file for file in files.values() if file.model == model}


def _try_to_store(
    campaign: Campaign, model: str, output: Output, clear: bool, key: RequestKey
) -> bool:
    before, folder = campaign.state.predictions, campaign.folder
    staying = {place: file for place, file in before.items() if not (clear and file.model == model)}
    if len(output.rows):
        limits.MODELS.check_room(len({model, *(file.model for file in staying.values())}))
        limits.CLASSES.check_room(len({*output.classes, *classes_in(staying)}))
    files = []
    for shard, members in groups(output.rows // FILE_ROWS):
        part, earlier = output[members], staying.get((model, shard))
        part = part if earlier is None else _merged(load(folder, earlier), part)
        files.append(_write(folder, model, shard, part))

    def decide(ahead: Sequence[CampaignEvent]) -> CampaignEvent | None:
        if ahead:
            raise NextCommit
        if _of_model(campaign.state.predictions, model) != _of_model(before, model):
            return None
        return CampaignEvent(predicted=PredictionsStored(model=model, clear=clear, files=files))

    done = campaign.commit(key, decide) is not None
    _sweep(campaign, before)
    return done


def _sweep(campaign: Campaign, before: Files) -> None:
    current = {file.name for file in campaign.state.predictions.values()}
    just_replaced = {file.name for file in before.values()} - current
    for path in campaign.folder.data.glob("*.predictions"):
        with contextlib.suppress(OSError):
            if path.name in just_replaced:
                path.touch()
            elif path.name not in current and path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
