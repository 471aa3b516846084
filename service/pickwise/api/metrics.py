"""The Prometheus metrics of calls and of the server, and the page that holds all the metrics."""

import contextlib
import platform
import shutil
from collections.abc import Iterator
from importlib.metadata import version

from prometheus_client import Counter, Histogram, Info, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pickwise.api.campaign_metrics import CampaignMetrics
from pickwise.api.methods import SERVICE
from pickwise.api.readiness import Readiness
from pickwise.engine.engine import Engine
from pickwise.instruments import REGISTRY, SECONDS, TERM_FAILURES
from pickwise.pool.cache import CACHE
from pickwise.pool.memory import MEMORY
from pickwise.terms.guard import failure_name

CALLS = Counter(
    "pickwise_calls", "Calls, by RPC and gRPC status.", ["rpc", "status"], registry=REGISTRY
)
CALL_SECONDS = Histogram(
    "pickwise_call_seconds", "Time to answer a call.", ["rpc"], buckets=SECONDS, registry=REGISTRY
)
ProcessCollector(registry=REGISTRY)
Info("pickwise_build", "The versions that this server runs.", registry=REGISTRY).info(
    {"version": version("pickwise"), "python": platform.python_version()}
)

_ALERTING = "OK", "INTERNAL", "DATA_LOSS", "RESOURCE_EXHAUSTED", "UNAVAILABLE"


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"pickwise_{name}", text, value)


class Exposition(Collector):
    def __init__(self, engine: Engine, readiness: Readiness) -> None:
        self.campaigns = CampaignMetrics(engine)
        self._engine, self._readiness = engine, readiness
        # A counter that first appears at 1 shows no increase, so its first failure would be missed.
        for method in SERVICE.methods_by_name:
            for status in _ALERTING:
                CALLS.labels(method, status)
        registry = engine.toolkit.registry
        for known in (registry.terms, registry.draws, registry.policies):
            for name in known:
                TERM_FAILURES.labels(failure_name(known.kind, name))

    def close(self) -> None:
        self.campaigns.close()

    def render(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield from REGISTRY.collect()
        yield _gauge("cache_bytes", "Memory taken by pools and models.", CACHE.nbytes)
        yield _gauge("cache_limit_bytes", "The value of --memory-limit.", MEMORY.limit)
        yield _gauge("working_bytes", "Memory set aside for the calls at work.", MEMORY.held)
        yield _gauge("calls_waiting_for_memory", "Calls that wait for room.", MEMORY.waiting)
        with contextlib.suppress(FileNotFoundError):  # with Redis, the first upload makes it
            disk = shutil.disk_usage(self._engine.data_dir)
            yield _gauge("disk_free_bytes", "Free space for the data folder.", disk.free)
            yield _gauge("disk_size_bytes", "Size of the data folder's disk.", disk.total)
        answers = self._readiness.store_answers()
        yield _gauge("store_up", "1 if the store can be read.", answers)
        if answers:  # the other metrics matter most in an outage, so they must not wait for these
            yield from self.campaigns.collect()
