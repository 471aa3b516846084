"""The Prometheus metrics of calls and of campaigns."""

import contextlib
from collections.abc import Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pickwise.api.readiness import Readiness
from pickwise.campaign.engine import Engine
from pickwise.errors import ServiceError
from pickwise.instruments import REGISTRY, SECONDS

CALLS = Counter(
    "pickwise_calls", "Calls, by RPC and gRPC status.", ["rpc", "status"], registry=REGISTRY
)
CALL_SECONDS = Histogram(
    "pickwise_call_seconds", "Time to answer a call.", ["rpc"], buckets=SECONDS, registry=REGISTRY
)
ProcessCollector(registry=REGISTRY)


class _Campaigns(Collector):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, text: str, *more: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"pickwise_campaign_{name}", text, labels=["campaign", *more])

        size = gauge("pool_items", "Items in the campaign's pool.")
        labels, leased = (
            gauge("labels", "Labels held."),
            gauge("leased_items", "Items under a live lease."),
        )
        weights = gauge("weight", "The current weight of each term.", "term")
        with contextlib.suppress(
            ServiceError
        ):  # the process's own metrics matter most in an outage
            sizes = {pool.name: pool.size for pool in self._engine.pool_summaries()}
            for campaign in self._engine.campaigns():
                summary = campaign.summary()
                size.add_metric([summary.name], sizes.get(summary.pool, 0))
                labels.add_metric([summary.name], summary.labels)
                leased.add_metric([summary.name], summary.leased)
                for term, weight in summary.weights.items():
                    weights.add_metric([summary.name, term], weight)
        yield from (size, labels, leased, weights)


def exposition(engine: Engine) -> bytes:
    campaigns = CollectorRegistry()
    campaigns.register(_Campaigns(engine))
    return generate_latest(REGISTRY) + generate_latest(campaigns)


class Exposition:
    def __init__(self, engine: Engine, readiness: Readiness) -> None:
        self._engine = engine

    def render(self) -> bytes:
        return exposition(self._engine)
