"""The page as one file that needs no server."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection, Engine

from earlyrisk.errors import InputError
from earlyrisk.files import private_file
from earlyrisk.ledger.database import check_output
from earlyrisk.ledger.queries import Row, query, reading
from earlyrisk.ledger.runs import Run
from earlyrisk.web.comparison import comparison
from earlyrisk.web.overview import overview, status
from earlyrisk.web.page import render
from earlyrisk.web.queue import queue
from earlyrisk.web.subjects import LISTS, stories, whole_list, with_verdicts

# What a file holds of the timelines, over all its runs, so that it stays quick to open and to send.
MAX_SUBJECTS = 2000
MAX_ROUNDS = 50_000

_LENGTHS = "SELECT subject, rounds FROM subject_outcomes WHERE run = :run ORDER BY subject"


def write_report(
    engine: Engine, runs: Sequence[Run], path: Path, *, with_text: bool, post_url: str | None = None
) -> None:
    """Write the page or, where the name ends in .csv or .tex, its table of results."""
    check_output(engine, path)
    kind = path.suffix.lower()[1:]
    if kind not in ("html", "htm", "csv", "tex"):
        raise InputError(f"{path}: a report's name must end in .html, .csv or .tex")
    with reading(engine) as connection:
        compared = comparison(connection, runs)
        if kind in ("csv", "tex"):
            content = _table(compared, kind)
        else:
            snapshot = {
                "written_at": time.time(),
                "status": status(connection, runs),
                "runs": [_contents(connection, run, len(runs), with_text) for run in runs],
                "comparison": compared,
            }
            content = render(post_url, snapshot=snapshot)
    with private_file(path) as file:
        file.write(content.encode())


def _table(compared: Row, kind: str) -> str:
    left_out = [f"{run['run']}: {why}" for why, runs in compared["unscored"].items() for run in runs]
    if not compared["groups"]:
        reasons = "; ".join(left_out) or "the ledger has no run"
        raise InputError(f"there are no results without labels that fit ({reasons}): see `earlyrisk label`")
    for line in left_out:
        logging.getLogger(__name__).warning("Left out of the table, %s.", line)
    return compared[kind]


def _contents(connection: Connection, run: Run, shares: int, with_text: bool) -> Row:
    lists = {show: whole_list(connection, run, show) for show in LISTS}
    waiting = queue(connection, run)
    lengths = {row["subject"]: row["rounds"] for row in query(connection, _LENGTHS, run=run.name)}
    notable = [row["subject"] for row in waiting["rows"] + lists["alerts"] + lists["fn"]]
    chosen: list[str] = []
    room = MAX_ROUNDS // shares
    for subject in dict.fromkeys([*notable, *lengths]):
        if len(chosen) < MAX_SUBJECTS // shares and lengths.get(subject, 0) <= room:
            chosen.append(subject)
            room -= lengths.get(subject, 0)
    named = {*notable, *chosen}
    everyone = [row for row in lists.pop("all") if row["subject"] in named]

    # The other lists are parts of the alerts and the misses, so each is stored as places among those.
    listed = lists["alerts"] + lists["fn"]
    places = {row["subject"]: place for place, row in enumerate(listed)}
    members = {show: [places[row["subject"]] for row in rows] for show, rows in lists.items()}
    return {
        "name": run.name,
        "overview": overview(connection, run),
        "queue": waiting,
        "listed": with_verdicts(connection, run, listed + everyone),
        "lists": members | {"all": list(range(len(listed), len(listed) + len(everyone)))},
        "stories": list(stories(connection, run, chosen, with_text=with_text).values()),
        "left_out": len(lengths.keys() - set(chosen)),
    }
