import pytest

from pickwise_client import Strategy, TermChoice
from support.operations import refused
from support.pools import begin, blobs, label_rounds

DATA = blobs(spread=1)
TERMS = [TermChoice("margin", 2), TermChoice("density", 0.4)]


@pytest.fixture
def learned(client):
    begin(client, DATA, "old", strategy=Strategy(TERMS))
    label_rounds(client, DATA, 4, name="old")
    weights = dict(client.get_campaign("old").weights)
    assert weights["margin"] != pytest.approx(2, rel=0.01)
    return weights


@pytest.mark.parametrize("policy", ["gradient", "frozen"])
def test_the_first_display_on_another_pool_has_the_learned_weights(client, learned, policy):
    begin(client, blobs(seed=1), strategy=Strategy(TERMS, policy), weights_from="old")
    assert dict(client.get_campaign("c").weights) == pytest.approx(learned)
    client.delete_campaign("old")
    # With no label only `density` scores, and it is too light to be rehearsed.
    assert client.select_display("c", 5).weights["margin"] == pytest.approx(learned["margin"])
    assert client.get_campaign("c").labels == 0


def test_a_rehearsal_starts_from_them(client, learned):
    heavy = Strategy([TERMS[0], TermChoice("density", 50)])
    client.create_campaign("c", "old", heavy, weights_from="old")
    before = dict(client.get_campaign("c").weights)
    after = client.select_display("c", 5).weights
    assert after["density"] != before["density"]
    assert after["margin"] == pytest.approx(learned["margin"])


def test_the_new_campaigns_own_pins_hold(client, learned):
    pins = {"density": 3}
    new = client.create_campaign(
        "c", "old", Strategy(TERMS), pinned_weights=pins, weights_from="old"
    )
    assert dict(new.weights) == pytest.approx(learned | pins)


def test_another_task_other_terms_or_an_unknown_campaign_are_refused(client):
    begin(client, DATA, "old", strategy=Strategy(TERMS))
    with refused("INVALID_ARGUMENT", "from campaign 'old': its task is 'class', not 'tags'"):
        client.create_campaign("c", "old", task="tags", weights_from="old")
    with refused("INVALID_ARGUMENT", "only one of them has 'density', 'entropy'"):
        client.create_campaign("c", "old", Strategy(["margin", "entropy"]), weights_from="old")
    with refused("NOT_FOUND", "no campaign named 'absent'"):
        client.create_campaign("c", "old", weights_from="absent")
    assert [campaign.name for campaign in client.list_campaigns()] == ["old"]


def test_a_weight_that_is_switched_off_passes_only_to_the_same_policy(client):
    switching = Strategy(TERMS, "q-discrete")
    begin(client, DATA, "old", strategy=switching)
    for _ in range(20):
        if 0 in label_rounds(client, DATA, 1, name="old")[0].weights.values():
            break
    with refused("INVALID_ARGUMENT", "'q-discrete' has switched off"):
        client.create_campaign("c", "old", Strategy(TERMS), weights_from="old")
    assert 0 in client.create_campaign("c", "old", switching, weights_from="old").weights.values()
