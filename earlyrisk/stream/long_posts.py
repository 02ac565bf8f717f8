"""Assessing very long posts in a second process, while the worker goes on with its other partitions.

A thread would not do: models need not be safe to share, and the encoder's own threads take work in order.
The process commits as any other writer does, so the worker may lose it, or the partition, at any time.
"""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from threading import Lock, Thread
from typing import Any

from earlyrisk.engine.monitor import Monitor
from earlyrisk.errors import InputError, OutageError, ServiceError
from earlyrisk.stream.fetching import Fetch
from earlyrisk.stream.intake import Tally, assess
from earlyrisk.stream.retry import Patience, StoppedError, outages

IDLE_SECONDS = 300  # after which the process, and its copy of the model, is let go


class LongPosts:
    def __init__(self, open_monitor: Callable[[], Monitor], patience: Patience) -> None:
        self._open_monitor, self._patience = open_monitor, patience
        self._queue = ThreadPoolExecutor(1)
        self._child: tuple[BaseProcess, Connection] | None = None
        self._changing = Lock()
        self._used_at = 0.0

    def submit(self, fetch: Fetch) -> Future[Tally]:
        return self._queue.submit(self._patience, self._assess, fetch)

    def rest(self) -> None:
        """Call this while nothing is submitted."""
        if self._child and time.monotonic() > self._used_at + IDLE_SECONDS:
            self._end_child()

    def close(self) -> None:
        """Call this once the worker is stopping. An unfinished post is left for the next worker."""
        self._end_child()
        self._queue.shutdown(cancel_futures=True)

    def _assess(self, fetch: Fetch) -> Tally:
        process, pipe = self._started()
        try:
            pipe.send(fetch)
            failure, result = pipe.recv()
        except (EOFError, OSError):
            process.join(1)
            if self._patience.stopping.wait(1):  # a signal for the whole group reaches both
                raise StoppedError from None
            cause = f"exit status {process.exitcode}"
            raise ServiceError(f"the process for long posts ended ({cause}); no post was skipped") from None
        self._used_at = time.monotonic()
        if failure:
            raise failure(*result)
        return result

    def _started(self) -> tuple[BaseProcess, Connection]:
        with self._changing:
            if self._patience.stopping.is_set():
                raise StoppedError
            if not (self._child and self._child[0].is_alive()):
                context = multiprocessing.get_context("spawn")
                ours, theirs = context.Pipe()
                process = context.Process(target=_serve, args=(self._open_monitor, theirs))
                process.start()
                theirs.close()
                self._child = process, ours
            return self._child

    def _end_child(self) -> None:
        with self._changing:
            child, self._child = self._child, None
        if child:
            child[0].kill()
            child[0].join()


def _serve(open_monitor: Callable[[], Monitor], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()  # the worker reports what comes back
    Thread(target=_end_with_the_worker, daemon=True).start()
    monitor = None
    with suppress(EOFError, OSError):
        while fetch := pipe.recv():
            try:
                with outages():
                    monitor = monitor or open_monitor()
                    answer: Any = None, assess(monitor.step, fetch)
            except OutageError as error:
                answer = OutageError, (error.server, "while a long post was assessed")
            except (InputError, ServiceError) as error:
                answer = InputError if isinstance(error, InputError) else ServiceError, (str(error),)
            except Exception as error:  # its message may quote the post
                answer = ServiceError, (f"a long post failed ({type(error).__name__}); it was not skipped",)
            pipe.send(answer)


def _end_with_the_worker() -> None:
    worker = multiprocessing.parent_process()
    assert worker
    worker.join()
    os._exit(0)
