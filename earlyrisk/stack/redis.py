"""A Redis that keeps nothing on disk: the ledger can restore all of it."""

from earlyrisk.stack import programs
from earlyrisk.stack.server import HOST, Server

CONFIG = "redis.conf"


class Redis(Server):
    ready_line = "Ready to accept connections"

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{HOST}:{self.port}/0"

    def prepare(self) -> None:
        config = self.folder / CONFIG
        if not config.exists():
            config.write_text(
                f'bind {HOST}\nport {self.port}\nrequirepass {self.password}\nsave ""\n'
                "maxmemory 1gb\nmaxmemory-policy allkeys-lru\n"
            )

    def launch(self) -> None:
        # Debian's redis-server is a link, and the program behaves by the name that it was called by.
        self.spawn(["redis-server", CONFIG], executable=programs.find("redis-server"))
