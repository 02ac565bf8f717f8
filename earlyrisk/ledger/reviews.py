"""The review queue, who holds whom, and verdicts. They belong to the stream, and outlast its runs."""

import time
from collections.abc import Collection
from typing import Any

from msgspec.structs import astuple
from sqlalchemy import ColumnElement, Connection, Engine, TableClause, column, null, select, table, update

from earlyrisk.errors import InputError
from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import may_read, writing
from earlyrisk.ledger.notices import Case, is_live, lock_cases
from earlyrisk.ledger.queries import Row, query, reading, view_rows
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import cases, reviews
from earlyrisk.records import check_id, gravity, storable

VERDICTS = ("confirmed", "false-alarm", "unsure")
MAX_NOTE = 2000
HOLD_SECONDS = 600
REVIEW_COLUMNS = ("subject", "number", "verdict", "reviewer", "sign", "covers", "wait_seconds", "reviewed_at")

_VIEW = table("run_reviews", column("run"), *map(column, REVIEW_COLUMNS))
_NOTICES = """
    SELECT number, sign, committed_at FROM stream_notices
    WHERE run = :run AND subject = :subject AND number > :covered ORDER BY number
"""
_BY_SIGN = """
    SELECT coalesce(sign, 'none') AS sign, sum(confirmed) AS confirmed, sum(reviews) AS reviews
    FROM review_verdicts WHERE run = :run GROUP BY sign
"""


def add_review(
    engine: Engine,
    run: Run,
    subject: str,
    verdict: str,
    by: str | None = None,
    note: str | None = None,
    *,
    seen: int | None = None,
    id: str | None = None,
) -> Row:
    """Record a verdict on the subject's first `seen` notices, or all of them. A later one keeps them waiting.

    A review that covers no new notice corrects the last one. A repeat with the same `id` adds nothing.
    """
    for field, value in (("subject", subject), ("the reviewer's name", by), ("the review's id", id)):
        if value is not None:
            check_id(field, value)
    if verdict not in VERDICTS:
        raise InputError(f"the verdict must be one of {', '.join(VERDICTS)}")
    if note and len(note) > MAX_NOTE:
        raise InputError(f"the note has {len(note):,} characters; the limit is {MAX_NOTE:,}")
    if seen is not None and seen < 1:
        raise InputError("a review covers at least the alert")
    with writing(engine) as connection:
        if not is_live(connection, run):
            raise InputError(f"run {run.name!r} is not live, so nobody waits for it: review in the live run")
        if not (case := lock_cases(connection, run.stream_id, [subject]).get(subject)):
            known = (
                "SELECT rounds FROM subject_outcomes WHERE run = :run AND subject = :subject AND rounds > 0"
            )
            if query(connection, known, run=run.name, subject=subject):
                raise InputError(
                    f"that subject has no alert in the stream {run.stream!r}, so nothing to review"
                )
            raise InputError(
                f"run {run.name!r} has no posts by that subject: check the id's spelling and case"
            )
        earlier = reviews_of(connection, run, [subject])
        same = select(reviews.c.number).where(
            reviews.c.stream_id == run.stream_id, reviews.c.subject == subject, reviews.c.id == id
        )
        if id and (number := connection.scalar(same)):
            return earlier[number - 1]
        now, covers = time.time(), min(seen or case.notices, case.notices)
        if covers < case.covered:  # it would count as a correction of that review
            raise InputError("a newer follow-up has come and been reviewed meanwhile: read it first")
        waiting = query(connection, _NOTICES, run=run.name, subject=subject, covered=case.covered)
        if judged := [notice for notice in waiting if notice["number"] <= covers]:
            sign, waited = (
                min((each["sign"] for each in judged), key=gravity),
                now - judged[0]["committed_at"],
            )
        else:
            sign, waited = earlier[-1]["sign"], earlier[-1]["wait_seconds"]
        row = (run.stream_id, subject, case.reviews + 1, id, verdict, by, covers, sign, waited, now)
        bulk.insert(connection, reviews, [(*row, storable(note) if note else None)])
        bulk.insert(connection, cases, [astuple(_reviewed(case, covers, waiting[len(judged) :]))], "update")
        return reviews_of(connection, run, [subject])[-1]


def _reviewed(case: Case, covers: int, unseen: list[Row]) -> Case:
    case.covered, case.reviews, case.gravity = covers, case.reviews + 1, gravity(None)
    case.sign = case.waiting_since = case.taken_by = case.taken_until = case.taken_in = None
    for notice in unseen:
        case.wait(notice["sign"], notice["committed_at"])
    return case


