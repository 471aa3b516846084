"""Commits a model's output, and deletes at once the files that it replaces.

Readers hold no locks. A selection that misses a file goes on with the one that took its place.
"""

import contextlib
import threading
import time
from collections.abc import Iterable
from weakref import WeakValueDictionary

from pickwise import limits
from pickwise.campaign.campaign import Campaign
from pickwise.errors import ExhaustedError, GoneError, InvalidError, ServiceError
from pickwise.models.platform import storage
from pickwise.models.platform.outputs import Output
from pickwise.models.platform.storage import RECENT, REGIONS, SCORES, Files, Source
from pickwise.models.platform.submitted import Submitted
from pickwise.store.events.campaign_pb2 import CampaignEvent, PredictionFile, PredictionsStored
from pickwise.store.events.catalog_pb2 import RequestKey
from pickwise.store.requests import NO_KEY

# A file that no log names may belong to a submission under way. One commits within half of this
# time or not at all, so an older file was left by a crash.
ABANDONED_SECONDS = 600
_turns: WeakValueDictionary[tuple[Campaign, Source], threading.Lock] = WeakValueDictionary()


def submitted_predictions(campaign: Campaign) -> Submitted:
    """A lost file is reported here, since without the log it looks like one that was cleared."""
    folder = campaign.folder
    while files := _current_files(campaign):
        present = {path.name for path in folder.data.glob(f"*{storage.SUFFIX}")}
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
) -> None:
    limits.NAME_LENGTH.check_texts("model", [source.model], empty=True)
    if source.form == REGIONS and not campaign.task.takes_regions:
        raise InvalidError(f"the campaign's task is {campaign.task.name!r}, so it takes no regions")
    classes = () if source.form == SCORES else output.classes
    campaign.state.settings.check_classes(classes)
    with _turns.setdefault((campaign, source), threading.Lock()):
        while campaign.answer_to(key) is None:  # again if another server's submission got in first
            try:
                if _try_to_store(campaign, source, output, clear, key):
                    return
            except GoneError as error:
                _raise_if_lost(campaign, error)


def _names(files: Iterable[PredictionFile]) -> set[str]:
    return {file.name for file in files}


def _of_source(files: Files, source: Source) -> dict[int, PredictionFile]:
    return {file.shard: file for file in files.values() if Source.of(file) == source}


def _try_to_store(
    campaign: Campaign, source: Source, output: Output, clear: bool, key: RequestKey
) -> bool:
    before, folder, began = campaign.state.predictions, campaign.folder, time.time()
    staying = {
        place: file for place, file in before.items() if not (clear and Source.of(file) == source)
    }
    if len(output.rows):
        sources = {source, *(other for other, _ in staying)}
        limits.MODELS.check_room(sum(other.form == source.form for other in sources))
        limits.CLASSES.check_room(len({*output.classes, *storage.classes_in(staying)}))
    own, written = _of_source(staying, source), {}
    try:
        for shard, content in storage.rewritten(folder, own, output):
            written[shard] = storage.write(folder, source, shard, content)
    except ServiceError:
        _sweep(campaign, written.values())
        raise
    stored = PredictionsStored(**source._asdict(), clear=clear, files=written.values())
    if written and RECENT in own.keys() - written.keys():  # its items have moved to their ranges
        ranges = [file for shard, file in (own | written).items() if shard != RECENT]
        stored = PredictionsStored(**source._asdict(), clear=True, files=ranges)

    def decide() -> CampaignEvent | None:
        is_overtaken = _of_source(campaign.state.predictions, source) != _of_source(before, source)
        if is_overtaken or time.time() > began + ABANDONED_SECONDS / 2:
            return None
        return CampaignEvent(predicted=stored)

    try:
        done = campaign.commit(key, decide) is not None
    except ExhaustedError, InvalidError:  # after any other error the log may name the files
        _sweep(campaign, written.values())
        raise
    _sweep(campaign, [*before.values(), *written.values()])
    if clear:
        storage.forget(folder, source)
    return done


def _sweep(campaign: Campaign, settled: Iterable[PredictionFile]) -> None:
    """No later commit can bring back one of the `settled` files."""
    current, known = _names(campaign.state.predictions.values()), _names(settled)
    for path in campaign.folder.data.glob(f"*{storage.SUFFIX}"):
        with contextlib.suppress(OSError):
            if path.name not in current and (
                path.name in known or path.stat().st_mtime < time.time() - ABANDONED_SECONDS
            ):
                path.unlink()
