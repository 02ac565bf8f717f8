"""Single subjects: finding them, and the story of each."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, func, select, text

from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import excerpts
from earlyrisk.ledger.views import Row, query
from earlyrisk.records import storable

_ALERTED = "SELECT subject, label, k, score, committed_at FROM run_alerts WHERE run = :run"
LISTS = {
    "alerts": _ALERTED,
    "tp": f"{_ALERTED} AND label = 1",
    "fp": f"{_ALERTED} AND label = 0",
    "unlabelled": f"{_ALERTED} AND label IS NULL",
    "fn": "SELECT subject, label, k, peak AS score, NULL AS committed_at FROM subject_outcomes"
    " WHERE run = :run AND label = 1 AND k IS NULL",
}
_TIMELINE = ("k", "score", "threshold", "risk", "depression", "stress", "severity")


def find_subjects(
    connection: Connection, run: Run, show: str, search: str = "", offset: int = 0, limit: int = 2**62
) -> tuple[list[Row], int]:
    """Return part of one of `LISTS`, newest first, and its whole length.

    `search` is any part of an id. It ignores case.
    """
    matches = f"FROM ({LISTS[show]}) listed"
    if search:
        matches += f" WHERE subject {'REGEXP' if connection.dialect.name == 'sqlite' else '~'} :search"
    order = "committed_at DESC, coalesce(score, -1) DESC, subject"
    values = {"run": run.name, "search": _in_any_case(storable(search))}
    page = f"SELECT * {matches} ORDER BY {order} LIMIT {limit:d} OFFSET {offset:d}"
    total = connection.execute(text(f"SELECT count(*) {matches}"), values).scalar_one()
    return query(connection, page, **values), total


def _in_any_case(search: str) -> str:
    """Return a pattern that spells out each letter's cases, since SQL's lower() depends on the locale."""
    cases = ({one for one in (char, char.lower(), char.upper()) if len(one) == 1} for char in search)
    return "".join(f"[{re.escape(''.join(sorted(spellings)))}]" for spellings in cases)


def stories(connection: Connection, run: Run, subjects: Sequence[str], *, with_text: bool) -> dict[str, Row]:
    """Return the outcome, timeline (by column) and alert of each of the subjects that the run knows."""

    def rows(columns: str, view: str, order: str = "subject") -> Any:
        sql = f"SELECT {columns} FROM {view} WHERE run = :run AND subject IN :subjects ORDER BY {order}"
        wanted: Any = bindparam("subjects", [storable(subject) for subject in subjects], expanding=True)
        return connection.execute(text(sql).bindparams(wanted, run=run.name))

    found = {
        row.subject: {**row._mapping, "alert": None, "timeline": None}
        for row in rows("*", "subject_outcomes")
    }
    for subject, rounds in groupby(
        rows(", ".join(("subject", *_TIMELINE)), "timelines", "subject, k"), itemgetter(0)
    ):
        _, *columns = zip(*rounds, strict=True)
        found[subject]["timeline"] = dict(zip(_TIMELINE, columns, strict=True))
    for subject, message in rows("subject, message", "run_alerts"):
        found[subject]["alert"] = msgspec.json.decode(message)
    if with_text and _may_read_excerpts(connection):
        kept = select(excerpts).where(excerpts.c.stream_id == run.stream_id, excerpts.c.subject.in_(found))
        for excerpt in connection.execute(kept):
            if alert := found[excerpt.subject]["alert"]:
                alert["evidence"][excerpt.place]["text"] = excerpt.text
    return found


def _may_read_excerpts(connection: Connection) -> bool:
    allowed = select(func.has_table_privilege(excerpts.name, "SELECT"))
    return connection.dialect.name == "sqlite" or bool(connection.scalar(allowed))
