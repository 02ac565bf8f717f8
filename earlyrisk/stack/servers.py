"""Kafka, Postgres and Redis as local servers. Their folder keeps the data, the ports and the password."""

import os
import pwd
import re
import secrets
import shutil
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar
from uuid import uuid4

import msgspec
import psutil
from tenacity import RetryError, Retrying, retry_if_result, stop_after_delay, wait_fixed

from earlyrisk.errors import InputError, ServiceError
from earlyrisk.records import MAX_MESSAGE_BYTES
from earlyrisk.stack import programs

HOST = "127.0.0.1"
PATIENCE = 180
USER = "earlyrisk"

KAFKA_CONFIG = "server.properties"
POSTGRES_CONFIG = "earlyrisk.conf"
REDIS_CONFIG = "redis.conf"
SETTINGS = "stack.json"

_JAAS = "plain.sasl.jaas.config"


@dataclass(frozen=True)
class Server:
    folder: Path
    port: int
    password: str

    stop_signal: ClassVar = signal.SIGTERM
    ready_line: ClassVar[str]
    last_prepared: ClassVar[str]  # the file that `prepare` writes last

    @property
    def url(self) -> str:
        raise NotImplementedError

    def prepare(self) -> None:
        """Create the data and the configuration in an empty folder."""
        raise NotImplementedError

    def launch(self) -> None:
        raise NotImplementedError

    def start(self) -> None:
        """Start the server unless it runs. `wait` tells when it is ready."""
        if self.process() is None:
            self.set_up()
            self.launch()

    def set_up(self) -> None:
        """Prepare the folder, afresh if that was interrupted. A server that has ever run keeps its data."""
        last = self.folder / self.last_prepared
        if not (self._beside("pid").exists() or (last.exists() and last.stat().st_size)):
            shutil.rmtree(self.folder, ignore_errors=True)
        if not self.folder.exists():
            self.folder.mkdir(parents=True)
            self.prepare()

    def wait(self) -> None:
        log = self._beside("log")

        def starting() -> bool:
            return self.process() is not None and self.ready_line not in log.read_text(errors="replace")

        if not _ends(starting) or self.process() is None:
            lines = [line[:300] for line in log.read_text(errors="replace").splitlines()]
            causes = [line for line in lines if re.search("ERROR|FATAL|Exception|Caused by|Failed", line)]
            telling = "\n".join((causes or lines)[-5:])
            raise ServiceError(f"{self.folder.name} did not start. From {log}:\n{telling}")

    def stop(self) -> None:
        if process := self.process():
            process.send_signal(self.stop_signal)
            if not _ends(self.process):
                raise ServiceError(f"{self.folder.name} (process {process.pid}) does not stop")
            psutil.wait_procs([process], 0)  # reaps it, where this process started it

    def process(self) -> psutil.Process | None:
        """Return the running server. Ids are reused, so the process must also have started when it did."""
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            pid, born = self._beside("pid").read_text().split()
            process = psutil.Process(int(pid))
            if abs(_born(process) - float(born)) < 1.5 and running(process):
                return process
        return None

    def spawn(self, command: Sequence[str | Path], **how: Any) -> None:
        with self._beside("log").open("wb") as log:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            child = psutil.Popen(command, cwd=self.folder, start_new_session=True, **streams, **how)
        try:
            self._beside("pid").write_text(f"{child.pid} {_born(child)}")
        except BaseException:  # nothing could find it to stop it
            child.kill()
            raise

    def _beside(self, suffix: str) -> Path:
        return self.folder.with_suffix(f".{suffix}")


def running(process: psutil.Process) -> bool:
    """An ended process stays listed until its parent collects it. Its last thread frees its ports."""
    with suppress(psutil.Error):
        ended = process.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD) and process.num_threads() <= 1
        return process.is_running() and not ended
    return False


def _born(process: psutil.Process) -> float:
    """Return seconds since the machine started, which setting the clock does not change."""
    return process.create_time() - psutil.boot_time()


