"""A Postgres cluster with one database, `earlyrisk`."""

import os
import pwd
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from earlyrisk.stack import programs
from earlyrisk.stack.server import HOST, Server

CONFIG = "earlyrisk.conf"


class Postgres(Server):
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave
    ready_line = "ready to accept connections"

    @property
    def url(self) -> str:
        return f"postgresql://earlyrisk:{self.password}@{HOST}:{self.port}/earlyrisk"

    def prepare(self) -> None:
        if (self.folder / CONFIG).exists():
            return
        initdb = programs.find("initdb")
        with self._access() as (data, how):
            rules = ["--auth=reject", "--encoding=UTF8", "--locale=C", "--no-sync"]
            programs.call([initdb, "-D", data, "-U", "earlyrisk", *rules], cwd="/", **how)
            setup = f"CREATE DATABASE earlyrisk\nALTER ROLE earlyrisk PASSWORD '{self.password}'\n"
            single = ["--single", "-D", data, "-c", "exit_on_error=on", "postgres"]
            programs.call([initdb.with_name("postgres"), *single], input=setup, cwd="/", **how)
        (self.folder / "pg_hba.conf").write_text(f"host all all {HOST}/32 scram-sha-256\n")
        with (self.folder / "postgresql.conf").open("a") as main:
            main.write(f"include '{CONFIG}'\n")
        (self.folder / CONFIG).write_text(
            f"listen_addresses = '{HOST}'\nport = {self.port}\nunix_socket_directories = ''\n"
            "shared_buffers = 512MB\nmax_wal_size = 4GB\nlc_messages = C\n"
            "log_min_error_statement = panic\nlog_error_verbosity = terse\n"  # statements hold excerpts
        )
        (self.folder / CONFIG).chmod(0o644)

    def launch(self) -> None:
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
