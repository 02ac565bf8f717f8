"""HTTP to a challenge server. The token is in every path, so no URL and no raw error leaves this module."""

import json
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from earlyrisk.challenge.protocols import Predicted, Protocol
from earlyrisk.collections.reading import read_reply
from earlyrisk.errors import InputError, ServiceError
from earlyrisk.records import Round

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_CONTACT_SECONDS = 30
_BACK_OFF = wait_exponential(0.05, max=30)


class Setback(ServiceError):
    """A request came to nothing, and a later one may not."""


@dataclass(frozen=True)
class Served:
    number: int
    rounds: list[Round]
    body: bytes


def persist(attempt: Callable[[], T], patience: float) -> T:
    """Try again after each `Setback`, ever more slowly, for `patience` seconds."""

    def warn(state: RetryCallState) -> None:
        log.warning("%s; trying again", state.outcome and state.outcome.exception())

    stop, again = stop_after_delay(patience), retry_if_exception_type(Setback)
    try:
        return Retrying(stop=stop, wait=_BACK_OFF, retry=again, before_sleep=warn, reraise=True)(attempt)
    except Setback as error:
        raise ServiceError(f"{error}. Nothing is lost: the same command carries on from here") from None


class Connection:
    def __init__(self, url: str, token: str, protocol: Protocol, patience: float) -> None:
        try:
            base = httpx.URL(url)
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host or base.query:
            raise InputError("the URL must be the server's base, such as http://127.0.0.1:8642")
        if protocol.subtask and not base.path.strip("/"):
            raise InputError(f"the URL must end in the task for {protocol.name}, as in {base}/task1")
        if not token:
            raise InputError("give the team's token in EARLYRISK_TOKEN, or with --token")
        self.protocol, self.patience = protocol, patience
        self._answers_to = f"{str(base).rstrip('/')}{protocol.subtask}/{protocol.submit}"
        self._token = quote(token, safe="+=")
        # A server may echo the token with its signs escaped, or with spaces for them.
        spellings = (char if char.isalnum() else f"(?:{re.escape(char)}|%..| )" for char in token)
        self._secret = re.compile("".join(spellings))
        self._reached = False
        for library in ("httpx", "httpcore"):  # they log each URL
            logging.getLogger(library).setLevel(logging.WARNING)
        local = base.host in ("127.0.0.1", "localhost", "::1")  # never through a proxy
        self._client = httpx.Client(
            base_url=base, timeout=httpx.Timeout(300, connect=15), trust_env=not local
        )

    def close(self) -> None:
        self._client.close()

    def fetch(self) -> Served | None:
        """Return the open round. Only an empty reply from the server means that there is none."""
        return persist(
            self._fetch, self.patience if self._reached else min(self.patience, FIRST_CONTACT_SECONDS)
        )

    def submit(self, run: int, body: bytes) -> None:
        """Send an answer once. After a `Setback` the server may or may not have stored it."""
        response = self._request("POST", f"{self._answers_to}/{self._token}/{run}", body)
        if not response.is_success:
            raise Setback(f"run {run}'s answer got {self._explain(response)}")

    def _fetch(self) -> Served | None:
        response = self._request("GET", f"{self.protocol.fetch}/{self._token}")
        if not response.is_success:
            problem = f"{self.protocol.fetch} got {self._explain(response)}"
            if self._reached or response.is_server_error or response.status_code in (408, 429):
                raise Setback(problem)
            raise InputError(f"{problem}: check the URL, the token and --protocol")
        try:
            items = json.loads(response.content, strict=False)
        except ValueError:
            items = None
        if items == {} and isinstance(self.protocol.answers, Predicted):  # MentalRiskES may end so
            items = []
        if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
            raise Setback(f"{self.protocol.fetch} gave something other than a JSON list of objects")
        self._reached = True
        try:
            return Served(*read_reply(items, self.protocol.format), response.content) if items else None
        except InputError as error:
            raise Setback(self._hidden(str(error))) from None

    def _request(self, method: str, path: str, body: bytes | None = None) -> httpx.Response:
        headers = {"Content-Type": "application/json"} if body else {}
        try:
            return self._client.request(method, path, content=body, headers=headers)
        except httpx.HTTPError as error:
            cause = self._hidden(f"{type(error).__name__}: {error}")
        raise Setback(f"a {method} failed ({cause})")

    def _explain(self, response: httpx.Response) -> str:
        try:
            detail = f" ({self._hidden(str(response.json()['detail']))})"
        except (ValueError, LookupError, TypeError):
            detail = ""
        return f"HTTP {response.status_code}{detail}"

    def _hidden(self, text: str) -> str:
        return "".join(filter(str.isprintable, self._secret.sub("<token>", text)[:200]))
