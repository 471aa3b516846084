"""What the committed fixtures of the stored formats hold."""

from pickwise.backup.archive import BACKUP_VERSION
from pickwise.campaign.snapshots import SNAPSHOT_VERSION
from pickwise.pool.segments import SEGMENT_VERSION
from pickwise.store.base import FORMAT_VERSION
from pickwise.store.files import ARRAYS_VERSION
from pickwise_client import REJECT, SKIP

VERSIONS = {
    "store": FORMAT_VERSION,
    "segment": SEGMENT_VERSION,
    "arrays": ARRAYS_VERSION,
    "snapshot": SNAPSHOT_VERSION,
    "backup": BACKUP_VERSION,
}
IDS = [f"item-{row}" for row in range(12)]
VECTORS = [[row % 2 * 8.0, row / 4, 1.0] for row in range(12)]
URLS = [f"森/{item}.png" for item in IDS]
LABELS = {item: ["even", "odd"][row % 2] for row, item in enumerate(IDS[:4])}
LEASED = IDS[6:8]


def fill(client):
    client.create_pool("p", dim=3, geometry="features")
    client.add_items("p", IDS, VECTORS, {"url": URLS})
    client.remove_items("p", IDS[-1:])
    client.create_campaign("c", pool="p", budget=50, pinned_weights={"margin": 0.75})
    client.submit_labels("c", LABELS | {IDS[4]: REJECT, IDS[5]: SKIP}, annotator="first")
    client.submit_predictions("c", IDS, labels=["even", "odd"] * 6)
    client.select_display("c", size=2, within=LEASED, request_id="kept")
    # So that both logs begin with a restatement, and go on after it.
    client.add_items("p", ["erased"], [[0, 0, 0]])
    client.submit_labels("c", {"erased": "odd"})
    client.erase_items("p", ["erased"])
    client.update_campaign("c", budget=50)
