"""Changes that arrive in the middle of a selection."""

import pytest

from pickwise.pool import pool
from pickwise.selection.shortlist import Shortlist
from support.pools import begin, blobs
from support.races import meanwhile


@pytest.mark.parametrize(("owner", "step"), [(pool, "measure_epoch"), (pool.Atlas, "build")])
def test_items_that_arrive_while_a_pool_is_measured_are_measured_next(
    service, client, monkeypatch, owner, step
):
    data = blobs()
    begin(client, blobs([1], prefix="first"))
    meanwhile(monkeypatch, owner, step, lambda _: client.add_items("c", data.ids, data.vectors))
    client.select_display("c", size=1)
    assert len(service.engine.pool("c").view().atlas.centres) == 301


def test_a_pool_that_was_just_measured_keeps_its_view_until_it_changes(service, client):
    begin(client, blobs())
    measured = service.engine.pool("c")
    view = measured.view()
    assert measured.view() is view
    client.remove_items("c", ["i0"])
    assert len(measured.view().present) == 299


def test_a_pick_that_is_removed_meanwhile_is_not_blamed_on_the_budget(client, monkeypatch):
    data = blobs()
    begin(client, data, strategy="auto-frozen", cost_budget=1e6)
    meanwhile(
        monkeypatch, Shortlist, "draw", lambda picks: client.remove_items("c", [f"i{picks[0].row}"])
    )
    display = client.select_display("c", size=10)
    assert (len(display.ids), display.short_reason) == (10, None)
