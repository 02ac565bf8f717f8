"""Posting an alert to a receiver, signed, and with its id as the idempotency key."""

import hmac
import time

import httpx
import msgspec

from earlyrisk.errors import InputError, OutageError
from earlyrisk.records import Alert


class Webhook:
    """The URL may hold a token, so no error names it."""

    def __init__(self, url: str, secret: str | None) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InputError("--webhook needs an http:// or https:// URL")
        self._secret = secret
        self._client = httpx.Client(timeout=15)

    def post(self, alert: Alert) -> None:
        """Raise `OutageError` for any answer but 2xx: an alert is never given up on."""
        body = msgspec.json.encode(alert)
        headers = {"Content-Type": "application/json", "Idempotency-Key": alert.id}
        if self._secret:
            now = str(int(time.time()))
            signature = hmac.digest(self._secret.encode(), f"{now}.".encode() + body, "sha256").hex()
            headers["Earlyrisk-Signature"] = f"t={now},v1={signature}"
        try:
            answer = self._client.post(self._url, content=body, headers=headers)
        except httpx.HTTPError as error:
            raise OutageError("the webhook", type(error).__name__) from None
        if not answer.is_success:
            raise OutageError("the webhook", f"status {answer.status_code}")
