"""Pools laid out by hand, and a way to see what each strategy picks from them."""

import itertools
from collections import Counter

import numpy as np

from pickwise_client import Strategy, TermChoice
from support.pools import Data


def only(*terms, draw="top", weight=1.0, **parameters):
    """A strategy of these terms and nothing else. The last one gets the weight and parameters."""
    last = TermChoice(terms[-1], weight, parameters)
    return Strategy([*terms[:-1], last], policy="frozen", draw=draw, diversity=0)


def patches(centres, size=100, spread=0.1, seed=0):
    """A round patch for each name in `centres`. `size` and `spread` may have a value for each."""
    sizes, spreads = (np.broadcast_to(value, len(centres)) for value in (size, spread))
    middles = np.repeat(list(centres.values()), sizes, axis=0)
    noise = np.random.default_rng(seed).standard_normal(middles.shape)
    vectors = middles + np.repeat(spreads, sizes)[:, None] * noise
    return Data.of(vectors, np.repeat(list(centres), sizes))


def square(size=800, seed=0, prefix="i"):
    """Spread evenly from -1 to 1. The classes "left" and "right" meet where x is 0."""
    vectors = np.random.default_rng(seed).uniform(-1, 1, (size, 2))
    return Data.of(vectors, np.where(vectors[:, 0] < 0, "left", "right"), prefix)


class Scene:
    """One pool, on which each trial starts a campaign of its own."""

    def __init__(self, client, data, attributes=None, geometry="features"):
        self.client, self.data, self._numbers = client, data, itertools.count()
        client.create_pool("scene", dim=data.vectors.shape[1], geometry=geometry)
        client.add_items("scene", data.ids, data.vectors, attributes)

    def campaign(self, strategy="auto", labels=None, **settings):
        name = f"trial-{next(self._numbers)}"
        self.client.create_campaign(name, "scene", strategy, **settings)
        self.client.submit_labels(name, labels or {})
        return name

    def select(self, campaign, size=20, **order):
        display = self.client.select_display(campaign, size, **order)
        assert not display.failed
        return display

    def picks(self, strategy, labels=None, size=20, **order):
        return self.select(self.campaign(strategy, labels), size, **order).ids

    def known(self, count, *classes):
        """The right labels for the first `count` items of the given classes, or of all."""
        names = classes or sorted(set(self.data.truth.values()))
        return {item: name for name in names for item in self.data.first(name, count)}

    def kinds(self, ids):
        return Counter(self.data.labels_of(ids).values())

    def off_border(self, ids):
        """In a `square`, the items' mean distance from the border between the classes."""
        return float(np.abs(self.data.vectors_of(ids)[:, 0]).mean())
