"""The files that hold the models' outputs.

A model has a file for each range of rows. Small submissions gather in one more, which overrides
the others, so that a few scattered items do not rewrite every range.

A file's name tells its place, and it lists its own classes. So a reader that finds a file replaced
can go on with the newer one, even on a worker, which has no log. When classes are renamed the files
stay as they are, and the campaign's record of each gives its columns' new names.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from pickwise.arrays import are_in, groups
from pickwise.errors import DamagedError, GoneError
from pickwise.models.platform.outputs import NO_CLASS, Output
from pickwise.pool.cache import CACHE
from pickwise.store.events.campaign_pb2 import PredictionFile, PredictionsStored
from pickwise.store.files import Folder, encode_arrays, read_arrays

PREDICTIONS, REGIONS, SCORES = "", "regions", "scores"  # the forms, as the log has them
FILE_ROWS = 2**13
RECENT = 2**32 - 1  # the number, past every range's, of the file of small submissions
MOST_RECENT = 2**11  # items in it, beyond which they move to their ranges
SUFFIX = ".predictions"


class Source(NamedTuple):
    """Whose output replaces its own earlier one. Only predictions have a model's name."""

    form: str
    model: str = ""

    @classmethod
    def of(cls, record: PredictionFile | PredictionsStored) -> Source:
        return cls(record.form, record.model)


type Files = Mapping[tuple[Source, int], PredictionFile]  # by source and range


def by_place(files: Iterable[PredictionFile]) -> dict[tuple[Source, int], PredictionFile]:
    return {(Source.of(file), file.shard): file for file in files}


@dataclass(frozen=True)
class _Loaded:
    name: str
    classes: list[str]  # of the file's columns
    output: Output
    nbytes: int


def classes_in(files: Files) -> set[str]:
    named = {name for file in files.values() if file.form != SCORES for name in file.classes}
    return named - {NO_CLASS}


def renamed(files: Files, names: Mapping[str, str]) -> Files:
    """The same files, whose columns have new names."""

    def one(file: PredictionFile) -> PredictionFile:
        new = copy(file)
        if file.form != SCORES:
            new.classes[:] = [names.get(name, name) for name in file.classes]
        return new

    return by_place(map(one, files.values()))


def load(folder: Folder, file: PredictionFile) -> Output:
    """Its rows are in ascending order."""

    def renew(old: _Loaded | None) -> _Loaded:
        classes = list(file.classes)
        if old is not None and old.name == file.name and classes in (old.classes, []):
            return old
        arrays = read_arrays(folder.data / file.name)
        rows, classes = arrays["rows"], classes or json.loads(arrays["classes"].tobytes())
        table = csr_array(
            (arrays["values"], arrays["columns"], arrays["starts"]), (len(rows), len(classes))
        )
        output = Output(classes, rows, table, arrays["hyperplane_distance"]).named(classes)
        return _Loaded(file.name, classes, output, sum(array.nbytes for array in arrays.values()))

    # Keyed by its place, so that a newer file takes the older one's memory.
    return CACHE.update((folder.uid, "predictions", Source.of(file), file.shard), renew).output


def load_or_newer(folder: Folder, file: PredictionFile) -> Output | None:
    """If the file has gone, the newest in its place. None if the model was cleared."""
    with suppress(GoneError):
        return load(folder, file)
    while True:
        with suppress(GoneError, FileNotFoundError):  # that one has just been replaced too
            return _newest(folder, Source.of(file), file.shard)


def _newest(folder: Folder, source: Source, shard: int) -> Output | None:
    paths = folder.data.glob(f"*{_tag(source, shard)}{SUFFIX}")
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
        try:
            return load(folder, PredictionFile(**source._asdict(), shard=shard, name=path.name))
        except GoneError:
            raise
        except DamagedError:  # it is still being written
            continue
    return None


def _tag(source: Source, shard: int) -> str:
    return hashlib.blake2b(
        f"{shard}{source.form} {source.model}".encode(), digest_size=6
    ).hexdigest()


def forget(folder: Folder, source: Source) -> None:
    CACHE.forget(folder.uid, "predictions", source)


def write(folder: Folder, source: Source, shard: int, output: Output) -> PredictionFile:
    output = output[np.argsort(output.rows)]
    arrays = {
        "rows": output.rows,
        "values": output.table.data,
        "columns": output.table.indices,
        "starts": output.table.indptr,
        "hyperplane_distance": output.hyperplane_distance,
        "classes": np.frombuffer(json.dumps(list(output.classes)).encode(), "u1"),
    }
    name = folder.write(SUFFIX, encode_arrays(arrays), tag=_tag(source, shard))
    return PredictionFile(**source._asdict(), shard=shard, name=name, classes=output.classes)


def _merged(old: Output, new: Output) -> Output:
    kept = old[np.flatnonzero(~are_in(old.rows, new.rows))]
    if not len(kept.rows):
        return new
    classes = sorted({*kept.classes, *new.classes})
    return Output(
        classes,
        np.concatenate([kept.rows, new.rows]),
        vstack([kept.over(classes), new.over(classes)], "csr"),
        np.concatenate([kept.hyperplane_distance, new.hyperplane_distance]),
    )


def rewritten(
    folder: Folder, own: Mapping[int, PredictionFile], output: Output
) -> Iterator[tuple[int, Output]]:
    """The new content of each of a model's files that changes when it sends `output`."""

    def over(shard: int, new: Output) -> Output:
        return _merged(load(folder, own[shard]), new) if shard in own else new

    if not len(output.rows):
        return
    recent = over(RECENT, output)
    if len(recent.rows) <= MOST_RECENT:
        yield RECENT, recent
        return
    for shard, members in groups(recent.rows // FILE_ROWS):
        yield shard, over(shard, recent[members])
