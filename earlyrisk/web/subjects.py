"""Single subjects: finding them, and the story of each."""

import json
import unicodedata
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, bindparam, column, select, table, text

from earlyrisk.ledger.queries import Row, query
from earlyrisk.ledger.reviews import kept_text, reviews_of
from earlyrisk.ledger.runs import Run
from earlyrisk.records import SIGN_COUNTS_FROM, SIGNS, Alert, Evidence, Signs, epoch, gravity, storable
from earlyrisk.web.queue import with_holder

PAGE_SIZE = 25
MAX_UNREPORTED = 10

# Each list is in the order of `major`, `minor` and `subject`.
_ALERTED = """
    SELECT subject, label, k, score, committed_at, -committed_at AS major, -score AS minor
    FROM run_alerts WHERE run = :run
"""
_EVERYONE = """
    SELECT subject, label, k, peak AS score, NULL AS committed_at, {} AS major, 0 AS minor
    FROM subject_outcomes WHERE run = :run
"""
_REVIEWED = (
    "SELECT subject, max(reviewed_at) AS reviewed_at FROM run_reviews WHERE run = :run GROUP BY subject"
)
LISTS = {
    "alerts": _ALERTED,
    "tp": f"{_ALERTED} AND label = 1",
    "fp": f"{_ALERTED} AND label = 0",
    "unlabelled": f"{_ALERTED} AND label IS NULL",
    "reviewed": f"""
        SELECT subject, label, k, score, committed_at, -reviewed_at AS major, 0 AS minor
        FROM ({_ALERTED}) alerted JOIN ({_REVIEWED}) reviewed USING (subject)
    """,
    "fn": f"{_EVERYONE.format('-coalesce(peak, -1)')} AND label = 1 AND k IS NULL",
    "all": _EVERYONE.format("length(subject)"),  # an id comes before the longer ones that contain it
}
_ALSO = "SELECT 1 FROM run_alerts other WHERE other.run = :without AND other.subject = listed.subject"
_ORDER = "major, minor, subject"
_QUEUE = table("review_queue", column("run"), column("subject"), column("reviews"))
_COLUMNS = ("subject", "label", "k", "score", "committed_at")
_TIMELINE = ("k", "score", "threshold", "risk", "depression", "stress", "severity", *SIGNS)

# A page is the rows after or before a row, not a number, so that new rows cannot push old ones into it.
_Place = tuple[Literal["after", "before"], float, float, str]


def find_subjects(
    connection: Connection, run: Run, show: str, search: str = "", without: str = "", at: str = ""
) -> Row:
    """Return a page of one of `LISTS`, less those whom the run named `without` alerted.

    `search` is any part of an id. `at` is "last", or an earlier answer's `next` or `previous`.
    """
    listed = f"FROM ({LISTS[show]}) listed WHERE true"
    values: Row = {"run": run.name, "without": without}
    if without:
        listed += f" AND NOT EXISTS ({_ALSO})"
    if search:
        # Neither database compares Unicode forms, so the ids are matched here and handed back.
        wanted, ids = _plain(search), connection.scalars(text(f"SELECT subject {listed}"), values)
        values["found"] = json.dumps([subject for subject in ids if wanted in _plain(subject)])
        each = "json_each" if connection.dialect.name == "sqlite" else "json_array_elements_text"
        listed += f" AND subject IN (SELECT value FROM {each}(:found))"

    side, values["major"], values["minor"], subject = _place(at) or (None, 0, 0, "")
    values["subject"] = storable(subject)
    earlier = f"({_ORDER}) {'<=' if side == 'after' else '<'} (:major, :minor, :subject)"
    counts = text(f"SELECT count(*), count(*) FILTER (WHERE {earlier}) {listed}")
    total, passed = connection.execute(counts, values).one()
    before = {"after": passed, "before": passed - PAGE_SIZE}.get(side or "", total if at == "last" else 0)
    before = max(0, before if before < total else total - PAGE_SIZE)

    rows = query(
        connection, f"SELECT * {listed} ORDER BY {_ORDER} LIMIT {PAGE_SIZE} OFFSET {before}", **values
    )
    ends = {"previous": ("before", 0), "next": ("after", -1)} if rows else {}
    key = itemgetter("major", "minor", "subject")
    places = {name: json.dumps([side, *key(rows[end])]) for name, (side, end) in ends.items()}
    return {"rows": with_verdicts(connection, run, rows), "total": total, "before": before, **places}


def whole_list(connection: Connection, run: Run, show: str) -> list[Row]:
    return query(connection, f"SELECT * FROM ({LISTS[show]}) listed ORDER BY {_ORDER}", run=run.name)


def with_verdicts(connection: Connection, run: Run, rows: Sequence[Row]) -> list[Row]:
    """Return rows of a list as the page shows them, each with its subject's latest verdict."""
    subjects = [row["subject"] for row in rows] if len(rows) <= PAGE_SIZE else None
    reviews = sorted(reviews_of(connection, run, subjects), key=itemgetter("number"))
    verdicts = {review["subject"]: review["verdict"] for review in reviews}
    waiting = select(_QUEUE.c.subject).where(_QUEUE.c.run == run.name, _QUEUE.c.reviews > 0)
    again = set(
        connection.scalars(waiting if subjects is None else waiting.where(_QUEUE.c.subject.in_(subjects)))
    )
    return [
        {key: row[key] for key in _COLUMNS}
        | {"verdict": verdicts.get(row["subject"]), "waiting_again": row["subject"] in again}
        for row in rows
    ]


