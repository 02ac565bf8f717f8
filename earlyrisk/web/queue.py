"""The review queue as the page shows it, and what a reviewer does to it."""

from collections.abc import Callable, Mapping
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import Connection, Engine, func, select

from earlyrisk.ledger.queries import Row, query, view_rows
from earlyrisk.ledger.reviews import add_review, hold, release, take_next
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import batches, reviews
from earlyrisk.records import check_id, gravity
from earlyrisk.web.access import MAX_NAME_LENGTH

SHOWN = 50

_FIRST = f"SELECT * FROM review_queue WHERE run = :run ORDER BY gravity, waiting_since, subject LIMIT {SHOWN}"
_LENGTH = "SELECT count(*) AS waiting, min(waiting_since) AS oldest_at FROM review_queue WHERE run = :run"
_COUNTS = ("reviews", "confirmed", "false_alarms", "unsure")
_Word = Annotated[str, Meta(pattern=r"\A[\w-]{0,100}\Z")]


def queue(connection: Connection, run: Run) -> Row:
    """Return the head of the queue, its length, and the time of the last post, to show a stopped worker."""
    assessed_at = connection.scalar(
        select(func.max(batches.c.committed_at)).where(batches.c.run_id == run.id)
    )
    rows = [with_holder(row) for row in query(connection, _FIRST, run=run.name)]
    return query(connection, _LENGTH, run=run.name)[0] | {"rows": rows, "assessed_at": assessed_at}


def with_holder(waiting: Row) -> Row:
    name, tab = waiting.pop("taken_by"), waiting.pop("taken_in")
    return waiting | {"holder": {"tab": tab, "name": name} if name else None}


def verdicts(connection: Connection, run: Run) -> Row | None:
    """Return the figures of a live run's reviews, in all, by sign and by week."""
    summary = view_rows(connection, "review_summary", run.name)
    if not (summary and summary[0]["reviews"]):
        return None
    cells = view_rows(connection, "review_verdicts", run.name)

    def by(key: str) -> list[Row]:
        sums: dict[object, Row] = {}
        for cell in cells:
            row = sums.setdefault(cell[key], {key: cell[key]} | dict.fromkeys(_COUNTS, 0))
            row |= {count: row[count] + cell[count] for count in _COUNTS}
        return list(sums.values())

    return summary[0] | {
        "by_sign": sorted(by("sign"), key=lambda row: gravity(row["sign"])),
        "by_week": sorted(by("week_at"), key=lambda row: -row["week_at"]),
    }


def takes_reviews(connection: Connection) -> bool:
    """Whether the database lets this role write a review."""
    if connection.dialect.name == "sqlite":
        return True
    writable = func.current_setting("transaction_read_only") == "off"
    return bool(connection.scalar(select(writable & func.has_table_privilege(reviews.name, "INSERT"))))


class Action(Struct, forbid_unknown_fields=True):
    """What the page sends. `tab` tells apart reviewers who share a name."""

    run: str
    tab: _Word = ""
    name: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] = ""
    subject: str = ""
    skip: list[str] = []
    verdict: str = ""
    note: str = ""
    seen: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    id: _Word = ""

    def check(self) -> None:
        for field, value in [
            ("name", self.name),
            *(("subject", one) for one in [self.subject, *self.skip] if one),
        ]:
            check_id(field, value)


def _review(engine: Engine, run: Run, action: Action) -> Row:
    note, id = action.note.strip() or None, action.id or None
    return add_review(engine, run, action.subject, action.verdict, action.name, note, seen=action.seen, id=id)


ACTIONS: Mapping[str, Callable[[Engine, Run, Action], object]] = {
    "next": lambda engine, run, act: {"subject": take_next(engine, run, act.name, act.skip, window=act.tab)},
    "take": lambda engine, run, act: {"yours": hold(engine, run, act.subject, act.name, window=act.tab)},
    "release": lambda engine, run, act: release(engine, run, act.name, window=act.tab),
    "review": _review,
}
