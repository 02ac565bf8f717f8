"""Who may see the dashboard, and who may review."""

import getpass
import hmac
import secrets
import socket
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address

from aiohttp import web

from earlyrisk.errors import InputError

MIN_TOKEN_LENGTH = 16
MAX_NAME_LENGTH = 100


@dataclass(frozen=True)
class Key:
    """A token, and the reviewer whom it names. The shared token names nobody."""

    token: str = field(repr=False)
    reviewer: str | None
    generated: bool  # only such a token is printed

    @property
    def cookie(self) -> str:
        return hmac.new(self.token.encode(), b"cookie", "sha256").hexdigest()


class Access:
    """The checks for a server that is bound to `host` and also known by `names`.

    Each of `reviewers` is NAME or NAME=TOKEN. A token that is not given is made up.
    """

    def __init__(
        self, host: str, token: str | None = None, names: Iterable[str] = (), reviewers: Iterable[str] = ()
    ) -> None:
        names = [name.lower() for name in names]
        self.local = _is_loopback(host) and not names  # a further name means a proxy, and so other machines
        self.names = {"localhost", host.lower(), socket.gethostname().lower(), *names}
        self.presumed = "unnamed"
        if self.local:
            with suppress(KeyError, OSError):  # a container's user may have no name
                self.presumed = getpass.getuser()
        self.keys = [_key(token or None, None), *map(_reviewers_key, reviewers)]
        for part in ("reviewer", "token"):
            if len({getattr(key, part) for key in self.keys}) < len(self.keys):
                raise InputError("--reviewer: each reviewer needs a name and a token that nobody else has")

    def admit(self, request: web.Request) -> Key:
        """Return the key that the request carries, or refuse it."""
        if not self._is_ours(request):
            raise web.HTTPForbidden(text="Unknown Host header. Start the dashboard with --allow-host NAME.")
        if request.method not in ("GET", "HEAD") and not _may_write(request):
            raise web.HTTPForbidden(text="Only the dashboard's own page may write.")
        # A link's token comes first, so that it replaces the cookie of whoever used the browser before.
        offers = [("token", request.query["token"])] if "token" in request.query else _offers(request)
        for part, offered in offers:
            for key in self.keys:
                if hmac.compare_digest(offered.encode(errors="replace"), getattr(key, part).encode()):
                    return key
        # Asking for a password at each of the page's refreshes would make it unusable.
        ask = {} if _from_page(request) else {"WWW-Authenticate": 'Basic realm="earlyrisk", charset="UTF-8"'}
        raise web.HTTPUnauthorized(
            text="The token is missing or out of date. Open the address that `earlyrisk dashboard` printed.",
            headers=ask,
        )

    def may_review(self, key: Key) -> bool:
        """Where reviewers are named, every review is to bear one of their names."""
        return bool(key.reviewer) or len(self.keys) == 1

    def name_of(self, key: Key, typed: str = "") -> str:
        return key.reviewer or typed.strip() or self.presumed

    def _is_ours(self, request: web.Request) -> bool:
        # Another site can point its own name at this server, but never an address.
        try:
            asked = request.url.host or ""
        except ValueError:
            return False
        return _is_loopback(asked) if self.local else asked in self.names or _address(asked) is not None


def remember(key: Key, request: web.Request, response: web.StreamResponse) -> None:
    """Let the browser in until it is closed, so that the token need not stay in its address bar."""
    secure = request.headers.get("X-Forwarded-Proto") == "https"
    response.set_cookie(_cookie_name(request), key.cookie, httponly=True, samesite="Lax", secure=secure)


def _cookie_name(request: web.Request) -> str:
    return f"earlyrisk-{request.url.port}"  # browsers share cookies among a host's ports


def _offers(request: web.Request) -> list[tuple[str, str]]:
    """Return the bearer token; or the cookie, and the password that a browser asked for."""
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return [("token", value)]
    try:
        password = b64decode(value).decode().partition(":")[2]
    except ValueError:
        password = ""
    return [("cookie", request.cookies.get(_cookie_name(request), "")), ("token", password)]


def _from_page(request: web.Request) -> bool:
    """A browser lets another site set this header only with the server's consent, which it never gives."""
    return request.headers.get("X-Requested-With") == "earlyrisk"


def _may_write(request: web.Request) -> bool:
    """A browser adds cookies and passwords to any site's request, so those alone prove nothing."""
    if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        return False
    bearer = request.headers.get("Authorization", "").lower().startswith("bearer ")
    return _from_page(request) or (bearer and "Origin" not in request.headers)


def _reviewers_key(spec: str) -> Key:
    name, given, token = spec.partition("=")
    if not (name := name.strip()) or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(
            f"--reviewer: give NAME or NAME=TOKEN, with a name of 1 to {MAX_NAME_LENGTH} characters"
        )
    return _key(token if given else None, name)


def _key(token: str | None, reviewer: str | None) -> Key:
    if token is None:
        return Key(secrets.token_hex(16), reviewer, generated=True)
    if len(token) < MIN_TOKEN_LENGTH:
        whose = f"{reviewer}'s" if reviewer else "the"
        raise InputError(f"{whose} token needs at least {MIN_TOKEN_LENGTH} characters")
    return Key(token, reviewer, generated=False)


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"
