"""A worker's `/health` and Prometheus `/metrics`. Both hold counts only."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from earlyrisk.engine.step import Batch
from earlyrisk.errors import InputError
from earlyrisk.monitor.fold import Advance
from earlyrisk.stream.retry import Patience

_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600)


class Health:
    def __init__(self, patience: Patience) -> None:
        self._patience = patience
        self.checks: list[Callable[[], str | None]] = []  # each returns a problem, if it finds one
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        named: dict[str, Any] = {"namespace": "earlyrisk", "registry": registry}
        self._posts = Counter("posts", "Posts assessed", **named)
        self._alerts = Counter("alerts", "Alerts committed", **named)
        self._rejected = Counter("rejected", "Messages rejected", **named)
        self._missed = Counter("missed", "Messages that Kafka deleted unread", **named)
        self._delay = Histogram("post_to_alert_seconds", "From Kafka to commit", buckets=_SECONDS, **named)
        self.lag = Gauge("lag", "Unread messages in this worker's partitions", **named)
        self.unpublished = Gauge("unpublished", "Alerts and rejections not yet on their topics", **named)

    def count(self, batch: Batch, advances: Sequence[Advance]) -> int:
        """Count a committed batch. Return how many messages it left for the relay."""
        now = time.time()
        delays = [
            now - arrival.received_at
            for advance in advances
            for arrival, assessment in zip(advance.arrivals, advance.assessments, strict=True)
            if assessment.alert
        ]
        for delay in delays:
            self._delay.observe(delay)
        self._alerts.inc(len(delays))
        self._posts.inc(sum(len(arrival.round.posts) for arrival in batch.arrivals))
        self._rejected.inc(len(batch.rejections))
        self._missed.inc(sum(span.missed for span in batch.spans))
        return len(delays) + len(batch.rejections)

    def serve(self, address: str) -> None:
        """Listen on `[host:]port` in the background. `/health` is 503 while there are problems."""
        metrics = make_wsgi_app(self._registry)

        def answer(request: dict[str, Any], start: Any) -> Iterable[bytes]:
            if request["PATH_INFO"] == "/metrics":
                return metrics(request, start)
            if request["PATH_INFO"] != "/health":
                start("404 Not Found", [])
                return []
            found = [problem for check in self.checks if (problem := check())]
            found += [f"waiting for {server}" for server in sorted(self._patience.outages)]
            start("503 Service Unavailable" if found else "200 OK", [("Content-Type", "application/json")])
            return [json.dumps({"healthy": not found, "problems": found}).encode()]

        host, _, port = address.rpartition(":")
        try:
            server = make_server(host or "127.0.0.1", int(port), answer, ThreadingWSGIServer, _Silent)
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(f"--health needs a free PORT or HOST:PORT: {error}") from None
        Thread(target=server.serve_forever, daemon=True).start()


class _Silent(WSGIRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass
