import numpy as np

from pickwise.campaign.restating import moved, restated, without
from pickwise.campaign.state import CampaignState
from support.pools import begin, blobs, label_rounds
from support.states import plain

DATA = blobs((60, 60, 60))


def busy_campaign(service):
    begin(service.client, DATA, audit_share=0.2)
    label_rounds(service.client, DATA, 3)
    service.client.submit_labels("c", {DATA.ids[0]: "first thought"}, annotator="ann")
    service.client.submit_labels("c", {DATA.ids[0]: "second thought"}, annotator="ann")
    service.client.select_display("c", 5, annotator="bo")
    return service.engine.campaign("c")


def from_nothing(event):
    state = CampaignState()
    state.apply(event, 0)
    return state


def test_items_that_move_there_and_back_leave_the_state_as_it_was(service):
    state = busy_campaign(service).state
    before = plain(state)
    there = from_nothing(restated(moved(state, lambda rows: rows + 1000)))
    assert there.answers.records["row"].min() >= 1000 and min(there.leases.rows(0)) >= 1000
    assert plain(from_nothing(restated(moved(there, lambda rows: rows - 1000)))) == before
    assert plain(state) == before


def test_a_dropped_item_takes_its_labels_with_it_and_leaves_the_others(service):
    campaign, client = busy_campaign(service), service.client
    others = {item: label for item, label in client.labels("c").items() if item != DATA.ids[0]}
    assert b"first thought" in restated(campaign.state).restated
    event = restated(without(campaign.state, np.array([0])))
    campaign.journal.commit(lambda _: [event])
    assert b"thought" not in event.restated
    assert client.labels("c") == others
    assert client.get_campaign("c").leased == 5
