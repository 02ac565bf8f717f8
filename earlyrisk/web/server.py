"""The live page, and the JSON behind it."""

import asyncio
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError
from yarl import URL

from earlyrisk.errors import InputError
from earlyrisk.ledger.queries import reading
from earlyrisk.ledger.reviews import MAX_NOTE
from earlyrisk.ledger.runs import Run, list_runs
from earlyrisk.web.access import Access, Key, remember
from earlyrisk.web.comparison import comparison
from earlyrisk.web.overview import overview, status
from earlyrisk.web.page import PLOTLY, render
from earlyrisk.web.queue import ACTIONS, Action, queue, takes_reviews
from earlyrisk.web.subjects import LISTS, find_subjects, stories

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself carries the rest of its policy
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Question(msgspec.Struct, frozen=True):
    run: str = ""
    subject: str = ""
    search: str = ""
    show: str = "alerts"
    without: str = ""
    at: str = ""
    against: str = ""


def _named(name: str, runs: Sequence[Run]) -> Run:
    for run in runs:
        if run.name == name:
            return run
    raise web.HTTPNotFound(text="There is no such run.")


def _subjects(connection: Connection, runs: Sequence[Run], asked: _Question) -> Any:
    if asked.show not in LISTS:
        raise web.HTTPBadRequest(text=f"There is no such list. Choose from {', '.join(LISTS)}.")
    without = asked.without and _named(asked.without, runs).name
    return find_subjects(connection, _named(asked.run, runs), asked.show, asked.search, without, asked.at)


def _story(connection: Connection, runs: Sequence[Run], asked: _Question) -> Any:
    found = stories(connection, _named(asked.run, runs), [asked.subject], with_text=True)
    return {"story": found.get(asked.subject)}


_ANSWERS: Mapping[str, Callable[[Connection, Sequence[Run], _Question], Any]] = {
    "runs": lambda _connection, runs, _asked: [run.name for run in runs],
    "status": lambda connection, runs, _asked: status(connection, runs) | {"now": time.time()},
    "queue": lambda connection, runs, asked: queue(connection, _named(asked.run, runs)),
    "overview": lambda connection, runs, asked: overview(connection, _named(asked.run, runs)),
    "comparison": lambda connection, runs, asked: comparison(
        connection, sorted(runs, key=lambda run: run.name != asked.against)
    ),
    "subjects": _subjects,
    "story": _story,
}


class _Dashboard:
    def __init__(
        self, engine: Engine, access: Access, only: Sequence[str], post_url: str | None, read_only: bool
    ):
        self.engine, self.access, self.only, self.post_url = engine, access, only, post_url
        with engine.connect() as connection:
            self.read_only = read_only or not takes_reviews(connection)
        self.unanswered: dict[tuple[str, _Question], tuple[float, asyncio.Task[bytes]]] = {}

    def runs(self) -> list[Run]:
        known = {run.name: run for run in list_runs(self.engine)}
        return [known[name] for name in dict.fromkeys(self.only or known) if name in known]

    def refusal(self, key: Key) -> str | None:
        """Say why the key's holder cannot review, if they cannot."""
        if self.read_only:
            return "This dashboard is read-only."
        return None if self.access.may_review(key) else "This token only reads. To review, use your own."

    async def page(self, request: web.Request) -> web.Response:
        key = self.access.admit(request)
        reviewer = {
            "name": self.access.name_of(key),
            "named": bool(key.reviewer),
            "refusal": self.refusal(key),
            "max_note": MAX_NOTE,
        }
        response = web.Response(text=render(self.post_url, reviewer=reviewer), content_type="text/html")
        remember(key, request, response)
        return response

    async def read(self, request: web.Request) -> web.Response:
        """Answer a question. One that is already being answered shares that answer, and is told its age.

        So a slow ledger gets no more work from a page that asks again, and that page is answered in the end.
        """
        asked = request.match_info["topic"], msgspec.convert(dict(request.query), _Question)
        if asked not in self.unanswered:
            task = asyncio.create_task(asyncio.to_thread(self.answer, *asked))
            task.add_done_callback(lambda _, pending=self.unanswered: pending.pop(asked))  # type: ignore[misc]
            self.unanswered[asked] = time.monotonic(), task
        began, task = self.unanswered[asked]
        body = await asyncio.shield(task)
        age = {"Age": str(int(time.monotonic() - began))}
        return web.Response(body=body, content_type="application/json", headers=age)

    def answer(self, topic: str, asked: _Question) -> bytes:
        runs = self.runs()
        with reading(self.engine) as connection:
            return msgspec.json.encode(_ANSWERS[topic](connection, runs, asked))

    async def write(self, request: web.Request) -> web.Response:
        key = self.access.admit(request)
        if refusal := self.refusal(key):
            raise web.HTTPForbidden(text=refusal)
        action = msgspec.json.decode(await request.read(), type=Action)
        action.name = self.access.name_of(key, action.name)
        action.check()
        act = ACTIONS[request.match_info["action"]]
        result = await asyncio.to_thread(lambda: act(self.engine, _named(action.run, self.runs()), action))
        self.unanswered = {}  # an answer that was begun before the write must not be given after it
        return web.Response(body=msgspec.json.encode(result), content_type="application/json")


async def _plotly(_: web.Request) -> web.FileResponse:
    return web.FileResponse(str(PLOTLY), headers={"Cache-Control": "private, no-cache"})


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def application(
    engine: Engine,
    access: Access,
    only: Sequence[str] = (),
    *,
    post_url: str | None = None,
    read_only: bool = False,
) -> web.Application:
    """Serve the runs named in `only`, in that order, or all, those that start later included."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        access.admit(request)
        try:
            return await handler(request)
        except InputError as error:
            raise web.HTTPBadRequest(text=f"Refused: {error}.") from None
        except (msgspec.DecodeError, UnicodeError) as error:
            raise web.HTTPBadRequest(text=f"The request is not understood: {error}.") from None
        except SQLAlchemyError:
            verb = "written" if request.method == "POST" else "read"
            raise web.HTTPServiceUnavailable(text=f"The ledger cannot be {verb}.") from None

    dashboard = _Dashboard(engine, access, only, post_url, read_only)
    app = web.Application(middlewares=[guard])
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/", dashboard.page)
    app.router.add_get("/plotly.js", _plotly)
    app.router.add_get(f"/api/{{topic:{'|'.join(_ANSWERS)}}}", dashboard.read)
    app.router.add_post(f"/api/{{action:{'|'.join(ACTIONS)}}}", dashboard.write)
    return app


def serve(app: web.Application, access: Access, host: str, port: int) -> None:
    """Print the page's address, then each named reviewer's, and serve until interrupted."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    shown = socket.gethostname() if host in ("", "0.0.0.0", "::") else host
    address = URL.build(scheme="http", host=shown, port=listener.getsockname()[1], path="/")
    for key in access.keys:
        link = address.with_query(token=key.token) if key.generated else address
        whose = key.reviewer or (not access.may_review(key) and "(read-only)")
        print(f"{link}  {whose}" if whose else link, flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)  # the log would name subjects
