"""Which of a library's errors waiting can cure, and which need a person."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from earlyrisk.errors import InputError, OutageError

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


class _ConnectionFailures(logging.Filter):
    """kafka-python reports any failure to connect as a timeout, and tells the cause only to its log."""

    last: BaseException | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        if str(record.msg).startswith("Bootstrap connection"):
            self.last = next((arg for arg in record.args or () if isinstance(arg, BaseException)), None)
        return False


_failures = _ConnectionFailures()
logging.getLogger("kafka.net.manager").setLevel(logging.WARNING)
logging.getLogger("kafka.net.manager").addFilter(_failures)


@contextmanager
def outages() -> Iterator[None]:
    """Turn a failure of Kafka or the database into `OutageError`. Also a decorator."""
    try:
        yield
    except errors.KafkaError as error:
        failure = (_failures.last if "bootstrap" in str(error) else None) or error
        if isinstance(failure, _KAFKA_REFUSALS) or "CERTIFICATE_VERIFY_FAILED" in str(failure):
            raise InputError(f"Kafka cannot be used with these settings: {failure}") from None
        raise OutageError("Kafka", type(error).__name__ if failure is error else str(failure)) from error
    except DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        passing = error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
        if not passing or any(words in cause for words in _POSTGRES_REFUSALS):
            raise
        raise OutageError("the database", cause) from error
