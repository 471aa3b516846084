"""The metrics of campaigns, of which a scrape works out only those that the logs alone give."""

import contextlib
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from itertools import islice

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from pickwise import limits
from pickwise.analysis.monitoring import Figures, measure, measure_disputes, measure_with_models
from pickwise.api.needs import bytes_needed
from pickwise.api.upkeep import Upkeep
from pickwise.campaign.campaign import Campaign
from pickwise.engine.engine import Engine
from pickwise.errors import ServiceError, UnavailableError
from pickwise.pool.memory import MEMORY
from pickwise.pool.pool import pool_log
from pickwise.threads import CancelCheck
from pickwise_client.v1.diagnosis_pb2 import DiagnoseRequest

type _PoolStamp = tuple[str, int]  # a pool's log and its length

WARM_UP_SECONDS = 60
_DORMANT_SECONDS = 8 * 86_400  # with no event; no alert looks back so far
_FITS = "Diagnose", "ReviewLabels"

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
    "last_label_timestamp_seconds": "When the latest label came, or with none, the first display.",
    "skipped_ratio": "The share of skips among the latest answers.",
    "rejected_ratio": "The share of rejects among the latest answers.",
    "shared_items": "Items that have several votes.",
    "disputed_items": "Items whose votes are level, and that have no final answer.",
    "finished": "1 if every available item is labelled, or the budget is used up.",
    "should_stop": "1 if Diagnose advises to stop.",
    "drift_ratio": "How far the latest arrivals differ from the pool's earlier items, from 0 to 1.",
    "last_arrival_timestamp_seconds": "When the latest of those items arrived.",
}
_OF_ANNOTATORS = {
    "annotator_doubted_ratio": "The share of an annotator's latest labels that the model doubts.",
    "annotator_reliability_ratio": "The share of their labels that are right, by the other votes.",
    "annotator_shortfall_ratio": "How much worse either share is than the others', beyond chance.",
}
_COUNTERS = {
    "displayed_items": "Items displayed, not counting repeats for further votes.",
    "expired_items": "Items whose lease ran out before an answer.",
}
_FAMILIES = (
    (GaugeMetricFamily, _GAUGES, ()),
    (CounterMetricFamily, _COUNTERS, ()),
    (GaugeMetricFamily, _OF_ANNOTATORS, ("annotator",)),
    (GaugeMetricFamily, {"weight": "The weight of each term."}, ("term",)),
)


class CampaignMetrics:
    """Reports the campaigns that this server was last called about, and then the newest."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._used: OrderedDict[str, None] = OrderedDict()
        self._lock = threading.Lock()
        self._sizes: dict[_PoolStamp, int] = {}
        self._disputes, self._models = Upkeep(measure_disputes), Upkeep(self._measure_with_models)
        self._started = time.monotonic()

    def note_use(self, campaign: str) -> None:
        with self._lock:
            self._used[campaign] = None
            self._used.move_to_end(campaign)
            if len(self._used) > limits.CAMPAIGNS_IN_METRICS.most:
                self._used.popitem(last=False)

    def close(self) -> None:
        self._disputes.close()
        self._models.close()

    def collect(self) -> Iterator[Metric]:
        families = {
            name: kind(f"pickwise_campaign_{name}", text, labels=["campaign", *labels])
            for kind, texts, labels in _FAMILIES
            for name, text in texts.items()
        }
        pools = dict(self._with_pools())
        self._renew(pools)
        for campaign, (_, size) in pools.items():
            kept = self._disputes.figures(campaign) | self._models.figures(campaign)
            figures = measure(campaign) | kept | {("pool_items",): size}
            for (name, *labels), value in figures.items():
                families[name].add_metric([campaign.entry.name, *labels], value)
        count = len(self._engine.catalog.campaigns)
        yield GaugeMetricFamily("pickwise_campaigns", "Campaigns that exist.", count)
        yield from families.values()

    def _with_pools(self) -> Iterator[tuple[Campaign, tuple[_PoolStamp, int]]]:
        sizes: dict[_PoolStamp, int] = {}
        for name in self._reported():
            with contextlib.suppress(ServiceError):  # deleted or damaged: the others still count
                try:
                    campaign = self._engine.campaign(name)
                    pool = self._pool_size(campaign.entry.pool, sizes)
                except UnavailableError:
                    return
                yield campaign, pool
        self._sizes = sizes

    def _renew(self, pools: Mapping[Campaign, tuple[_PoolStamp, int]]) -> None:
        """A server that has just started loads no pool but those that its callers want."""
        is_warm = time.monotonic() - self._started >= WARM_UP_SECONDS
        self._disputes.renew({campaign: campaign.journal.offset for campaign in pools})
        self._models.renew(
            {
                campaign: (campaign.journal.offset, stamp)
                for campaign, (stamp, _) in pools.items()
                if campaign.now - campaign.state.time < _DORMANT_SECONDS
                and (is_warm or campaign.entry.name in self._used)
            }
        )

    def _measure_with_models(self, campaign: Campaign, check_cancelled: CancelCheck) -> Figures:
        request = DiagnoseRequest(campaign=campaign.entry.name)
        with self._engine.deletions_as_not_found():
            needed = max(bytes_needed(self._engine, method, request, 0) for method in _FITS)
            with MEMORY.room(needed, check_cancelled):
                return measure_with_models(campaign, check_cancelled)

    def _reported(self) -> list[str]:
        existing = dict.fromkeys(reversed(self._engine.catalog.campaign_names()))
        with self._lock:
            used = dict.fromkeys(name for name in reversed(self._used) if name in existing)
        return list(islice(used | existing, limits.CAMPAIGNS_IN_METRICS.most))

    def _pool_size(self, pool: str, sizes: dict[_PoolStamp, int]) -> tuple[_PoolStamp, int]:
        """A pool's last record can take megabytes, so it is read only when it is new."""
        log = pool_log(self._engine.catalog.pool(pool).uid)
        key = log, self._engine.store.read(log, 0, 0).length
        if key not in sizes:
            known = self._sizes.get(key)
            sizes[key] = self._engine.pool_summary(pool).size if known is None else known
        return key, sizes[key]
