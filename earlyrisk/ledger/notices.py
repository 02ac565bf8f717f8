"""From a run's findings to its stream's notices, which are what people are told.

Every run stores its own alerts and follow-ups. Those of a live run also become notices: a subject's first
is the stream's alert, and each later one a follow-up, whichever run found it.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple
from sqlalchemy import Connection, exists, select

from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.recall import RoundKey, known_rounds
from earlyrisk.monitor.fold import QUIET_ROUNDS, Finding, aged, is_due
from earlyrisk.monitor.state import Report
from earlyrisk.records import Alert, Followup, Sign, gravity

if TYPE_CHECKING:
    from earlyrisk.ledger.runs import Run


class Case(Struct):
    """A row of `tables.cases`."""

    stream_id: int
    subject: str
    alert_id: str
    notices: int = 0
    last_run_id: int = 0
    last_k: int = 0
    last_written_at: float | None = None
    last_sign: Sign | None = None
    covered: int = 0
    reviews: int = 0
    sign: Sign | None = None
    gravity: int = gravity(None)
    waiting_since: float | None = None
    taken_by: str | None = None
    taken_until: float | None = None
    taken_in: str | None = None

    def wait(self, sign: Sign | None, since: float) -> None:
        """Add a notice to those that await review."""
        self.sign = min(self.sign, sign, key=gravity)
        self.gravity = gravity(self.sign)
        self.waiting_since = self.waiting_since or since


def is_live(connection: Connection, run: Run) -> bool:
    """Ask the ledger, since `promote` changes roles under running workers."""
    return connection.scalar(select(tables.runs.c.role).where(tables.runs.c.id == run.id)) == "live"


def as_json(record: Struct) -> str:
    return msgspec.json.encode(record).decode()


def lock_cases(connection: Connection, stream_id: int, subjects: Sequence[str]) -> dict[str, Case]:
    own = tables.cases.c
    wanted = bulk.owned(own.stream_id, stream_id) & bulk.among(connection, own.subject, subjects)
    rows = connection.execute(select(tables.cases).where(wanted).order_by(own.subject).with_for_update())
    return {row.subject: Case(*row) for row in rows}


def store_findings(connection: Connection, run: Run, findings: Sequence[Finding], now: float) -> None:
    """Store findings that are in the order of their subjects and rounds."""
    rows, excerpts = [], []
    for finding in findings:
        r = finding.record
        follows = r.follows if isinstance(r, Followup) else None
        rows.append(
            (
                run.id,
                r.subject,
                r.k,
                r.id,
                follows,
                r.score,
                r.sign,
                r.post,
                finding.received_at,
                now,
                as_json(r),
            )
        )
        excerpts += [(run.id, r.subject, r.k, *excerpt) for excerpt in enumerate(finding.excerpts)]
    bulk.insert(connection, tables.findings, rows)
    bulk.insert(connection, tables.excerpts, excerpts)
    if findings and is_live(connection, run):
        _announce(connection, run, findings, now)


def announce_backlog(connection: Connection, run: Run, now: float) -> dict[str, int]:
    """Make notices of what a run found while it was not live. Return how many of each kind."""
    own, rounds = tables.findings.c, tables.assessments.c
    same_round = (rounds.run_id == own.run_id) & (rounds.subject == own.subject) & (rounds.k == own.k)
    untold = [~exists().where(table.c.id == own.id) for table in (tables.alerts, tables.followups)]
    rows = connection.execute(
        select(own.message, rounds.content_hash, rounds.written_at, own.received_at)
        .join_from(tables.findings, tables.assessments, same_round)
        .where(own.run_id == run.id, *untold)
        .order_by(own.subject, own.k)
    )
    decode = msgspec.json.Decoder(Alert).decode
    return _announce(connection, run, [Finding(decode(message), *rest) for message, *rest in rows], now)


def _announce(connection: Connection, run: Run, findings: Sequence[Finding], now: float) -> dict[str, int]:
    known = lock_cases(connection, run.stream_id, [finding.record.subject for finding in findings])
    places = _places_in_other_runs(connection, run, findings, known)
    times = _times_since_notice(connection, run, {subject for subject, *_ in places})
    changed: dict[str, Case] = {}
    alerts: list[tuple[Any, ...]] = []
    followups: list[tuple[Any, ...]] = []
    for finding in findings:
        r = finding.record
        case = changed.get(r.subject) or known.get(r.subject) or Case(run.stream_id, r.subject, r.id)
        if case.notices and not _is_news(finding, run, case, places, times.get(r.subject, {})):
            continue
        changed[r.subject] = case
        case.notices += 1
        case.last_run_id, case.last_k = run.id, r.k
        case.last_written_at, case.last_sign = finding.written_at, r.sign
        case.wait(r.sign, now)
        if case.notices == 1:
            alerts.append((run.stream_id, r.subject, r.id, run.id, r.k, r.score, r.post, as_json(r),
                           finding.received_at, now, None, None))  # fmt: skip
        else:
            message = as_json(Followup(*astuple(r)[: len(Alert.__struct_fields__)], follows=case.alert_id))
            followups.append(
                (run.stream_id, r.subject, case.notices, r.id, run.id, r.k, message, now, None, None)
            )
    # Of two writers that both take a subject for new, the second fails on the alert's key, and starts again.
    bulk.insert(connection, tables.alerts, alerts)
    bulk.insert(connection, tables.followups, followups)
    bulk.insert(connection, tables.cases, list(map(astuple, changed.values())), "update")
    return {"alerts": len(alerts), "followups": len(followups)}


def _is_news(
    finding: Finding, run: Run, case: Case, places: Mapping[RoundKey, int], times: Mapping[int, float]
) -> bool:
    """Whether to tell of a subject again. A run that reads old posts must not repeat another's notices."""
    if case.last_run_id == run.id:
        return finding.record.k > case.last_k
    k = places.get(_key(finding), sys.maxsize)
    between = (time for at, time in times.items() if at <= k)
    last = reduce(aged, between, Report(case.last_k, case.last_written_at, case.last_sign))
    return k > last.k and is_due(last, Report(k, finding.written_at, finding.record.sign))


def _places_in_other_runs(
    connection: Connection, run: Run, findings: Sequence[Finding], cases: Mapping[str, Case]
) -> dict[RoundKey, int]:
    """Return each finding's round as the run of the subject's last notice counts it, if it read that post."""
    keys = defaultdict(list)
    for finding in findings:
        if (case := cases.get(finding.record.subject)) and case.last_run_id != run.id:
            keys[case.last_run_id].append(_key(finding))
    return {
        key: k for other, wanted in keys.items() for key, k in known_rounds(connection, other, wanted).items()
    }


def _times_since_notice(connection: Connection, run: Run, subjects: set[str]) -> dict[str, dict[int, float]]:
    """Return the times of the rounds just after each subject's last notice, in the run that gave it."""
    times: dict[str, dict[int, float]] = defaultdict(dict)
    if subjects:
        case, rounds = tables.cases.c, tables.assessments.c
        rows = connection.execute(
            select(rounds.subject, rounds.k, rounds.written_at)
            .where(bulk.owned(case.stream_id, run.stream_id), bulk.among(connection, case.subject, subjects))
            .where(rounds.run_id == case.last_run_id, rounds.subject == case.subject)
            .where(
                rounds.k.between(case.last_k + 1, case.last_k + QUIET_ROUNDS), rounds.written_at.is_not(None)
            )
            .order_by(rounds.k)
        )
        for subject, k, time in rows:
            times[subject][k] = time
    return times


def _key(finding: Finding) -> RoundKey:
    return finding.record.subject, finding.record.post, finding.content_hash
