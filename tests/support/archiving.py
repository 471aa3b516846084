"""Runs `pickwise` for the fault harness, which needs every event and many compactions.

The first argument is a folder. Before each trim, the records that will go are copied there.
"""

import json
import sys
import uuid
from pathlib import Path

from pickwise.campaign import compacting
from pickwise.cli.main import main
from pickwise.store.events.campaign_pb2 import CampaignEvent
from pickwise.store.redis import RedisStore
from pickwise.store.sqlite import SqliteStore


def _records(store, log):
    tail = store.read(log, 0, 10**9)
    restated = bool(tail.first)
    return list(enumerate(tail.records, tail.first))[restated:]


def every_event(store, log, archive):
    """The archive gives only what was trimmed, so that it cannot hide a loss."""
    tail, trimmed = store.read(log, 0, 10**9), {}
    for path in archive.glob(f"{log}-*.json"):
        trimmed.update(json.loads(path.read_text()))
    earlier = [bytes.fromhex(trimmed[at]) for at in range(tail.first + 1 if tail.first else 0)]
    return list(map(CampaignEvent.FromString, [*earlier, *tail.records]))


def _archiving(trim, archive):
    def archive_then_trim(store, log, *arguments):
        partial = archive / f"{uuid.uuid4().hex}.partial"
        partial.write_text(json.dumps([(at, record.hex()) for at, record in _records(store, log)]))
        partial.rename(archive / f"{log}-{partial.stem}.json")
        trim(store, log, *arguments)

    return archive_then_trim


if __name__ == "__main__":
    folder = Path(sys.argv.pop(1))
    folder.mkdir(exist_ok=True)
    compacting.LEAST_BYTES = 4000
    for kind in (RedisStore, SqliteStore):
        kind.trim = _archiving(kind.trim, folder)
    main()
