"""Waiting out a server's outage: with back-off, aloud, and no longer than the process is wanted."""

import logging
import signal
from collections.abc import Callable
from threading import Event
from typing import Any, Self, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from earlyrisk.errors import OutageError

log = logging.getLogger(__name__)
T = TypeVar("T")

BACK_OFF = wait_exponential(multiplier=0.1, max=5)


class StoppedError(Exception):
    """The process was told to stop while it waited."""


class Patience:
    def __init__(self) -> None:
        self.stopping = Event()
        self.outages: set[str] = set()

    def stop_on_signals(self) -> Self:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self.stopping.set())
        return self

    def __call__(self, action: Callable[..., T], *arguments: Any) -> T:
        """Return `action(*arguments)`, tried again for as long as it raises `OutageError`."""
        awaited = set()

        def announce(attempt: RetryCallState) -> None:
            error = attempt.outcome and attempt.outcome.exception()
            assert isinstance(error, OutageError)
            awaited.add(error.server)
            self.down(error, attempt.upcoming_sleep)

        outage = retry_if_exception_type(OutageError)
        retrying = Retrying(retry=outage, wait=BACK_OFF, before_sleep=announce, sleep=self._sleep)
        result = retrying(action, *arguments)
        for server in awaited:
            self.up(server)
        return result

    def down(self, error: OutageError, seconds: float) -> None:
        self.outages.add(error.server)
        facts = {"waiting_for": error.server}
        log.warning("%s; trying again in %.1f s", error, seconds, extra={"facts": facts})

    def up(self, server: str) -> None:
        if server in self.outages:
            self.outages.discard(server)
            log.info("%s answers again", server)

    def _sleep(self, seconds: float) -> None:
        if self.stopping.wait(seconds):
            raise StoppedError
