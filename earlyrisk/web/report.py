"""The page as one HTML document, and as a report that needs no server."""

import secrets
import time
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import Connection, Engine

from earlyrisk.errors import InputError
from earlyrisk.ledger.queries import Row, find_subjects, query, reading, stories
from earlyrisk.ledger.runs import Run
from earlyrisk.metrics.decisions import HEADINGS
from earlyrisk.web.overview import comparison, overview

PAGE_SIZE = 25

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "static"), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}

# What a file holds of the timelines, over all its runs, so that it stays quick to open and to send.
MAX_SUBJECTS = 2000
MAX_ROUNDS = 50_000


def render(snapshot: Row | None = None) -> str:
    """Return a page that shows the snapshot or, without one, asks its server."""
    # An import map of data URLs lets the scripts stay separate modules inside a single file.
    modules = {
        script.name: f"data:text/javascript;charset=utf-8;base64,{b64encode(script.read_bytes()).decode()}"
        for script in (files(__package__) / "static").iterdir()
        if script.name.endswith(".js")
    }
    return _TEMPLATES.get_template("page.html").render(
        nonce=secrets.token_urlsafe(),
        modules=modules,
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        settings={"headings": list(HEADINGS.items()), "pageSize": PAGE_SIZE, "snapshot": snapshot},
    )


def write_report(engine: Engine, runs: Sequence[Run], path: Path, *, with_text: bool) -> None:
    """Write the page or, where the name ends in .csv or .tex, its table of results."""
    if engine.dialect.name == "sqlite" and path.resolve() == Path(engine.url.database or "").resolve():
        raise InputError(f"{path} is the ledger itself: give the report another name")
    kind = path.suffix.lower()[1:]
    if kind not in ("html", "htm", "csv", "tex"):
        raise InputError(f"{path}: a report's name must end in .html, .csv or .tex")
    with reading(engine) as connection:
        compared = comparison(connection, runs)
        if kind in ("csv", "tex"):
            if not compared["groups"]:
                raise InputError("there are no results without labels: add them with `earlyrisk label`")
            content = compared[kind]
        else:
            contents = [_contents(connection, run, len(runs), with_text) for run in runs]
            content = render({"written_at": time.time(), "runs": contents, "comparison": compared})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # a file that is written over keeps its permissions
    path.touch(0o600)  # it names people at risk
    path.write_text(content, "utf-8", newline="")


def _contents(connection: Connection, run: Run, shares: int, with_text: bool) -> Row:
    alerts, missed = (find_subjects(connection, run, show)[0] for show in ("alerts", "fn"))
    lengths = {
        row["subject"]: row["rounds"]
        for row in query(
            connection,
            "SELECT subject, rounds FROM subject_outcomes WHERE run = :run ORDER BY subject",
            run=run.name,
        )
    }
    chosen: list[str] = []
    room = MAX_ROUNDS // shares
    for subject in dict.fromkeys([*(row["subject"] for row in alerts + missed), *lengths]):
        if len(chosen) < MAX_SUBJECTS // shares and lengths[subject] <= room:
            chosen.append(subject)
            room -= lengths[subject]
    return {
        "name": run.name,
        "overview": overview(connection, run),
        "listed": alerts + missed,
        "stories": list(stories(connection, run, chosen, with_text=with_text).values()),
        "left_out": len(lengths) - len(chosen),
    }
