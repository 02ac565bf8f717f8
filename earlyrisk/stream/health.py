"""A worker's `/health` and Prometheus `/metrics`. Neither holds text or subjects."""

import json
from collections.abc import Callable, Iterable
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from earlyrisk.errors import InputError
from earlyrisk.stream.intake import Tally
from earlyrisk.stream.retry import Patience

_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600)
_COUNTERS = {
    "posts": "Posts assessed",
    "alerts": "Alerts committed",
    "followups": "Follow-ups committed",
    "out_of_order": "Times that a subject's post came out of order, or on another partition",
    "unreadable_time": "Messages taken without their time, which could not be read",
    "rejected": "Messages rejected",
    "missed": "Messages that Kafka deleted unread",
}


class Health:
    """A problem stops this worker, or its run, from reading. A warning is a loss that no restart cures."""

    def __init__(self, patience: Patience) -> None:
        self._patience = patience
        self.problems: Callable[[], list[str]] = lambda: ["starting"]
        self.warnings: Callable[[], list[str]] = list
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        named: dict[str, Any] = {"namespace": "earlyrisk", "registry": self.registry}
        self._counters = {name: Counter(name, meaning, **named) for name, meaning in _COUNTERS.items()}
        self._delay = Histogram("post_to_alert_seconds", "From Kafka to commit", buckets=_SECONDS, **named)

    def count(self, tally: Tally) -> None:
        for delay in tally.alert_delays:
            self._delay.observe(delay)
        for name, counter in self._counters.items():
            counter.inc(getattr(tally, name))

    def serve(self, address: str) -> None:
        """Listen on `[host:]port` in the background. `/health` is 503 while there are problems."""
        metrics = make_wsgi_app(self.registry)

        def answer(request: dict[str, Any], start: Any) -> Iterable[bytes]:
            if request["PATH_INFO"] == "/metrics":
                return metrics(request, start)
            if request["PATH_INFO"] != "/health":
                start("404 Not Found", [])
                return []
            found = self.problems() + [f"waiting for {server}" for server in sorted(self._patience.outages)]
            start("503 Service Unavailable" if found else "200 OK", [("Content-Type", "application/json")])
            return [
                json.dumps({"healthy": not found, "problems": found, "warnings": self.warnings()}).encode()
            ]

        host, _, port = address.rpartition(":")
        try:
            server = make_server(host or "127.0.0.1", int(port), answer, ThreadingWSGIServer, _Silent)
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(f"--health needs a free PORT or HOST:PORT: {error}") from None
        Thread(target=server.serve_forever, daemon=True).start()


class _Silent(WSGIRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass
