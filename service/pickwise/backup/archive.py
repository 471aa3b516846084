"""A backup is a ZIP file, which checks each member with a CRC.

pickwise.json       the format's version and the time
catalog             the record that created each pool and campaign
logs/<uid>          a log's records from its last restatement, each after its length
snapshots/<uid>     a campaign's snapshot, if it has one
data/<uid>/<name>   the files that the log names, as they lie in the data folder
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from pickwise.campaign.campaign import campaign_log
from pickwise.pool.pool import pool_log
from pickwise.store.events.catalog_pb2 import CatalogEvent, Entry

BACKUP_VERSION = 3
MANIFEST, CATALOG = "pickwise.json", "catalog"
_LENGTH = struct.Struct("<I")


@dataclass(frozen=True)
class Contents:
    taken_at: str
    pools: int
    items: int
    campaigns: int
    labels: int


def entry_in(creation: CatalogEvent) -> Entry:
    return creation.pool_created if creation.HasField("pool_created") else creation.campaign_created


def log_of(entry: Entry) -> str:
    return campaign_log(entry.uid) if entry.pool else pool_log(entry.uid)


def write_record(member: IO[bytes], record: bytes) -> None:
    member.write(_LENGTH.pack(len(record)) + record)


def read_records(member: IO[bytes]) -> Iterator[bytes]:
    while header := member.read(_LENGTH.size):
        yield member.read(_LENGTH.unpack(header)[0])
