"""The three servers together. Their folder keeps the data, the ports and the password between starts."""

import secrets
import socket
from contextlib import ExitStack
from pathlib import Path

import msgspec

from earlyrisk.errors import InputError
from earlyrisk.stack.kafka import Kafka
from earlyrisk.stack.postgres import Postgres
from earlyrisk.stack.redis import Redis
from earlyrisk.stack.server import HOST

SETTINGS = "stack.json"


class Stack:
    def __init__(self, folder: Path, *, create: bool = True) -> None:
        folder = folder.resolve()
        if not (folder / SETTINGS).exists():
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
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files: give --dir a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)  # it will hold posts and the password
    (folder / SETTINGS).write_bytes(msgspec.json.encode([free_ports(4), secrets.token_hex(16)]))
