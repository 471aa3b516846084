"""What a pool's events keep in files, so that the store never holds it."""

from dataclasses import dataclass

from pickwise.store.events.pool_pb2 import EpochStarted, ItemsStored, PoolEvent
from pickwise.store.files import Folder, read_message

ITEMS_SUFFIX, EPOCH_SUFFIX = ".items", ".epoch"


@dataclass(frozen=True)
class Payloads:
    """By the names of their files."""

    items: dict[str, ItemsStored]
    epochs: dict[str, EpochStarted]


def file_names(event: PoolEvent) -> set[str]:
    """Of any event but a checkpoint."""
    return {event.stored_in.items, event.stored_in.segment, event.epoch_file} - {""}


def read_payloads(folder: Folder, event: PoolEvent) -> Payloads:
    """All but the vectors, and a checkpoint's pages."""
    events = [event, *event.checkpoint.later]
    items = [each.stored_in.items for each in events]
    epochs = [event.checkpoint.epoch_file, *(each.epoch_file for each in events)]
    return Payloads(
        {name: read_message(ItemsStored, folder.data / name) for name in items if name},
        {name: read_message(EpochStarted, folder.data / name) for name in epochs if name},
    )
