"""A stream's topics: making them, keeping their settings safe, and telling one from an earlier namesake."""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from threading import RLock
from typing import Any, Self

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec

from earlyrisk.errors import InputError
from earlyrisk.ledger.runs import check_name
from earlyrisk.records import MAX_MESSAGE_BYTES
from earlyrisk.stream import DAY, PARTITIONS
from earlyrisk.stream.brokers import check_credentials, client_settings, read_messages
from earlyrisk.stream.retry import outages

_TIMEOUTS = {"bootstrap_timeout_ms": 5000, "request_timeout_ms": 10_000, "reconnect_backoff_max_ms": 1000}

_KEEP = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
_SETTINGS = {
    "posts": _KEEP | {"max.message.bytes": str(MAX_MESSAGE_BYTES), "message.timestamp.type": "LogAppendTime"},
    "decisions": _KEEP,
    "followups": _KEEP,
    "rejected": _KEEP,
    "ledger": _KEEP,
}
# Alerts still go out where the broker does not allow these topics.
_WITHOUT = {
    "followups": "follow-ups stay in the ledger, unpublished",
    "ledger": "erasures are not copied to Kafka, and a wrong --db is noticed only once there are alerts",
}
_ABSENT = (errors.UnknownTopicOrPartitionError, errors.TopicAuthorizationFailedError)
_BAD_SETTING = (errors.PolicyViolationError, errors.InvalidConfigurationError)

Config = dict[str, dict[str, Any]]  # a topic's settings, as the admin client describes them


