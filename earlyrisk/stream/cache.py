"""Subjects' states in Redis. The ledger has them all, so while Redis is away the work goes on without it."""

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from earlyrisk.errors import InputError, OutageError
from earlyrisk.monitor.state import State, pack, unpack
from earlyrisk.stream.retry import Patience

LIFETIME_HOURS = 24
MAX_PAUSE = 10

_OF_A_CLUSTER = (exceptions.AskError, exceptions.ClusterDownError, exceptions.ClusterCrossSlotError)
_WRITE = f"for i, key in ipairs(KEYS) do redis.call('SET', key, ARGV[i], 'EX', {LIFETIME_HOURS * 3600}) end"


def connect(url: str) -> redis.Redis:
    try:
        return redis.from_url(url, socket_timeout=5, socket_connect_timeout=5, retry=Retry(NoBackoff(), 1))
    except ValueError:
        raise InputError(
            "--redis is not a URL such as redis://host:6379 or rediss://:password@host"
        ) from None


def key(run_uuid: str, subject: str) -> str:
    return f"earlyrisk:{run_uuid}:{subject}"


@contextmanager
def redis_outages() -> Iterator[None]:
    try:
        yield
    except exceptions.AuthenticationError:
        raise InputError("Redis refuses the user name or password in --redis") from None
    except exceptions.NoPermissionError:
        raise InputError(
            "the user in --redis needs MGET, SET, EVAL and DEL on the keys earlyrisk:*"
        ) from None
    except redis.RedisError as error:  # a server's answer can quote a key, and so a subject
        if isinstance(error, _OF_A_CLUSTER) or "cluster mode" in str(error):
            raise InputError(
                "--redis is a Redis Cluster, which is not supported: use a single Redis"
            ) from None
        if "DB index" in str(error):
            raise InputError("Redis has no database of the number at the end of --redis") from None
        cause = str(error) if isinstance(error, redis.ConnectionError) else type(error).__name__
        raise OutageError("Redis", cause) from error


class RedisCache:
    def __init__(self, client: redis.Redis, run_uuid: str, patience: Patience) -> None:
        self._client, self._uuid, self._patience = client, run_uuid, patience
        self._pause = self._resume_at = 0.0

    def read(self, subjects: Collection[str]) -> dict[str, State]:
        values = self._try("MGET", *self._keys(subjects)) if subjects else None
        states = {}
        for subject, value in zip(subjects, values or (), strict=False):
            if value is not None:
                with suppress(msgspec.DecodeError):
                    states[subject] = unpack(value)
        return states

    def write(self, states: Mapping[str, State]) -> None:
        self._try("EVAL", _WRITE, len(states), *self._keys(states), *map(pack, states.values()))

    def drop(self, subjects: Collection[str]) -> None:
        if subjects:
            self._try("DEL", *self._keys(subjects))

    def check(self) -> None:
        """Notice an outage, or its end, while no posts arrive. A cluster refuses two keys at once."""
        self._try("MGET", "earlyrisk:a", "earlyrisk:b")

    def _keys(self, subjects: Collection[str]) -> list[str]:
        return [key(self._uuid, subject) for subject in subjects]

    def _try(self, *command: Any) -> Any:
        if time.monotonic() < self._resume_at:
            return None
        try:
            with redis_outages():
                reply = self._client.execute_command(*command)
        except OutageError as error:
            self._pause = min(MAX_PAUSE, 2 * self._pause or 0.2)
            self._resume_at = time.monotonic() + self._pause
            self._patience.down(error, self._pause)
            return None
        self._pause = 0
        self._patience.up("Redis")
        return reply
