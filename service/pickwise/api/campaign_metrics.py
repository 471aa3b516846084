"""The metrics of campaigns, from the logs alone: a scrape loads no pool and fits no model."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Iterator
from itertools import islice

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from pickwise import limits
from pickwise.analysis.monitoring import measure
from pickwise.campaign.campaign import Summary
from pickwise.engine.engine import Engine
from pickwise.errors import ServiceError, UnavailableError
from pickwise.pool.pool import pool_log

_GAUGES = {
    "pool_items": "Items in the campaign's pool.",
    "labels": "Labels held.",
    "leased_items": "Items under a live lease.",
    "budget_used_ratio": "The used share of the budget of labels or of cost, whichever is higher.",
    "classes": "Classes that have a label.",
    "class_balance_ratio": "Entropy of the labels' classes over its maximum: 1 is even.",
    "reward": "The mean of the policy's latest rewards.",
    "accuracy_ratio": "The share of recent labels that were predicted when the item was displayed.",
    "audit_accuracy_ratio": "The same share among audit items, which are picked at random.",
    "f1_ratio": "The F1 of recent tags or regions against what was predicted at their display.",
    "audit_f1_ratio": "The same F1 among audit items.",
    "r_squared": "The R squared of recent numbers against what was predicted at their display.",
    "audit_r_squared": "The same R squared among audit items.",
    "mean_absolute_error": "The mean error of those predictions, in the labels' units.",
    "audit_mean_absolute_error": "The same error among audit items.",
}
_COUNTERS = {
    "displayed_items": "Items displayed, not counting repeats for further votes.",
    "expired_items": "Items whose lease ran out before an answer.",
}


class CampaignMetrics:
    """Reports the campaigns that this server was last called about, and then the newest."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._used: OrderedDict[str, None] = OrderedDict()
        self._lock = threading.Lock()
        self._sizes: dict[tuple[str, int], int] = {}  # of pools, by their log and its length

    def note_use(self, campaign: str) -> None:
        with self._lock:
            self._used[campaign] = None
            self._used.move_to_end(campaign)
            if len(self._used) > limits.CAMPAIGNS_IN_METRICS.most:
                self._used.popitem(last=False)

    def collect(self) -> Iterator[Metric]:
        families = {
            name: kind(f"pickwise_campaign_{name}", text, labels=["campaign"])
            for kind, texts in ((GaugeMetricFamily, _GAUGES), (CounterMetricFamily, _COUNTERS))
            for name, text in texts.items()
        }
        weights = GaugeMetricFamily(
            "pickwise_campaign_weight", "The weight of each term.", labels=["campaign", "term"]
        )
        for summary, values in self._measured():
            for name, value in values.items():
                families[name].add_metric([summary.name], value)
            for term, weight in summary.weights.items():
                weights.add_metric([summary.name, term], weight)
        count = len(self._engine.catalog.campaigns)
        yield GaugeMetricFamily("pickwise_campaigns", "Campaigns that exist.", count)
        yield from (*families.values(), weights)

    def _measured(self) -> Iterator[tuple[Summary, dict[str, float]]]:
        sizes: dict[tuple[str, int], int] = {}
        for name in self._reported():
            with contextlib.suppress(ServiceError):  # deleted or damaged: the others still count
                try:
                    campaign = self._engine.campaign(name)
                    size = self._pool_size(campaign.entry.pool, sizes)
                except UnavailableError:
                    return
                summary, values = measure(campaign)
                yield summary, values | {"pool_items": size}
        self._sizes = sizes

    def _reported(self) -> list[str]:
        existing = dict.fromkeys(reversed(self._engine.catalog.campaign_names()))
        with self._lock:
            used = dict.fromkeys(name for name in reversed(self._used) if name in existing)
        return list(islice(used | existing, limits.CAMPAIGNS_IN_METRICS.most))

    def _pool_size(self, pool: str, sizes: dict[tuple[str, int], int]) -> int:
        """A pool's last record can take megabytes, so it is read only when it is new."""
        log = pool_log(self._engine.catalog.pool(pool).uid)
        key = log, self._engine.store.read(log, 0, 0).length
        if key not in sizes:
            known = self._sizes.get(key)
            sizes[key] = self._engine.pool_summary(pool).size if known is None else known
        return sizes[key]
