"""A stream's three topics: making them, and telling a topic from an earlier one of the same name."""

import asyncio
import os
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec

from earlyrisk.errors import InputError
from earlyrisk.ledger.runs import check_name
from earlyrisk.records import MAX_MESSAGE_BYTES
from earlyrisk.stream import PARTITIONS
from earlyrisk.stream.retry import outages

_PREFIX = "EARLYRISK_KAFKA_"
_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")

_TIMEOUTS = {"bootstrap_timeout_ms": 5000, "request_timeout_ms": 10_000, "reconnect_backoff_max_ms": 1000}

_KEEP = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
_SETTINGS = {
    "posts": _KEEP | {"max.message.bytes": str(MAX_MESSAGE_BYTES), "message.timestamp.type": "LogAppendTime"},
    "decisions": _KEEP,
    "rejected": _KEEP,
}


def client_settings(brokers: str) -> dict[str, Any]:
    """Add TLS and SASL from the environment. A password travels over TLS unless the protocol says not."""
    servers = [server.strip().removeprefix("kafka://") for server in brokers.split(",")]
    if not all(re.fullmatch(r"([\w.-]+|\[[\w:]+\]):\d{1,5}", server) for server in servers):
        raise InputError("--kafka needs host:port, or several of these with commas")
    username, ca, certificate = _get("USERNAME"), _get("CA_FILE"), _get("CERT_FILE")
    implied = "SASL_SSL" if username else "SSL" if ca or certificate else "PLAINTEXT"
    protocol = _choice("SECURITY_PROTOCOL", _PROTOCOLS, implied)
    settings: dict[str, Any] = {"bootstrap_servers": servers, "security_protocol": protocol}
    if protocol.endswith("SSL"):
        try:
            settings["ssl_context"] = context = ssl.create_default_context(cafile=ca)
            if certificate:
                context.load_cert_chain(certificate, _get("KEY_FILE"))
        except OSError as error:
            raise InputError(f"{_PREFIX}CA_FILE, _CERT_FILE or _KEY_FILE: {error.strerror}") from None
    if protocol.startswith("SASL"):
        if not (username and _get("PASSWORD")):
            raise InputError(f"{protocol} needs {_PREFIX}USERNAME and {_PREFIX}PASSWORD")
        settings["sasl_mechanism"] = _choice("SASL_MECHANISM", _MECHANISMS, "PLAIN")
        settings |= {"sasl_plain_username": username, "sasl_plain_password": _get("PASSWORD")}
    return settings


def check_credentials(settings: Mapping[str, Any]) -> None:
    """Raise `InputError` if TLS or SASL is why Kafka cannot be reached. kafka-python only ever times out."""
    if settings["security_protocol"] != "PLAINTEXT":
        asyncio.run(_greet(**settings))


async def _greet(bootstrap_servers: list[str], **security: Any) -> None:
    from aiokafka import conn, errors

    host, _, port = bootstrap_servers[0].rpartition(":")
    refusals = (errors.SaslAuthenticationFailed, errors.UnsupportedSaslMechanismError)
    try:
        connection = await conn.create_conn(host.strip("[]"), int(port), request_timeout_ms=5000, **security)
    except (ssl.SSLCertVerificationError, *refusals) as error:
        raise InputError(f"Kafka cannot be used with these {_PREFIX}* settings: {error}") from None
    except (OSError, errors.KafkaError):
        return
    connection.close()


def _get(name: str) -> str | None:
    return os.environ.get(_PREFIX + name) or None


def _choice(name: str, choices: tuple[str, ...], default: str) -> str:
    value = (_get(name) or default).upper()
    if value not in choices:
        raise InputError(f"{_PREFIX}{name} must be one of {', '.join(choices)}")
    return value


