"""The live page, the JSON behind it, and who may see them."""

import asyncio
import secrets
import socket
from base64 import b64decode
from collections.abc import Callable, Iterable, Mapping, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated, Any, Literal

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError
from yarl import URL

from earlyrisk.errors import InputError
from earlyrisk.ledger.queries import find_subjects, reading, stories
from earlyrisk.ledger.runs import Run, list_runs
from earlyrisk.web.overview import comparison, overview
from earlyrisk.web.report import PAGE_SIZE, render

MIN_TOKEN_LENGTH = 16

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself carries the rest of its policy
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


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


class _Question(msgspec.Struct):
    run: str = ""
    subject: str = ""
    search: str = ""
    show: Literal["alerts", "tp", "fp", "unlabelled", "fn"] = "alerts"
    page: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = 1

    def run_among(self, runs: Sequence[Run]) -> Run:
        for run in runs:
            if run.name == self.run:
                return run
        raise web.HTTPNotFound(text="There is no such run.")


def _subjects(connection: Connection, runs: Sequence[Run], asked: _Question) -> Any:
    offset = (asked.page - 1) * PAGE_SIZE
    rows, total = find_subjects(
        connection, asked.run_among(runs), asked.show, asked.search, offset, PAGE_SIZE
    )
    return {"rows": rows, "total": total}


def _story(connection: Connection, runs: Sequence[Run], asked: _Question) -> Any:
    found = stories(connection, asked.run_among(runs), [asked.subject], with_text=True)
    return {"story": found.get(asked.subject)}


_ANSWERS: Mapping[str, Callable[[Connection, Sequence[Run], _Question], Any]] = {
    "runs": lambda _connection, runs, _asked: [run.name for run in runs],
    "overview": lambda connection, runs, asked: overview(connection, asked.run_among(runs)),
    "comparison": lambda connection, runs, _asked: comparison(connection, runs),
    "subjects": _subjects,
    "story": _story,
}


def application(engine: Engine, guard: Middleware, only: Sequence[str] = ()) -> web.Application:
    """Serve the runs named in `only`, in that order, or all, those that start later included."""

    def answer(topic: str, asked: _Question) -> bytes:
        known = {run.name: run for run in list_runs(engine)}
        runs = [known[name] for name in dict.fromkeys(only or known) if name in known]
        with reading(engine) as connection:
            return msgspec.json.encode(_ANSWERS[topic](connection, runs, asked))

    async def api(request: web.Request) -> web.Response:
        try:
            asked = msgspec.convert(dict(request.query), _Question, strict=False)
            body = await asyncio.to_thread(answer, request.match_info["topic"], asked)
        except msgspec.ValidationError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        except SQLAlchemyError:
            raise web.HTTPServiceUnavailable(text="The ledger cannot be read.") from None
        return web.Response(body=body, content_type="application/json")

    async def page(_: web.Request) -> web.Response:
        return web.Response(text=render(), content_type="text/html")

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    app = web.Application(middlewares=[guard])
    app.on_response_prepare.append(add_headers)
    app.add_routes([web.get("/", page), web.get(f"/api/{{topic:{'|'.join(_ANSWERS)}}}", api)])
    return app


def serve(app: web.Application, host: str, port: int) -> None:
    """Print the page's address, and serve it until interrupted."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    print(URL.build(scheme="http", host=host, port=listener.getsockname()[1], path="/"), flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)  # the log would name subjects