def take_next(engine: Engine, run: Run, by: str, skip: Collection[str] = (), window: str = "") -> str | None:
    """Hold the first waiting subject whom nobody else holds, in place of the one that `by` held.

    The same name in another `window` counts as somebody else.
    """
    release(engine, run, by, window=window)
    with writing(engine) as connection:
        if not is_live(connection, run):
            return None
        first = (
            select(cases.c.subject)
            .where(_free(run, by, window), cases.c.subject.not_in(list(map(storable, skip))))
            .order_by(cases.c.gravity, cases.c.waiting_since, cases.c.subject)
            .limit(1)
        )
        if (subject := connection.scalar(first.with_for_update(skip_locked=True))) is not None:
            _hold(connection, run, subject, by, window)
        return subject


def hold(engine: Engine, run: Run, subject: str, by: str, window: str = "") -> bool:
    """Hold the subject, or renew the hold, unless someone else has it. Return whether `by` has it now."""
    subject = storable(subject)
    release(engine, run, by, keep=subject, window=window)
    with writing(engine) as connection:
        return is_live(connection, run) and _hold(connection, run, subject, by, window)


def release(engine: Engine, run: Run, by: str, keep: str = "", window: str = "") -> None:
    # A transaction of its own: one that locked two subjects could deadlock with a commit.
    check_id("the reviewer's name", by)
    held = (cases.c.stream_id == run.stream_id, _held_by(by, window), cases.c.subject != keep)
    with writing(engine) as connection:
        connection.execute(update(cases).where(*held).values(taken_by=None, taken_until=None, taken_in=None))


def _held_by(by: str, window: str) -> ColumnElement[bool]:
    return (cases.c.taken_by == by) & (cases.c.taken_in == window)


def _free(run: Run, by: str, window: str) -> ColumnElement[bool]:
    unheld = cases.c.taken_by.is_(None) | _held_by(by, window) | (cases.c.taken_until <= time.time())
    return (cases.c.stream_id == run.stream_id) & cases.c.waiting_since.is_not(None) & unheld


def _hold(connection: Connection, run: Run, subject: str, by: str, window: str) -> bool:
    free = update(cases).where(_free(run, by, window), cases.c.subject == subject)
    held = free.values(taken_by=by, taken_in=window, taken_until=time.time() + HOLD_SECONDS)
    return connection.execute(held).rowcount > 0


def reviews_of(connection: Connection, run: Run, subjects: Collection[str] | None = None) -> list[Row]:
    """Return the stream's reviews by subject, oldest first. `note` is None where the role may not read it."""
    source: TableClause
    note: ColumnElement[Any]
    if may_read(connection, reviews):
        source, own, note = reviews, reviews.c.stream_id == run.stream_id, reviews.c.note
    else:
        source, own, note = _VIEW, _VIEW.c.run == run.name, null().label("note")
    rows = select(*[source.c[name] for name in REVIEW_COLUMNS], note).where(own)
    if subjects is not None:
        rows = rows.where(bulk.among(connection, source.c.subject, map(storable, subjects)))
    return [dict(row) for row in connection.execute(rows.order_by("subject", "number")).mappings()]


def kept_text(connection: Connection, run: Run, subjects: Collection[str]) -> dict[tuple[str, int], str]:
    """Return excerpts of any run on the stream, by the id of their finding and their place in it."""
    if not may_read(connection, tables.excerpts):
        return {}
    kept, found = tables.excerpts.c, tables.findings.c
    same = (kept.run_id == found.run_id) & (kept.subject == found.subject) & (kept.k == found.k)
    in_stream = kept.run_id.in_(select(tables.runs.c.id).where(tables.runs.c.stream_id == run.stream_id))
    wanted = bulk.among(connection, kept.subject, map(storable, subjects))
    rows = connection.execute(select(found.id, kept.place, kept.text).where(same, in_stream, wanted))
    return {(finding, place): text for finding, place, text in rows}


def review_figures(engine: Engine, run: Run) -> Row:
    """Return the run's row of `review_summary`, and the share confirmed for each sign."""
    with reading(engine) as connection:
        (summary,) = view_rows(connection, "review_summary", run.name)
        by_sign = query(connection, _BY_SIGN, run=run.name)
    return summary | {
        "confirmed_by_sign": {row["sign"]: float(row["confirmed"] / row["reviews"]) for row in by_sign}
    }