class Topics:
    """For use by one thread at a time."""

    def __init__(self, brokers: str, stream: str, partitions: int = PARTITIONS) -> None:
        self.client = client_settings(brokers)
        self.names = {kind: f"earlyrisk.{check_name(stream)}.{kind}" for kind in _SETTINGS}
        self._partitions = partitions
        self._admin: KafkaAdminClient | None = None
        self._settled: dict[str, str] = {}

    def ensure(self) -> dict[str, str]:
        """Make the topics that are missing, and return each one's identity, which no later topic shares."""
        with self._connected() as admin:
            found = self._describe(admin)
            if missing := [kind for kind in self.names if kind not in found]:
                self._create(admin, missing)
                found = self._describe(admin)
            if len(found) < len(self.names):
                raise errors.UnknownTopicOrPartitionError
            identities = {kind: str(topic["topic_id"]) for kind, topic in found.items()}
            if identities != self._settled:
                self._settle(admin)
                self._settled = identities
            return identities

    def extent(self, kind: str) -> tuple[str, dict[int, int]]:
        """Return a topic's identity and each partition's end. A missing topic has neither."""
        with self._connected() as admin:
            if (topic := self._describe(admin).get(kind)) is None:
                return "", {}
            parts = [TopicPartition(topic["name"], part["partition_index"]) for part in topic["partitions"]]
            ends = admin.list_partition_offsets(dict.fromkeys(parts, OffsetSpec.LATEST))
            return str(topic["topic_id"]), {part.partition: end.offset for part, end in ends.items()}

    def streams(self) -> list[str]:
        """Return the name of every stream on these brokers."""
        with self._connected() as admin:
            matches = [re.fullmatch(r"earlyrisk\.(.+)\.posts", topic) for topic in admin.list_topics()]
        return sorted(match[1] for match in matches if match)

    def retention_days(self) -> dict[str, float | None]:
        """Return how long each topic that exists keeps a message; None is for ever."""
        with self._connected() as admin:
            kept = {
                name: int(config["retention.ms"]["value"]) / 86_400_000
                for name, config in self._configs(admin, list(self._describe(admin)), "all").items()
            }
        return {name: days if days >= 0 else None for name, days in kept.items()}

    def settings(self, **more: Any) -> dict[str, Any]:
        """Return the keywords of a kafka-python producer or consumer."""
        return {**self.client, **_TIMEOUTS, "allow_auto_create_topics": False, **more}

    def producer(self, **more: Any) -> KafkaProducer:
        guarantees = {"enable_idempotence": True, "acks": "all", "max_request_size": MAX_MESSAGE_BYTES}
        with outages():
            return KafkaProducer(**self.settings(**guarantees, metrics_enabled=False, **more))

    def close(self) -> None:
        admin, self._admin = self._admin, None
        if admin:
            admin.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _connected(self) -> Iterator[KafkaAdminClient]:
        with outages(",".join(self.client["bootstrap_servers"])):
            try:
                self._admin = self._admin or KafkaAdminClient(**self.client, **_TIMEOUTS)
                yield self._admin
            except errors.KafkaError:
                if self._admin is None:
                    check_credentials(self.client)
                self.close()
                raise

    def _describe(self, admin: KafkaAdminClient) -> dict[str, dict[str, Any]]:
        topics = {topic["name"]: topic for topic in admin.describe_topics(list(self.names.values()))}
        for name, topic in topics.items():
            if topic["error_code"] not in (0, errors.UnknownTopicOrPartitionError.errno):
                raise errors.for_code(topic["error_code"])(name)
        return {kind: topics[name] for kind, name in self.names.items() if not topics[name]["error_code"]}

    def _create(self, admin: KafkaAdminClient, kinds: list[str]) -> None:
        for kind in kinds:
            shape = {"num_partitions": self._partitions if kind == "posts" else 1, "configs": _SETTINGS[kind]}
            try:
                admin.create_topics({self.names[kind]: shape}, wait_for_metadata=True)
            except errors.TopicAlreadyExistsError:
                continue

    def _settle(self, admin: KafkaAdminClient) -> None:
        """A topic that some producer made has the broker's defaults, which expire messages after a week.

        What an operator set on the topic itself stands, except that decisions never expire.
        """
        configs = self._configs(admin, list(self.names), "modified")
        for kind, name in self.names.items():
            own = configs.get(name, {})
            changes = {
                key: value
                for key, value in _SETTINGS[kind].items()
                if key not in own or (kind == "decisions" and own[key]["value"] != value)
            }
            if changes:
                admin.alter_configs([ConfigResource("topic", name, changes)])

    def _configs(self, admin: KafkaAdminClient, kinds: list[str], which: str) -> dict[str, Any]:
        resources = [ConfigResource("topic", self.names[kind]) for kind in kinds]
        return admin.describe_configs(resources, config_filter=which).get("topic", {}) if kinds else {}
