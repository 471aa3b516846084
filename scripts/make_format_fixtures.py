"""Writes a small service in each stored format to tests/ops/formats/NAME, for the tests to open.

Run it, with a new NAME, whenever a format's version goes up. Earlier folders stay as they are.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from pickwise.backup.saving import save_backup  # noqa: E402
from pickwise.campaign.snapshots import encode_state  # noqa: E402
from pickwise.store.redis import RedisStore  # noqa: E402
from support.formats import VERSIONS, fill  # noqa: E402
from support.processes import Redis  # noqa: E402
from support.service import Service, running  # noqa: E402


def write(service: Service) -> None:
    fill(service.client)
    campaign = service.engine.campaign("c")
    snapshot = encode_state(campaign.state, campaign.journal.offset)
    service.engine.store.save_snapshot(campaign.journal.log, snapshot, campaign.journal.offset)


def main(target: Path) -> None:
    target.mkdir(parents=True)
    with running(target / "sqlite") as service:
        write(service)
        save_backup(service.engine.store, target / "sqlite", target / "backup.zip")
    (target / "sqlite/state.lock").unlink()
    with tempfile.TemporaryDirectory() as scratch, Redis(Path(scratch)) as server:
        with running(target / "redis", RedisStore(server.url)) as service:
            write(service)
        with server.connect() as redis:
            redis.save()
        shutil.copy(Path(scratch) / "dump.rdb", target / "redis")
    for cache in target.glob("*/cache"):
        shutil.rmtree(cache)
    (target / "versions.json").write_text(json.dumps(VERSIONS, indent=2) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(TESTS / "ops/formats" / sys.argv[1])
