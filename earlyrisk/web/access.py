"""Who may see the live page."""

import secrets
import socket
from base64 import b64decode
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from earlyrisk.errors import InputError

MIN_TOKEN_LENGTH = 16


def guard(host: str, token: str | None, names: Iterable[str] = ()) -> Middleware:
    """Return the checks for a server bound to `host`, also known by `names`."""
    names = [name.lower() for name in names]
    local = _is_loopback(host) and not names  # a further name means a proxy, and so other machines
    if not local and not token:
        raise InputError(
            "other machines could reach the page: set EARLYRISK_DASHBOARD_TOKEN to a long secret"
        )
    if token and len(token) < MIN_TOKEN_LENGTH:
        raise InputError(f"the token needs at least {MIN_TOKEN_LENGTH} characters")
    known = {"localhost", host.lower(), socket.gethostname().lower(), *names}

    def is_ours(request: web.Request) -> bool:
        # Another site can point its own name at this server, but never an address.
        try:
            asked = request.url.host or ""
        except ValueError:
            return False
        return _is_loopback(asked) if local else asked in known or _address(asked) is not None

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not is_ours(request):
            raise web.HTTPForbidden(text="Unknown Host header. Start the dashboard with --allow-host NAME.")
        if token and not secrets.compare_digest(_offered(request), token.encode()):
            raise web.HTTPUnauthorized(
                text="Give the token as the password, with any user name.",
                headers={"WWW-Authenticate": 'Basic realm="earlyrisk", charset="UTF-8"'},
            )
        return await handler(request)

    return check


def _offered(request: web.Request) -> bytes:
    """Return the bearer token, or the password that a browser asked for."""
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    try:
        return b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode()
    except ValueError:
        return b""


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"
