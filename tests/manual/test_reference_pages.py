"""Runs the examples that open the reference pages."""

import pytest

from pickwise_client import PickwiseError
from support.docs import code_blocks
from support.pools import blobs


@pytest.fixture
def reading(service):
    """A client, with the campaign that the examples name."""
    client, data = service.client, blobs((20, 20))
    client.create_pool("digits", dim=data.vectors.shape[1])
    client.add_items("digits", data.ids, data.vectors)
    client.create_campaign("reading", pool="digits")
    return client


def test_the_methods_example_shows_the_weights_that_its_table_lists():
    names = {}
    exec(code_blocks("docs/method.md", "python")[0], names)
    display = names["display"]
    listed = {"margin", "balance", "density", "isolation", "inlier", "platform-score", "diversity"}
    assert set(display.weights) == listed
    assert len(display.contributions["margin"]) == len(display.ids) == 5


def test_the_repeated_call_on_the_reliability_page_leases_one_display(reading):
    exec(code_blocks("docs/reliability.md", "python")[0], {"client": reading})
    assert reading.get_campaign("reading").leased == 10


def test_the_limits_page_quotes_the_refusal_that_a_caller_gets(reading):
    (example,) = code_blocks("docs/limits.md", "python")
    with pytest.raises(PickwiseError) as refusal:
        exec(example, {"client": reading})
    assert f"# PickwiseError: {refusal.value}\n" in example
