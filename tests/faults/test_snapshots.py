import numpy as np
import pytest

from pickwise.campaign import campaign as campaign_module
from pickwise.campaign.snapshots import decode_state, encode_state
from pickwise.campaign.state import CampaignState
from pickwise.store.events.campaign_pb2 import CampaignEvent
from pickwise_client import REJECT, SKIP, UNAVAILABLE, WITHDRAW
from support.pools import begin, label_rounds
from support.processes import wait_until
from support.states import plain, replayed


def do_one_of_everything(client, data, clock):
    label_rounds(client, data, 3)
    client.select_display("c", 4, annotator="gone", lease_seconds=5)
    clock.now += 10
    kept, released = (client.select_display("c", 6, annotator=name) for name in ("ann", "bo"))
    client.renew_lease("c", kept, 99)
    client.release_lease("c", released)
    answers = dict(zip(kept.ids, ["new", SKIP, REJECT, UNAVAILABLE], strict=False))
    client.submit_labels("c", answers, annotator="ann")
    client.submit_labels("c", {kept.ids[0]: WITHDRAW, kept.ids[1]: "1"}, annotator="ann")
    client.update_campaign("c", budget=500, pinned_weights={"diversity": 0.5})
    client.submit_predictions("c", data.ids[:9], labels=["0", "1", "2"] * 3)
    client.triage("c", ["s1", "s2", "s3"], data.vectors[:3] + np.float32(0.1), rate=0.5)
    client.select_display("c", 40, annotator="cy")


@pytest.mark.parametrize("strategy", ["auto", "rl-discrete"])
def test_a_snapshot_at_any_record_and_the_rest_give_the_state_of_a_full_replay(
    service, data, clock, strategy
):
    begin(service.client, data, strategy=strategy, labels_per_item=2, audit_share=0.2)
    do_one_of_everything(service.client, data, clock)
    campaign = service.engine.campaign("c")
    records = service.engine.store.read(campaign.journal.log, 0).records
    events, so_far = list(map(CampaignEvent.FromString, records)), CampaignState()
    for offset, event in enumerate(events):
        so_far.apply(event, offset)
        resumed, start = decode_state(encode_state(so_far, offset + 1))
        assert (plain(resumed), start) == (plain(so_far), offset + 1)
        for later in range(start, len(events)):
            resumed.apply(events[later], later)
        assert plain(resumed) == plain(campaign.state)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_restart_reads_on_from_the_snapshot_or_from_the_start_if_that_is_damaged(
    start, data, monkeypatch, is_damaged
):
    monkeypatch.setattr(campaign_module, "_SNAPSHOT_AFTER", 100)
    with start() as service:
        begin(service.client, data)
        first = service.client.select_display("c", 5, request_id="before the snapshot")
        label_rounds(service.client, data, 2)
        store, log = service.engine.store, service.engine.campaign("c").journal.log
        snapshot = wait_until(lambda: store.snapshot(log))
        if is_damaged:
            store.save_snapshot(log, snapshot[:-1])
    with start() as service:
        store, offsets = service.engine.store, []
        whole, read = replayed(store, log), store.read

        def noting(name, offset, *count):
            offsets.extend([offset] if name == log else [])
            return read(name, offset, *count)

        store.read = noting
        assert plain(service.engine.campaign("c").state) == plain(whole)
        assert (min(offsets) == 0) == is_damaged
        again = service.client.select_display("c", 5, request_id="before the snapshot")
        assert again.ids == first.ids
