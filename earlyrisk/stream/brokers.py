"""How to reach Kafka. Both client libraries take these same keywords."""

import asyncio
import os
import re
import ssl
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from earlyrisk.errors import InputError, OutageError

_PREFIX = "EARLYRISK_KAFKA_"
_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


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
    asyncio.run(_greet(**settings))


async def _greet(bootstrap_servers: list[str], **security: Any) -> None:
    from aiokafka import conn, errors
    from aiokafka.protocol.admin import SaslHandShakeRequest

    host, _, port = bootstrap_servers[0].rpartition(":")
    refusals = (
        errors.SaslAuthenticationFailed,
        errors.UnsupportedSaslMechanismError,
        errors.IllegalSaslStateError,
    )
    try:
        connection = await conn.create_conn(host.strip("[]"), int(port), request_timeout_ms=5000, **security)
        try:  # without a login, ask which kinds the broker wants
            asks = "sasl_mechanism" not in security
            wanted = asks and (await connection.send(SaslHandShakeRequest("PLAIN"))).enabled_mechanisms
        finally:
            connection.close()
    except (ssl.SSLCertVerificationError, *refusals) as error:
        raise InputError(f"Kafka cannot be used with these {_PREFIX}* settings: {error}") from None
    except (OSError, errors.KafkaError):
        return
    if wanted:
        raise InputError(
            f"Kafka wants a password: set {_PREFIX}USERNAME, _PASSWORD and _SECURITY_PROTOCOL. "
            'For the local one, run eval "$(earlyrisk stack up)"'
        )


async def read_messages(
    settings: Mapping[str, Any], topic: str, offsets: Mapping[int, Sequence[int]]
) -> list[Any]:
    """Read with the workers' own client, which has every codec that a producer may use."""
    from aiokafka import AIOKafkaConsumer, TopicPartition, errors

    consumer = AIOKafkaConsumer(**settings, auto_offset_reset="earliest", fetch_max_wait_ms=50)
    found = []
    try:
        async with asyncio.timeout(30) as deadline:
            await consumer.start()
            for partition, wanted in offsets.items():
                part = TopicPartition(topic, partition)
                consumer.assign([part])
                (start,) = (await consumer.beginning_offsets([part])).values()
                (end,) = (await consumer.end_offsets([part])).values()
                while (place := bisect_left(wanted, start)) < len(wanted) and wanted[place] < end:
                    consumer.seek(part, wanted[place])
                    records = (await consumer.getmany(timeout_ms=1000)).get(part, [])
                    found += [record for record in records if record.offset in wanted]
                    start = await consumer.position(part)
                    if records:
                        deadline.reschedule(asyncio.get_running_loop().time() + 30)
    except errors.TopicAuthorizationFailedError:
        raise InputError(f"this Kafka user may not read {topic}") from None
    except (errors.KafkaError, TimeoutError) as error:
        raise OutageError("Kafka", type(error).__name__) from error
    finally:
        await consumer.stop()
    return found


def _get(name: str) -> str | None:
    return os.environ.get(_PREFIX + name) or None


def _choice(name: str, choices: tuple[str, ...], default: str) -> str:
    value = (_get(name) or default).upper()
    if value not in choices:
        raise InputError(f"{_PREFIX}{name} must be one of {', '.join(choices)}")
    return value