class Topics:
    def __init__(self, brokers: str, stream: str, partitions: int = PARTITIONS) -> None:
        self.client = client_settings(brokers)
        self.stream = stream
        self.names = {kind: f"earlyrisk.{check_name(stream)}.{kind}" for kind in _SETTINGS}
        self._partitions = partitions
        self._admin: KafkaAdminClient | None = None
        self._in_use = RLock()
        self._settled: dict[str, str] = {}
        self._refused: set[str] = set()

    def ensure(self) -> dict[str, str]:
        """Make the topics that are missing, and return each one's identity, which no later topic shares."""
        with self._connected() as admin:
            found = self._describe(admin)
            if missing := [kind for kind in self.names if kind not in {*found, *self._refused}]:
                for kind in missing:
                    self._create(admin, kind)
                found = self._describe(admin)
            if self.names.keys() - found.keys() - self._refused:
                raise errors.UnknownTopicOrPartitionError
            identities = {kind: str(topic["topic_id"]) for kind, topic in found.items()}
            if identities != self._settled:
                self._settle(admin, list(found))
                self._settled = identities
            return identities

    def correct(self) -> None:
        """As `ensure`, and try again what the broker refused, or someone has changed since."""
        with self._in_use:
            self._settled, self._refused = {}, set()
            self.ensure()

    def require_whole_posts(self) -> None:
        """Make the topics, and refuse a posts topic that would keep only each subject's last post."""
        with self._connected() as admin:
            self.ensure()
            posts = self._configs(admin, ["posts"])["posts"]
            if _compacted(posts) and not self._alter(admin, "posts", {"cleanup.policy": "delete"}):
                raise InputError(
                    f"{self.names['posts']} is compacted, so Kafka deletes all but each subject's last post, "
                    "and this Kafka user may not change that: set its cleanup.policy to delete"
                )

    def warnings(self) -> list[str]:
        """Say how the topics, as they are now, could lose a message."""
        with self._connected() as admin:
            configs = self._configs(admin, list(self._describe(admin)))
        absent = [kind for kind in _WITHOUT if "posts" in configs and kind not in configs]
        cure = "A worker creates it, if its Kafka user may"
        return [
            f"{self.names[kind]} is missing or not allowed: {_WITHOUT[kind]}. {cure}" for kind in absent
        ] + [
            f"{self.names[kind]} {limit}"
            for kind, config in configs.items()
            for limit in _limits(kind, config)
        ]

    def retention_days(self) -> dict[str, float | None]:
        """Return how long Kafka keeps each kind's messages. None is for ever; an unknown time is left out."""
        with self._connected() as admin:
            configs = self._configs(admin, list(self._describe(admin)))
        return {kind: _days(config) for kind, config in configs.items() if config}

    def identity(self, kind: str) -> str:
        """A missing topic's is empty."""
        with self._connected() as admin:
            return str(self._describe(admin, kind).get(kind, {}).get("topic_id", ""))

    def extent(self, kind: str) -> tuple[str, dict[int, int]]:
        """Return a topic's identity and each partition's end. A missing topic has neither."""
        return self._offsets(kind, OffsetSpec.LATEST)

    def starts(self, kind: str) -> dict[int, int]:
        return self._offsets(kind, OffsetSpec.EARLIEST)[1]

    def ends_before(self, kind: str, ends: dict[int, int], seconds: float) -> dict[int, int]:
        """Given where each partition ends now, return where it ended so many seconds ago."""
        newer = self._offsets(kind, int(1000 * max(0, time.time() - seconds)))[1]
        return ends | {partition: offset for partition, offset in newer.items() if offset >= 0}

    def read(self, kind: str, offsets: Mapping[int, Sequence[int]]) -> list[Any]:
        """Return the messages that each partition still has at these ascending offsets."""
        wanted = {partition: each for partition, each in offsets.items() if each}
        return asyncio.run(read_messages(self.client, self.names[kind], wanted)) if wanted else []

    def delete_posts(self, topic_id: str, before: Mapping[int, int]) -> int:
        """Delete each partition's messages before that offset. Return how many there were."""
        with self._connected() as admin:
            identity, starts = self._offsets("posts", OffsetSpec.EARLIEST)
            ends = self.extent("posts")[1]
            due = {
                part: end for part, end in before.items() if starts.get(part, 0) < end <= ends.get(part, 0)
            }
            if identity != topic_id or not due:
                return 0
            admin.delete_records(
                {TopicPartition(self.names["posts"], part): end for part, end in due.items()}
            )
            return sum(end - starts[part] for part, end in due.items())

    def has_readers(self, group: str) -> bool | None:
        """Return None if this Kafka user may not know."""
        with self._connected() as admin:
            try:
                found = admin.describe_groups([group])[group]
            except errors.AuthorizationError:
                return None
        refused = found["error"] and errors.GroupIdNotFoundError.__name__ not in found["error"]
        return None if refused else bool(found["members"])

    def places(self, group: str) -> dict[TopicPartition, OffsetAndMetadata]:
        with self._connected() as admin:
            return admin.list_group_offsets(group)[group]

    def save_places(self, group: str, offsets: Mapping[TopicPartition, OffsetAndMetadata]) -> None:
        with self._connected() as admin:
            for error in admin.alter_group_offsets(group, offsets).values():
                if error is not errors.NoError:
                    raise error(group)

    def streams(self) -> list[str]:
        """Return the name of every stream on these brokers."""
        with self._connected() as admin:
            matches = [re.fullmatch(r"earlyrisk\.(.+)\.posts", topic) for topic in admin.list_topics()]
        return sorted(match[1] for match in matches if match)

    def consumer(self, **more: Any) -> KafkaConsumer:
        manual = {"enable_auto_commit": False, "auto_offset_reset": "earliest", "fetch_max_wait_ms": 200}
        with outages():
            return KafkaConsumer(**self._settings(**manual, **more))

    def producer(self, **more: Any) -> KafkaProducer:
        guarantees = {"enable_idempotence": True, "acks": "all", "max_request_size": MAX_MESSAGE_BYTES}
        with outages():
            return KafkaProducer(**self._settings(**guarantees, metrics_enabled=False, **more))

    def close(self) -> None:
        admin, self._admin = self._admin, None
        if admin:
            admin.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _settings(self, **more: Any) -> dict[str, Any]:
        return {**self.client, **_TIMEOUTS, "allow_auto_create_topics": False, **more}

    @contextmanager
    def _connected(self) -> Iterator[KafkaAdminClient]:
        with self._in_use, outages(",".join(self.client["bootstrap_servers"])):
            try:
                self._admin = self._admin or KafkaAdminClient(**self.client, **_TIMEOUTS)
                yield self._admin
            except errors.KafkaError:
                if self._admin is None:
                    check_credentials(self.client)
                self.close()
                raise

    def _describe(self, admin: KafkaAdminClient, only: str | None = None) -> dict[str, dict[str, Any]]:
        """Return the topics that exist and that this user may see."""
        names = {only: self.names[only]} if only else self.names
        topics = {topic["name"]: topic for topic in admin.describe_topics(list(names.values()))}
        for name, topic in topics.items():
            if topic["error_code"] and (error := errors.for_code(topic["error_code"])) not in _ABSENT:
                raise error(name)
        return {kind: topics[name] for kind, name in names.items() if not topics[name]["error_code"]}

    def _offsets(self, kind: str, which: OffsetSpec | int) -> tuple[str, dict[int, int]]:
        """A number is a time in milliseconds: it finds the first message from then on, or -1."""
        with self._connected() as admin:
            if (topic := self._describe(admin, kind).get(kind)) is None:
                return "", {}
            parts = [TopicPartition(topic["name"], part["partition_index"]) for part in topic["partitions"]]
            found = admin.list_partition_offsets(dict.fromkeys(parts, which))
            return str(topic["topic_id"]), {part.partition: each.offset for part, each in found.items()}

    def _create(self, admin: KafkaAdminClient, kind: str) -> None:
        name, shape = self.names[kind], {"num_partitions": self._partitions if kind == "posts" else 1}
        # Kafka frees the disk a whole segment at a time, so deleted posts linger for up to a segment's age.
        configs = _SETTINGS[kind] | ({"segment.ms": str(DAY * 1000)} if kind == "posts" else {})
        try:
            with suppress(errors.TopicAlreadyExistsError):
                try:
                    admin.create_topics({name: {**shape, "configs": configs}}, wait_for_metadata=True)
                except _BAD_SETTING:  # a managed Kafka caps some: `_settle` sets those that it allows
                    admin.create_topics({name: shape}, wait_for_metadata=True)
        except (errors.AuthorizationError, *_BAD_SETTING) as error:
            if kind not in _WITHOUT:
                raise InputError(
                    f"this Kafka user can neither use nor create the topic {name} ({type(error).__name__}): "
                    "create it, and allow the user to describe, read and write it"
                ) from None
            self._refused.add(kind)

    def _settle(self, admin: KafkaAdminClient, kinds: list[str]) -> None:
        """A topic that someone else made has the broker's defaults, which expire messages after a week.

        An operator's own limit on posts or rejections stands. Compaction never does.
        """
        for kind, config in self._configs(admin, kinds).items():
            own = {key for key, each in config.items() if each["config_source"] == "DYNAMIC_TOPIC_CONFIG"}
            standing = own - {"cleanup.policy"} if kind in ("posts", "rejected") else set()
            changes = {
                key: value
                for key, value in _SETTINGS[kind].items()
                if key not in standing
                and (key not in own or config[key]["value"] != value)
                and (config or key == "cleanup.policy")  # unread settings may be an operator's own
            }
            if changes and not self._alter(admin, kind, changes) and len(changes) > 1:
                for key, value in changes.items():
                    self._alter(admin, kind, {key: value})

    def _alter(self, admin: KafkaAdminClient, kind: str, changes: dict[str, str]) -> bool:
        """kafka-python returns a refusal as a string."""
        name = self.names[kind]
        answer = admin.alter_configs([ConfigResource("topic", name, changes)], raise_on_unknown=False)
        return answer["topic"][name] == "OK"

    def _configs(self, admin: KafkaAdminClient, kinds: list[str]) -> dict[str, Config]:
        """kafka-python drops a refusal, and gives that topic no settings."""
        resources = [ConfigResource("topic", self.names[kind]) for kind in kinds]
        found = admin.describe_configs(resources, config_filter="all").get("topic", {}) if kinds else {}
        return {kind: found.get(self.names[kind], {}) for kind in kinds}


def _value(config: Config, key: str, default: str) -> str:
    return config.get(key, {}).get("value") or default


def _compacted(config: Config) -> bool:
    return "compact" in _value(config, "cleanup.policy", "")


def _days(config: Config) -> float | None:
    milliseconds = int(_value(config, "retention.ms", "-1"))
    return milliseconds / 1000 / DAY if milliseconds >= 0 else None


def _limits(kind: str, config: Config) -> Iterator[str]:
    if not config:
        yield "may delete unread messages: this Kafka user may not read its settings (DescribeConfigs)"
    if _compacted(config):
        yield "is compacted, so Kafka keeps only each subject's last message: set cleanup.policy to delete"
    if (days := _days(config)) is not None:
        yield f"deletes messages after {days:g} days, read or not (retention.ms)"
    if (size := int(_value(config, "retention.bytes", "-1"))) >= 0:
        yield f"deletes messages once a partition holds {size:,} bytes, read or not (retention.bytes)"
    largest = int(_value(config, "max.message.bytes", str(MAX_MESSAGE_BYTES)))
    if kind == "posts" and largest < MAX_MESSAGE_BYTES:
        yield f"refuses producers' messages of over {largest:,} bytes (max.message.bytes)"
