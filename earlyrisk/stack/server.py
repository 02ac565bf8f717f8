"""A server that lives in one folder, and outlives the command that started it."""

import re
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import psutil
from tenacity import RetryError, Retrying, retry_if_result, stop_after_delay, wait_fixed

from earlyrisk.errors import ServiceError

HOST = "127.0.0.1"
PATIENCE = 180


@dataclass(frozen=True)
class Server:
    folder: Path
    port: int
    password: str

    stop_signal: ClassVar = signal.SIGTERM
    ready_line: ClassVar[str]

    @property
    def url(self) -> str:
        raise NotImplementedError

    def prepare(self) -> None:
        """Create the data and the configuration, unless they are there."""
        raise NotImplementedError

    def launch(self) -> None:
        raise NotImplementedError

    def start(self) -> None:
        """Start the server unless it runs. `wait` tells when it is ready."""
        if self.process() is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.prepare()
            self.launch()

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
            if abs(_born(process) - float(born)) < 1.5 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def spawn(self, command: Sequence[str | Path], **how: Any) -> None:
        with self._beside("log").open("wb") as log:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            child = psutil.Popen(command, cwd=self.folder, start_new_session=True, **streams, **how)
        self._beside("pid").write_text(f"{child.pid} {_born(child)}")

    def _beside(self, suffix: str) -> Path:
        return self.folder.with_suffix(f".{suffix}")


def _born(process: psutil.Process) -> float:
    """Return seconds since the machine started, which setting the clock does not change."""
    return process.create_time() - psutil.boot_time()


def _ends(condition: Callable[[], object]) -> bool:
    """Wait until the condition is false, and tell whether it became so in time."""
    waiting = Retrying(retry=retry_if_result(bool), stop=stop_after_delay(PATIENCE), wait=wait_fixed(0.1))
    with suppress(RetryError):
        return not waiting(condition)
    return False
