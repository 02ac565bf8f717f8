"""Which of a library's errors waiting can cure, and which need a person."""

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
