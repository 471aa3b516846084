"""Commits a model's output, and deletes at once the files that it replaces.

Readers hold no locks. A selection that misses a file goes on with the one that took its place.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from weakref import WeakValueDictionary

import numpy as np

from pickwise import limits
from pickwise.arrays import Ints, are_in
from pickwise.campaign.campaign import Campaign
from pickwise.campaign.former_names import FormerNames
from pickwise.errors import ExhaustedError, GoneError, InvalidError, ServiceError, StaleError
from pickwise.models.platform import storage
from pickwise.models.platform.outputs import Output
from pickwise.models.platform.storage import RECENT, REGIONS, SCORES, Files, Source
from pickwise.models.platform.submitted import Submitted
from pickwise.store.events.campaign_pb2 import CampaignEvent, PredictionFile, PredictionsStored
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.requests import NO_KEY

# Given a source's files by range, the new content of those that change, or None for one that goes.
type _Changes = Callable[[Mapping[int, PredictionFile]], Iterator[tuple[int, Output | None]]]

# A file that no log names may belong to a submission under way. One commits within half of this
# time or not at all, so an older file was left by a crash.
ABANDONED_SECONDS = 600
_turns: WeakValueDictionary[tuple[Campaign, Source], threading.Lock] = WeakValueDictionary()


def submitted_predictions(campaign: Campaign) -> Submitted:
    """A lost file is reported here, since without the log it looks like one that was cleared."""
    folder = campaign.folder
    while files := _current_files(campaign):
        present = stored_files(campaign)
        try:
            recent = {
                source: storage.load(folder, file)
                for (source, shard), file in files.items()
                if shard == RECENT
            }
        except GoneError as error:
            _raise_if_lost(campaign, error)
            continue
        for file in files.values():
            try:
                if file.name not in present:
                    storage.load(folder, file)
            except GoneError as error:
                _raise_if_lost(campaign, error)
        return Submitted(folder, files, recent)
    return Submitted(folder, {}, {})


def _current_files(campaign: Campaign) -> Files:
    if campaign.state.predictions:
        campaign.journal.refresh()
    return campaign.state.predictions


def _raise_if_lost(campaign: Campaign, error: GoneError) -> None:
    """All is well if the missing file is one of predictions that the campaign no longer has."""
    is_predictions = error.file.endswith(storage.SUFFIX)
    if not is_predictions or error.file in _names(_current_files(campaign).values()):
        raise error


def submit_predictions(
    campaign: Campaign,
    source: Source,
    output: Output,
    clear: bool = False,
    key: RequestKey = NO_KEY,
) -> int:
    """Passes over the rows of -1, whose items have been reclaimed, and counts the others."""
    if (output.rows < 0).any():
        output = output[np.flatnonzero(output.rows >= 0)]
    limits.NAME_LENGTH.check_texts("model", [source.model], empty=True)
    if source.form == REGIONS and not campaign.task.takes_regions:
        raise InvalidError(f"the campaign's task is {campaign.task.name!r}, so it takes no regions")

    def changes(own: Mapping[int, PredictionFile]) -> Iterator[tuple[int, Output | None]]:
        with campaign.journal.lock:
            staying, former = campaign.state.predictions, FormerNames.of(campaign.state)
        sent = output if source.form == SCORES else former.output(output)
        campaign.state.settings.check_classes(() if source.form == SCORES else sent.classes)
        if clear:
            staying = {place: file for place, file in staying.items() if place[0] != source}
        if len(sent.rows):
            sources = {source, *(other for other, _ in staying)}
            limits.MODELS.check_room(sum(other.form == source.form for other in sources))
            limits.CLASSES.check_room(len({*sent.classes, *storage.classes_in(staying)}))
        new = set()
        for shard, content in storage.rewritten(campaign.folder, {} if clear else own, sent):
            new.add(shard)
            yield shard, content
        for shard in own.keys() - new:
            if clear or (new and shard == RECENT):  # whose items have moved to their ranges
                yield shard, None

    _store(campaign, source, changes, key, output.rows)
    if clear:
        storage.forget(campaign.folder, source)
    return len(output.rows)


def drop_predictions(campaign: Campaign, rows: Ints) -> None:
    """Rewrites the files that have any of those rows."""

    def changes(own: Mapping[int, PredictionFile]) -> Iterator[tuple[int, Output | None]]:
        for shard in own.keys() & {RECENT, *np.unique(rows // storage.FILE_ROWS).tolist()}:
            output = storage.load(campaign.folder, own[shard])
            kept = np.flatnonzero(~are_in(output.rows, rows))
            if len(kept) < len(output.rows):
                yield shard, output[kept] if len(kept) else None

    for source in {source for source, _ in _current_files(campaign)}:
        _store(campaign, source, changes, NO_KEY, rows[:0])


def stored_files(campaign: Campaign) -> set[str]:
    return {path.name for path in campaign.folder.data.glob(f"*{storage.SUFFIX}")}


def _store(
    campaign: Campaign, source: Source, changes: _Changes, key: RequestKey, rows: Ints
) -> None:
    with _turns.setdefault((campaign, source), threading.Lock()):
        while campaign.answer_to(key) is None:  # again if another server's submission got in first
            try:
                if _try_to_store(campaign, source, changes, key, rows):
                    return
            except GoneError as error:
                _raise_if_lost(campaign, error)


def _names(files: Iterable[PredictionFile]) -> set[str]:
    return {file.name for file in files}


def _of_source(files: Files, source: Source) -> dict[int, PredictionFile]:
    return {file.shard: file for file in files.values() if Source.of(file) == source}


def _try_to_store(
    campaign: Campaign, source: Source, changes: _Changes, key: RequestKey, rows: Ints
) -> bool:
    state = campaign.state
    with campaign.journal.lock:
        before, basis, answers = state.predictions, campaign.basis, state.answers
    began = time.time()
    own, written, emptied = _of_source(before, source), {}, set()
    try:
        for shard, content in changes(own):
            if content is None:
                emptied.add(shard)
            else:
                written[shard] = storage.write(campaign.folder, source, shard, content)
    except ServiceError:
        sweep(campaign, _names(written.values()))
        raise
    if not (written or emptied or key.id):
        return True
    files = own | written if emptied else written
    stored = PredictionsStored(
        **source._asdict(),
        clear=bool(emptied),
        files=[file for shard, file in files.items() if shard not in emptied],
    )

    def decide() -> CampaignEvent | None:
        if len(rows):
            campaign.pool().check_held(rows)
        is_overtaken = _of_source(state.predictions, source) != own or campaign.basis != basis
        is_swept = state.answers is not answers  # an erasure replaces them, and deletes new files
        if is_overtaken or is_swept or time.time() > began + ABANDONED_SECONDS / 2:
            return None
        return CampaignEvent(predicted=stored)

    try:
        done = campaign.commit(key, decide) is not None
    except ExhaustedError, InvalidError, StaleError:  # after any other the log may name the files
        sweep(campaign, _names(written.values()))
        raise
    sweep(campaign, _names([*before.values(), *written.values()]))
    return done


def sweep(campaign: Campaign, settled: Collection[str]) -> None:
    """Deletes files that the state does not name. No later commit can name a `settled` one."""
    current = _names(campaign.state.predictions.values())
    for path in campaign.folder.data.glob(f"*{storage.SUFFIX}"):
        with contextlib.suppress(OSError):
            if path.name not in current and (
                path.name in settled or path.stat().st_mtime < time.time() - ABANDONED_SECONDS
            ):
                path.unlink()
