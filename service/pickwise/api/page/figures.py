"""The charts of the campaign page."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from pickwise.api.page.picks import REJECTED
from pickwise.api.page.pool_map import PoolMap
from pickwise.evaluation import charts
from pickwise.evaluation.charts import Line, Points
from pickwise.selection.head import REJECT
from pickwise.store.events.campaign_pb2 import WeightsAt
from pickwise_client.v1.campaigns_pb2 import Campaign

MOST_BARS = 60
_DENSE = 400  # labelled items, from which their dots are drawn smaller


def class_counts(campaign: Campaign) -> dict[str, int]:
    """The largest first, with the declared classes that have no label yet."""
    counts = dict.fromkeys(campaign.settings.classes, 0) | dict(campaign.class_counts)
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def class_colours(counts: Mapping[str, int]) -> dict[str, str]:
    """By name among the largest classes, so that colours stay put as the counts change."""
    largest = sorted(list(counts)[: charts.COLOURS])
    return dict.fromkeys(counts, "other") | {n: charts.colour(i) for i, n in enumerate(largest)}


def balance(counts: Mapping[str, int]) -> Markup:
    names = list(counts)
    if len(names) > MOST_BARS:
        names = names[: MOST_BARS // 2] + names[-MOST_BARS // 2 :]
    return charts.bar_chart({name: counts[name] for name in names}, styles=class_colours(counts))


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


def pool_map(found: PoolMap, counts: Mapping[str, int]) -> Markup:
    colours, labelled = class_colours(counts), found.labelled
    radius = 3.4 if sum(len(placed.ids) for placed in labelled.values()) < _DENSE else 2.4

    def points(title: str, names: list[str], style: str) -> Points:
        xy = np.vstack([found.sample[:0], *(labelled[name].xy for name in names)])
        titles = [f"{i}: {name or REJECTED}" for name in names for i in labelled[name].ids]
        return Points(title, xy, style, radius, titles)

    own = [name for name in sorted(labelled) if colours.get(name, "other") != "other"]
    others = sorted(labelled.keys() - {*own, REJECT})
    groups = [
        Points("pool", found.sample, "faint", 1.6),
        points("other classes", others, "other"),
        points(REJECTED, list(labelled.keys() & {REJECT}), "warn"),
        *(points(name, [name], colours[name]) for name in own),
        Points("last display", found.displayed.xy, "ring", radius + 2, found.displayed.ids),
    ]
    return charts.scatter_chart(groups, "The pool, with labelled and displayed items")
