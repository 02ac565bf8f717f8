"""A local stand-in for a challenge server: a contest over HTTP on loopback, with faults on request."""

from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from random import Random
from urllib.parse import unquote

import msgspec

from earlyrisk.challenge.contest import Contest, Refusal
from earlyrisk.errors import InputError

MAX_BODY = 64 * 2**20

Reply = tuple[HTTPStatus, bytes]


@dataclass(frozen=True)
class Faults:
    """The shares of requests that fail. Half of each strike after the request has had its effect."""

    drops: float = 0.0
    errors: float = 0.0
    seed: int = 0


class Rehearsal(HTTPServer):
    """Serves one request at a time, so the contest needs no lock."""

    def __init__(self, contest: Contest, token: str, port: int, faults: Faults) -> None:
        if faults.drops + faults.errors >= 1:
            raise InputError("--drops and --errors must add up to less than 1, or no request gets through")
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(
                f"cannot listen on port {port} ({error.strerror}): choose another --port"
            ) from None
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.contest, self.finished = contest, False
        self._token, self._faults, self._random = token, faults, Random(faults.seed)

    def serve_to_the_end(self) -> None:
        """Return once a client has been told that there are no more rounds."""
        with self:
            while not self.finished:
                self.handle_request()

    def respond(self, method: str, path: str, body: bytes) -> Reply | None:
        """Return the reply, or None to drop the connection."""
        chance = self._random.random()
        if chance >= self._faults.drops + self._faults.errors:
            reply = self._route(method, path, body)
            self.finished = method == "GET" and reply[0] == HTTPStatus.OK and self.contest.over
            return reply
        if self._random.random() < 0.5:
            self._route(method, path, body)
        return None if chance < self._faults.drops else _error(HTTPStatus.BAD_GATEWAY, "an injected fault")

    def _route(self, method: str, path: str, body: bytes) -> Reply:
        """Any base path will do, so that a client's URL may differ from the real one in its host alone."""
        parts, protocol = list(map(unquote, path.split("/"))), self.contest.protocol
        if method == "GET" and parts[-2:] == [protocol.fetch, self._token]:
            return HTTPStatus.OK, self.contest.fetch()
        runs = [str(run) for run in range(len(self.contest.records))]
        task = "/".join(parts[:-3])
        submitting = parts[-3:-1] == [protocol.submit, self._token] and task.endswith(protocol.subtask)
        if method == "POST" and submitting and parts[-1] in runs:
            try:
                self.contest.submit(int(parts[-1]), body)
            except Refusal as refusal:
                return _error(HTTPStatus.BAD_REQUEST, str(refusal))
            return HTTPStatus.OK, b"null"
        detail = f"no such token, run or path; this server speaks {protocol.name}, for {len(runs)} runs"
        return _error(HTTPStatus.NOT_FOUND, detail)


def _error(status: HTTPStatus, detail: str) -> Reply:
    return status, msgspec.json.encode({"detail": detail})


class _Handler(BaseHTTPRequestHandler):
    server: Rehearsal
    timeout = 10  # a client that falls silent must not hold the server

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client may be killed at any moment
            super().handle()

    def do_GET(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_BODY:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        elif reply := self.server.respond(self.command, self.path, self.rfile.read(int(length))):
            status, body = reply
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing: each path holds the token."""
