"""Telling an outage from an error that needs a person, and waiting it out with back-off."""

import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any, Self, TypeVar

from kafka import errors
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from earlyrisk.errors import InputError, OutageError

log = logging.getLogger(__name__)
T = TypeVar("T")

BACK_OFF = wait_exponential(multiplier=0.1, max=5)

_KAFKA_REFUSALS = (
    errors.AuthorizationError,
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.InvalidTopicError,
    errors.InvalidReplicationFactorError,
    errors.MessageSizeTooLargeError,
    errors.PolicyViolationError,
)
# A failed connection carries no error code.
_POSTGRES_REFUSALS = ("authentication failed", "does not exist", "pg_hba.conf", "certificate", "no password")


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


@contextmanager
def outages(brokers: str = "") -> Iterator[None]:
    """Turn a failure of Kafka or the database into `OutageError`. Also a decorator."""
    try:
        yield
    except _KAFKA_REFUSALS as error:
        raise InputError(f"Kafka refuses: {error}") from None
    except errors.KafkaError as error:
        raise OutageError("Kafka", type(error).__name__ + (brokers and f" at {brokers}")) from error
    except DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        passing = error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
        if not passing or any(words in cause for words in _POSTGRES_REFUSALS):
            raise
        raise OutageError("the database", cause) from error
