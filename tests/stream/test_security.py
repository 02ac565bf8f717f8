"""One set-up in which every server wants TLS and a password, and Kafka has ACLs as a managed one does."""

import os
from contextlib import closing

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from earlyrisk import InputError
from earlyrisk.stack.servers import KAFKA_CONFIG, POSTGRES_CONFIG, REDIS_CONFIG, Stack, free_ports
from earlyrisk.stream.brokers import client_settings
from tests.stream.rig import Rig, invent, until

PASSWORD = "kafka-s3cret"


def configure(server, name, lines, certificate):
    server.set_up()
    pem = server.folder / "server.pem"
    key = load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())  # the form that Kafka reads
    pem.write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())
    pem.chmod(0o600)
    os.chown(pem, server.folder.stat().st_uid, -1)
    with (server.folder / name).open("a") as config:
        config.write("\n".join(lines) + "\n")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """Yield the servers' URLs and the environment that a client of them needs."""
    folder = tmp_path_factory.mktemp("guarded")
    stack, authority, (port,) = Stack(folder / "stack"), trustme.CA(), free_ports(1)
    certificate, ca = authority.issue_cert("127.0.0.1"), folder / "ca.pem"
    authority.cert_pem.write_to_path(ca)
    accounts = f'user_monitor="{PASSWORD}" user_tenant="{PASSWORD}"'
    login = f"org.apache.kafka.common.security.plain.PlainLoginModule required {accounts};"
    listeners = f"SASL_PLAINTEXT://{stack.kafka.url},CONTROLLER://127.0.0.1:{stack.kafka.controller_port}"
    broker = [
        f"listeners={listeners},SASL_SSL://127.0.0.1:{port}",
        "listener.security.protocol.map=SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users=User:earlyrisk;User:monitor",
        "group.min.session.timeout.ms=3000",
        "log.retention.ms=604800000",
        f"listener.name.sasl_ssl.plain.sasl.jaas.config={login}",
        "ssl.keystore.type=PEM",
        "ssl.keystore.location=server.pem",
    ]
    configure(stack.kafka, KAFKA_CONFIG, broker, certificate)
    files = ["tls-cert-file server.pem", "tls-key-file server.pem", "tls-auth-clients no"]
    configure(stack.redis, REDIS_CONFIG, ["port 0", f"tls-port {stack.redis.port}", *files], certificate)
    files = ["ssl = on", "ssl_cert_file = 'server.pem'", "ssl_key_file = 'server.pem'"]
    configure(stack.postgres, POSTGRES_CONFIG, files, certificate)
    (stack.postgres.folder / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
    stack.up()
    urls = {
        "kafka": f"127.0.0.1:{port}",
        "redis": f"{stack.redis.url.replace('redis', 'rediss', 1)}?ssl_ca_certs={ca}",
        "db": f"{stack.postgres.url}?sslmode=verify-full&sslrootcert={ca}",
    }
    yield urls, {"USERNAME": "monitor", "PASSWORD": PASSWORD, "CA_FILE": str(ca)}, stack.redis.password
    stack.down()


@pytest.fixture
def rig(guarded, light_bundle, tmp_path, monkeypatch):
    urls, environment, _ = guarded
    for name, value in environment.items():
        monkeypatch.setenv(f"EARLYRISK_KAFKA_{name}", value)
    rig = Rig(urls, light_bundle, tmp_path)
    yield rig
    rig.close()


def test_the_whole_stream_runs_over_tls_with_passwords(rig, guarded):
    posts = list(invent(300, 20))
    rig.send(posts)
    worker = rig.worker()
    rig.check(posts)
    follower = rig.start("alerts", "--run", rig.name, "--once")
    assert follower.wait(60) == 0
    assert len(follower.out.read_text().splitlines()) == sum(map(rig.status().get, ("alerts", "followups")))
    for unwanted in (PASSWORD, guarded[2], "does not answer"):
        assert unwanted not in worker.log.read_text()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("KAFKA_PASSWORD", "SaslAuthenticationFailed"),
        ("REDIS", "Redis refuses"),
        ("DB", "authentication failed"),
    ],
)
def test_a_wrong_password_ends_the_worker_and_is_not_shown(rig, guarded, name, cause):
    right = rig.environment.get(f"EARLYRISK_{name}", guarded[2])
    rig.environment[f"EARLYRISK_{name}"] = right.replace(guarded[2], "wr0ng-guess")
    worker = rig.worker()
    assert worker.wait(60) in (1, 2)
    assert cause in worker.log.read_text().splitlines()[-1]
    assert "wr0ng-guess" not in worker.log.read_text()


