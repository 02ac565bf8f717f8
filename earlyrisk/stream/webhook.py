"""Posting an alert to a receiver, signed, and with its id as the idempotency key."""

import hmac
import re
import time

import httpx
import msgspec

from earlyrisk.errors import InputError
from earlyrisk.records import Alert, digest

_WORD = "[a-z]{1,15}"


class Webhook:
    """The URL may hold a token, so no error names it.

    `name` identifies the whole URL. `receiver` leaves out all that could be a token: the user and password,
    the query, and each part of the path that is not plain words. `former_receiver` is the name under
    which 0.2.0 stored places, when joined words such as `team-a` counted as a token.
    """

    def __init__(self, url: str, secret: str | None) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InputError("--webhook needs an http:// or https:// URL")
        self.name = f"webhook-{digest(url)[:12]}"
        self.receiver = f"receiver2-{self._without_tokens(f'{_WORD}([-_]{_WORD})*')}"
        self.former_receiver = f"receiver-{self._without_tokens(_WORD)}"
        self._secret = secret
        self._client = httpx.Client(timeout=15)

    def _without_tokens(self, plain: str) -> str:
        parts = [part if re.fullmatch(f"|{plain}", part) else "*" for part in self._url.path.split("/")]
        return digest(self._url.netloc.decode(), *parts)[:12]

    def post(self, alert: Alert) -> str | None:
        """Return what went wrong, for any answer but 2xx."""
        body = msgspec.json.encode(alert)
        headers = {"Content-Type": "application/json", "Idempotency-Key": alert.id}
        if self._secret:
            now = str(int(time.time()))
            signature = hmac.digest(self._secret.encode(), f"{now}.".encode() + body, "sha256").hex()
            headers["Earlyrisk-Signature"] = f"t={now},v1={signature}"
        try:
            answer = self._client.post(self._url, content=body, headers=headers)
        except httpx.HTTPError as error:
            return type(error).__name__
        return None if answer.is_success else f"status {answer.status_code}"
