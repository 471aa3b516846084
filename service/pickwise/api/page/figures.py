"""The charts of the campaign page."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from pickwise.api.page.label_text import EMPTY, REJECTED
from pickwise.api.page.pool_map import Placed, PoolMap
from pickwise.evaluation import charts
from pickwise.evaluation.charts import Line, Points
from pickwise.store.events.campaign_pb2 import WeightsAt
from pickwise_client.v1.campaigns_pb2 import Campaign

MOST_CLASSES = 200  # in a chart or a table
_DENSE = 400  # labelled items, from which their dots are drawn smaller
_LOW_TO_HIGH = "c0", "c5", "c8", "c1", "c3"  # blue, through yellow, to red


def class_counts(campaign: Campaign) -> dict[str, int]:
    """The largest first, with the declared classes that have no label yet."""
    counts = dict.fromkeys(campaign.settings.classes, 0) | dict(campaign.class_counts)
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def class_colours(classes_met: Sequence[str]) -> dict[str, str]:
    """By the order in which the campaign met them, which never changes."""
    return {name: charts.colour(index) for index, name in enumerate(classes_met)}


def range_colours(found: PoolMap) -> dict[str, str]:
    steps = np.linspace(0, len(_LOW_TO_HIGH) - 1, len(found.labelled)).round().astype(int)
    return {name: _LOW_TO_HIGH[step] for name, step in zip(found.labelled, steps, strict=True)}


def balance(counts: Mapping[str, int], colours: Mapping[str, str]) -> Markup:
    names = list(counts)
    if len(names) > MOST_CLASSES:
        names = names[: MOST_CLASSES // 2] + names[-MOST_CLASSES // 2 :]
    return charts.bar_chart({name: counts[name] for name in names}, styles=colours)


def term_colours(campaign: Campaign) -> dict[str, str]:
    return {name: charts.colour(index) for index, name in enumerate(sorted(campaign.weights))}


def weights(campaign: Campaign, history: Sequence[WeightsAt]) -> Markup:
    steps = [*history, WeightsAt(labels=campaign.labels, weights=campaign.weights)]
    labels = [step.labels for step in steps]
    lines = [
        Line(name, labels, [step.weights.get(name, np.nan) for step in steps])
        for name in term_colours(campaign)
    ]
    return charts.line_chart(lines, "Labels", "Weight")


def shares_colours(found: PoolMap, colours: Mapping[str, str]) -> bool:
    drawn = found.labelled.keys() & colours.keys()
    return len({colours[name] for name in drawn}) < len(drawn)


def pool_map(found: PoolMap, colours: Mapping[str, str]) -> Markup:
    labelled = found.labelled
    count = sum(len(placed.ids) for placed in (found.rejected, found.empty, *labelled.values()))
    radius, has_key = 3.4 if count < _DENSE else 2.4, not shares_colours(found, colours)

    def points(title: str, placed: Placed, style: str, in_key: bool) -> Points:
        titles = [f"{item}: {label}" for item, label in zip(placed.ids, placed.labels, strict=True)]
        return Points(title, placed.xy, style, radius, titles, in_key)

    groups = [
        Points("pool", found.sample, "faint", 1.6),
        points(EMPTY, found.empty, "other", True),
        points(REJECTED, found.rejected, "" if found.empty.ids else "other", True),  # "" is ink
        *(points(n, labelled[n], colours.get(n, "other"), has_key) for n in labelled),
        Points("last display", found.displayed.xy, "ring", radius + 2, found.displayed.ids),
    ]
    return charts.scatter_chart(groups, "The pool, with labelled and displayed items")