def allow(rig, kind, names, *operations):
    """Give the user `tenant` rights, and make it the user of the processes started next."""
    patterns = [ResourcePattern(ResourceType[kind], name, ACLResourcePatternType.PREFIXED) for name in names]
    rights = [
        ACL("User:tenant", "*", ACLOperation[operation], ACLPermissionType.ALLOW, pattern)
        for operation in operations
        for pattern in patterns
    ]
    with rig.admin() as admin:
        assert not admin.create_acls(rights)["failed"]
    rig.environment["EARLYRISK_KAFKA_USERNAME"] = "tenant"


def refusal(process):
    assert process.wait(60) == 2, process.log.read_text()
    assert "reading partitions" not in process.log.read_text()
    return process.log.read_text().splitlines()[-1]


def test_a_user_who_may_only_read_and_write_three_topics_works_and_is_told_what_is_at_risk(rig):
    names = [rig.topics.names[kind] for kind in ("posts", "decisions", "rejected")]
    with rig.admin() as admin:
        admin.create_topics(names, wait_for_metadata=True)
    allow(rig, "TOPIC", names, "READ", "WRITE")
    assert "allow its user to read the consumer groups" in refusal(rig.worker())
    allow(rig, "GROUP", [f"earlyrisk.{rig.name}."], "READ")
    worker = rig.watched_worker().ready()
    post = b'{"subject": "a", "text": "gloom"}'
    with closing(rig.topics.producer()) as producer:
        producer.send(names[0], post).get(30)
    until(lambda: rig.read("decisions"))
    unknown = " ".join(until(lambda: worker.health()["warnings"]))
    assert f"{names[0]} may delete unread messages" in unknown
    assert "follow-ups stay in the ledger" in unknown
    allow(rig, "TOPIC", names, "DESCRIBE_CONFIGS")
    status = rig.start("status", "--run", rig.name)
    assert status.wait(60) == 0
    assert f"{names[0]} deletes messages after 7 days" in status.out.read_text()
    assert rig.start("alerts", "--run", rig.name, "--once").wait(60) == 0


def test_a_compacted_topic_that_cannot_be_corrected_is_refused(rig):
    with rig.admin() as admin:
        compacted = {"configs": {"cleanup.policy": "compact"}}
        admin.create_topics({rig.topics.names["posts"]: compacted}, wait_for_metadata=True)
    allow(rig, "TOPIC", [f"earlyrisk.{rig.name}."], "CREATE", "READ", "WRITE", "DESCRIBE_CONFIGS")
    assert "is compacted" in refusal(rig.worker())


def test_a_session_timeout_that_the_broker_refuses_ends_the_worker(rig):
    assert "give a --session-timeout within" in refusal(rig.worker("--session-timeout", 2))


def test_a_broker_with_an_unknown_certificate_is_refused(rig, monkeypatch):
    monkeypatch.delenv("EARLYRISK_KAFKA_CA_FILE")
    with pytest.raises(InputError, match="CERTIFICATE_VERIFY_FAILED"):
        rig.status()


@pytest.mark.parametrize(
    ("environment", "protocol"),
    [
        ({}, "PLAINTEXT"),
        ({"USERNAME": "a", "PASSWORD": "b"}, "SASL_SSL"),
        ({"USERNAME": "a", "PASSWORD": "b", "SECURITY_PROTOCOL": "sasl_plaintext"}, "SASL_PLAINTEXT"),
    ],
)
def test_a_password_travels_over_tls_unless_told_otherwise(monkeypatch, environment, protocol):
    for name, value in environment.items():
        monkeypatch.setenv(f"EARLYRISK_KAFKA_{name}", value)
    assert client_settings("a:1, b:2")["security_protocol"] == protocol


@pytest.mark.parametrize("brokers", ["", "host", "user:secret@host:9092", "http://host:1"])
def test_an_address_that_is_not_host_and_port_is_refused_unquoted(brokers):
    with pytest.raises(InputError, match=r"^--kafka needs host:port, or several of these with commas$"):
        client_settings(brokers)