def _ends(condition: Callable[[], object]) -> bool:
    """Wait until the condition is false, and tell whether it became so in time."""
    waiting = Retrying(retry=retry_if_result(bool), stop=stop_after_delay(PATIENCE), wait=wait_fixed(0.1))
    with suppress(RetryError):
        return not waiting(condition)
    return False


@dataclass(frozen=True)
class Kafka(Server):
    controller_port: int

    ready_line = "Kafka Server started"
    last_prepared = "data/meta.properties"

    @property
    def url(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def login(self) -> dict[str, str]:
        """The variables by which a client logs in. A Kafka that an older earlyrisk started needs none."""
        config = self.folder / KAFKA_CONFIG
        if self.process() and _JAAS not in config.read_text():
            return {}
        login = {"SECURITY_PROTOCOL": "SASL_PLAINTEXT", "SASL_MECHANISM": "PLAIN"}
        login |= {"USERNAME": USER, "PASSWORD": self.password}
        return {f"EARLYRISK_KAFKA_{name}": value for name, value in login.items()}

    def set_up(self) -> None:
        super().set_up()
        if _JAAS in (self.folder / KAFKA_CONFIG).read_text():
            return
        account = f'username="{USER}" password="{self.password}" user_{USER}="{self.password}"'
        login = f"org.apache.kafka.common.security.plain.PlainLoginModule required {account};"
        self._configure(
            {
                "listeners": f"SASL_PLAINTEXT://{self.url},CONTROLLER://{HOST}:{self.controller_port}",
                "listener.security.protocol.map": "SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
                "inter.broker.listener.name": "SASL_PLAINTEXT",
                "sasl.enabled.mechanisms": "PLAIN",
                "sasl.mechanism.inter.broker.protocol": "PLAIN",
                "sasl.mechanism.controller.protocol": "PLAIN",
                f"listener.name.sasl_plaintext.{_JAAS}": login,
                f"listener.name.controller.{_JAAS}": login,
            }
        )

    def _configure(self, settings: dict[str, Any]) -> None:
        """Of two lines with one key, Kafka takes the later."""
        with (self.folder / KAFKA_CONFIG).open("a") as config:
            config.write("".join(f"{key}={value}\n" for key, value in settings.items()))

    def prepare(self) -> None:
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"PLAINTEXT://{self.url},CONTROLLER://{HOST}:{self.controller_port}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{HOST}:{self.controller_port}",
            "log.dirs": "data",
            "num.partitions": 12,  # for a topic that a producer makes
            "log.retention.ms": -1,
            "log.cleaner.backoff.ms": 2000,
            "log.cleaner.dedupe.buffer.size": 2**23,
            "message.max.bytes": MAX_MESSAGE_BYTES,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
        }
        self._configure(settings)
        formatting = ["kafka.tools.StorageTool", "format", "-t", f"A{uuid4().hex[:20]}A", "-c", KAFKA_CONFIG]
        programs.call([*_java(), *formatting], cwd=self.folder)

    def launch(self) -> None:
        self.spawn([*_java(), "kafka.Kafka", KAFKA_CONFIG])


def _java() -> list[str | Path]:
    # The quick compiler and the serial collector leave a small machine's cores to the encoder.
    tuning = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return [programs.find("java"), *tuning, "-cp", programs.kafka_jars() / "*"]