def _plain(words: str) -> str:
    """Drop differences of case and of Unicode form. The page does the same to search a report."""
    return unicodedata.normalize("NFKD", words).lower().upper()


def _place(at: str) -> _Place | None:
    try:
        return msgspec.json.decode(at, type=_Place)
    except msgspec.DecodeError:
        return None


def stories(connection: Connection, run: Run, subjects: Sequence[str], *, with_text: bool) -> dict[str, Row]:
    """Return the outcome, timeline (by column), reasons and reviews of each subject whom the run knows."""
    subjects = [storable(subject) for subject in subjects]

    def rows(view: str, columns: str = "*", order: str = "subject") -> dict[str, list[Row]]:
        sql = f"SELECT {columns} FROM {view} WHERE run = :run AND subject IN :subjects ORDER BY {order}"
        wanted: Any = bindparam("subjects", subjects, expanding=True)
        found = connection.execute(text(sql).bindparams(wanted, run=run.name)).mappings()
        return {subject: list(map(dict, own)) for subject, own in groupby(found, itemgetter("subject"))}

    outcomes, queued = rows("subject_outcomes"), rows("review_queue")
    timelines = rows(
        "timelines", ", ".join(("subject", "post", "written_at", "judged", *_TIMELINE)), "subject, k"
    )
    alerts, followups = rows("run_alerts"), rows("run_followups", order="subject, k")
    # A reviewer judges all that the stream has told of a person, whichever run raised it.
    notices = rows("stream_notices", order="subject, number") if run.live else {}
    texts = kept_text(connection, run, subjects) if with_text else {}
    reviews: dict[str, list[Row]] = {}
    for review in sorted(reviews_of(connection, run, subjects), key=itemgetter("number"), reverse=True):
        reviews.setdefault(review["subject"], []).append(review if with_text else review | {"note": None})

    found = {}
    for subject in outcomes.keys() | notices.keys():
        rounds, told, own = timelines.get(subject, []), notices.get(subject, []), alerts.get(subject, [])
        covered = max((review["covers"] for review in reviews.get(subject, [])), default=0)
        dates = {each["k"]: each["written_at"] for each in rounds}
        reasons = [
            _reason(row, texts, dates if row.get("raised_by", run.name) == run.name else {})
            | {
                "follows": row.get("number", place + 1) > 1,
                "reviewed": row.get("number", covered + 1) <= covered,
            }
            for place, row in enumerate(told or own + followups.get(subject, []))
        ]
        found[subject] = outcomes.get(subject, [{"subject": subject, "rounds": 0}])[0] | {
            "timeline": _by_column(rounds) if rounds else None,
            "alert": _marks(own[0]) if own else None,
            "followups": [row["k"] for row in followups.get(subject, [])],
            "reasons": sorted(
                reasons, key=lambda reason: (gravity(reason["sign"]), -reason["raised_at"], -reason["k"])
            ),
            "unreported": _unreported(rounds, own + followups.get(subject, [])),
            "notices": len(told),
            "reviews": reviews.get(subject, []),
            "queued": with_holder(queued[subject][0]) if subject in queued else None,
        }
    return found


def _unreported(rounds: Sequence[Row], findings: Sequence[Row]) -> Row:
    """Return the gravest rounds after the alert that scored high, but too soon to raise a follow-up."""
    reported = {finding["k"] for finding in findings}
    found: list[Row] = []
    for each in rounds[min(reported, default=len(rounds)) :]:
        risk = each["score"] if each["risk"] is None else each["risk"]
        if each["judged"] and each["k"] not in reported and risk >= (each["threshold"] or 0.5):
            sign = None if each["active"] is None else Signs(**{sign: each[sign] for sign in SIGNS}).gravest
            found.append(
                {key: each[key] for key in ("k", "post", "written_at")} | {"risk": risk, "sign": sign}
            )
    found.sort(key=lambda each: (gravity(each["sign"]), -each["k"]))
    return {"total": len(found), "rounds": found[:MAX_UNREPORTED]}


def _by_column(rounds: Sequence[Row]) -> Row:
    columns = {key: [each[key] for each in rounds] for key in _TIMELINE}
    return {key: values for key, values in columns.items() if values.count(None) < len(values)}


def _marks(row: Row) -> Row:
    """Return where an alert and its evidence lie on the timeline."""
    alert = msgspec.json.decode(row["message"], type=Alert)
    return {"k": alert.k, "score": alert.score, "evidence": [evidence.k for evidence in alert.evidence]}


def _reason(row: Row, texts: dict[tuple[str, int], str], dates: dict[int, float | None]) -> Row:
    alert = msgspec.json.decode(row["message"], type=Alert)
    passages = [
        _passage(evidence, dates.get(evidence.k)) | {"text": texts.get((alert.id, place))}
        for place, evidence in enumerate(alert.evidence)
    ]
    return {
        **{key: getattr(alert, key) for key in ("id", "run", "k", "score", "sign")},
        "raised_at": row["committed_at"],
        "evidence": sorted(passages, key=lambda passage: gravity(passage["sign"])),
    }


def _passage(evidence: Evidence, round_date: float | None) -> Row:
    """Alerts of older ledgers hold no post's date, so their round's stands in."""
    signs = evidence.signals.signs
    return {
        **{key: getattr(evidence, key) for key in ("post", "k", "start", "end")},
        "written_at": epoch(evidence.time) if evidence.time else round_date,
        "sign": signs.gravest if signs else None,
        "signs": [
            sign
            for sign in SIGNS
            if signs and (sign == signs.gravest or getattr(signs, sign) >= SIGN_COUNTS_FROM)
        ],
    }
