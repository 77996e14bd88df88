"""Prometheus metrics. No label takes its value from a request."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_ROUTES = frozenset(
    ("tag", "memory", "suggest", "audit", "model", "health", "metrics", "openapi.json", "page")
)
_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "kintag_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "kintag_request_seconds",
            "From a request's headers to its answer.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.in_flight = Gauge(
            "kintag_requests_in_flight", "Requests running or waiting.", registry=registry
        )
        self._batches = Histogram(
            "kintag_batch_texts",
            "Texts tagged together.",
            buckets=(1, 2, 4, 8, 16, 32, 64, 256, 1024),
            registry=registry,
        )
        self._characters = Counter("kintag_characters", "Characters tagged.", registry=registry)

    def answered(self, route: str, status: int, seconds: float) -> None:
        route = route if route in _ROUTES else "other"
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def tagged(self, *, n_texts: int, n_characters: int) -> None:
        self._batches.observe(n_texts)
        self._characters.inc(n_characters)