class Postgres(Server):
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave
    ready_line = "ready to accept connections"
    last_prepared = POSTGRES_CONFIG

    @property
    def url(self) -> str:
        return f"postgresql://earlyrisk:{self.password}@{HOST}:{self.port}/earlyrisk"

    def prepare(self) -> None:
        initdb = programs.find("initdb")
        with self._access() as (data, how):
            rules = ["--auth=reject", "--encoding=UTF8", "--locale=C", "--no-sync"]
            programs.call([initdb, "-D", data, "-U", "earlyrisk", *rules], cwd="/", **how)
            setup = f"CREATE DATABASE earlyrisk\nALTER ROLE earlyrisk PASSWORD '{self.password}'\n"
            single = ["--single", "-D", data, "-c", "exit_on_error=on", "postgres"]
            programs.call([initdb.with_name("postgres"), *single], input=setup, cwd="/", **how)
        (self.folder / "pg_hba.conf").write_text(f"host all all {HOST}/32 scram-sha-256\n")
        with (self.folder / "postgresql.conf").open("a") as main:
            main.write(f"include '{POSTGRES_CONFIG}'\n")
        (self.folder / POSTGRES_CONFIG).write_text(
            f"listen_addresses = '{HOST}'\nport = {self.port}\nunix_socket_directories = ''\n"
            "shared_buffers = 512MB\nmax_wal_size = 4GB\nlc_messages = C\n"
            "log_min_error_statement = panic\nlog_error_verbosity = terse\n"  # statements hold excerpts
        )

    def launch(self) -> None:
        for name in (POSTGRES_CONFIG, "pg_hba.conf"):  # Postgres may run under another account
            (self.folder / name).chmod(0o644)
        with self._access() as (data, how):
            self.spawn([programs.find("initdb").with_name("postgres"), "-D", data], **how)

    @contextmanager
    def _access(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield the data folder's path as Postgres can reach it, and how to start its programs."""
        if os.geteuid():
            yield str(self.folder), {}
            return
        # Postgres refuses to run as root, and no other account can walk through root's folders:
        # it is handed its own folder, already open.
        account = pwd.getpwnam("nobody")
        os.chown(self.folder, account.pw_uid, account.pw_gid)
        handle = os.open(self.folder, os.O_RDONLY)
        try:
            identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            yield f"/proc/self/fd/{handle}", {**identity, "pass_fds": [handle]}
        finally:
            os.close(handle)


class Redis(Server):
    ready_line = "Ready to accept connections"
    last_prepared = REDIS_CONFIG

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{HOST}:{self.port}/0"

    def prepare(self) -> None:
        (self.folder / REDIS_CONFIG).write_text(
            f'bind {HOST}\nport {self.port}\nrequirepass {self.password}\nsave ""\n'
            "maxmemory 1gb\nmaxmemory-policy allkeys-lru\n"
        )

    def launch(self) -> None:
        # Debian's redis-server is a link, and the program behaves by the name that it was called by.
        self.spawn(["redis-server", REDIS_CONFIG], executable=programs.find("redis-server"))


class Stack:
    def __init__(self, folder: Path, *, create: bool = True) -> None:
        folder = folder.resolve()
        if not ((folder / SETTINGS).exists() and (folder / SETTINGS).stat().st_size):
            if not create:
                raise InputError(f"there is no stack in {folder}: check --dir")
            _create(folder)
        ports, password = msgspec.json.decode((folder / SETTINGS).read_bytes(), type=tuple[list[int], str])
        self.kafka = Kafka(folder / "kafka", ports[0], password, ports[1])
        self.redis = Redis(folder / "redis", ports[2], password)
        self.postgres = Postgres(folder / "postgres", ports[3], password)
        self.servers = (self.kafka, self.redis, self.postgres)

    @property
    def urls(self) -> dict[str, str]:
        return {"kafka": self.kafka.url, "redis": self.redis.url, "db": self.postgres.url}

    @property
    def environment(self) -> dict[str, str]:
        """Every variable that points the other commands at these servers."""
        return {f"EARLYRISK_{name.upper()}": url for name, url in self.urls.items()} | self.kafka.login

    def up(self) -> None:
        """Start whichever servers do not run. If one fails, those are stopped again."""
        with ExitStack() as undo:
            for server in self.servers:
                if server.process() is None:
                    undo.callback(server.stop)
                    server.start()
            for server in self.servers:
                server.wait()
            undo.pop_all()

    def down(self) -> None:
        for server in self.servers:
            server.stop()


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def _create(folder: Path) -> None:
    if folder.exists() and any(path.name != SETTINGS for path in folder.iterdir()):
        raise InputError(f"{folder} holds other files: give --dir a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)  # it will hold posts and the password
    (folder / SETTINGS).write_bytes(msgspec.json.encode([free_ports(4), secrets.token_hex(16)]))
