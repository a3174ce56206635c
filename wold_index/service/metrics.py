"""Prometheus metrics. Where PROMETHEUS_MULTIPROC_DIR is set, they are summed over the workers."""

import os
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from wold_index.index.snapshot import Snapshot

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_METHODS = {"GET", "HEAD", "POST", "PATCH", "DELETE"}


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        own = self._registry
        if FOLDER_VARIABLE in os.environ:
            MultiProcessCollector(self._registry)
            own = CollectorRegistry()
        labels = ["method", "route"]
        requests = Counter("wold_index_requests", "Requests", [*labels, "status"], registry=own)
        seconds = Histogram(
            "wold_index_request_seconds", "Time to answer", labels, registry=own, buckets=_SECONDS
        )
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        """`route` is one of the server's own, so that clients cannot multiply the series."""
        method = method if method in _METHODS else "other"
        self._requests(method, route, status).inc()
        self._seconds(method, route).observe(seconds)

    def text(self, snapshot: Snapshot) -> bytes:
        return generate_latest(self._registry) + generate_latest(_IndexGauges(snapshot))


class _IndexGauges:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def collect(self) -> list[Any]:
        snapshot = self._snapshot
        return [
            GaugeMetricFamily("wold_index_items", "Live items", len(snapshot)),
            GaugeMetricFamily("wold_index_segments", "Segments", len(snapshot.segments)),
            GaugeMetricFamily("wold_index_generation", "Commits", snapshot.manifest.generation),
        ]
