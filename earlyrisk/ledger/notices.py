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
    handover = _Handover(connection, run, findings, known)
    changed: dict[str, Case] = {}
    alerts: list[tuple[Any, ...]] = []
    followups: list[tuple[Any, ...]] = []
    for finding in findings:
        r = finding.record
        case = changed.get(r.subject) or known.get(r.subject) or Case(run.stream_id, r.subject, r.id)
        own = case.last_run_id == run.id
        if case.notices and not (r.k > case.last_k if own else handover.is_news(finding, case)):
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


class _Handover:
    """Places a run's findings relative to the notices that other runs gave.

    Two runs may number a subject's rounds differently, so rounds are counted in a run that read both posts.
    """

    def __init__(
        self, connection: Connection, run: Run, findings: Sequence[Finding], cases: Mapping[str, Case]
    ) -> None:
        inherited = {subject for subject, case in cases.items() if case.last_run_id != run.id}
        self._own = _rounds_from_notice(connection, run.stream_id, run.id, inherited)
        unplaced, keys = inherited - self._own.keys(), defaultdict(list)
        for finding in findings:
            if finding.record.subject in unplaced:
                keys[cases[finding.record.subject].last_run_id].append(_key(finding))
        self._theirs: dict[str, dict[int, float | None]] = {}
        self._places: dict[RoundKey, int] = {}
        for other, wanted in keys.items():
            self._theirs |= _rounds_from_notice(connection, run.stream_id, other, {key[0] for key in wanted})
            self._places |= known_rounds(connection, other, wanted)

    def is_news(self, finding: Finding, case: Case) -> bool:
        """A finding that neither run can place is taken to be much later, so that it is told."""
        if times := self._own.get(case.subject):
            k = finding.record.k
        else:
            times, k = self._theirs.get(case.subject, {}), self._places.get(_key(finding), sys.maxsize)
        told = min(times, default=case.last_k)
        between = (time for at, time in times.items() if told < at <= k)
        last = reduce(aged, between, Report(told, case.last_written_at, case.last_sign))
        return k > told and is_due(last, Report(k, finding.written_at, finding.record.sign))


def _rounds_from_notice(
    connection: Connection, stream_id: int, run_id: int, subjects: set[str]
) -> dict[str, dict[int, float | None]]:
    """Return the times of a run's rounds, by k, from the post of each subject's last notice on.

    A subject is left out if the run has not read that post.
    """
    times: dict[str, dict[int, float | None]] = {}
    if subjects:
        case = tables.cases.c
        told, same, rounds = (tables.assessments.alias().c for _ in range(3))
        rows = connection.execute(
            select(rounds.subject, rounds.k, rounds.written_at)
            .where(bulk.owned(case.stream_id, stream_id), bulk.among(connection, case.subject, subjects))
            .where(told.run_id == case.last_run_id, told.subject == case.subject, told.k == case.last_k)
            .where(bulk.owned(same.run_id, run_id), same.subject == told.subject)
            .where(same.post == told.post, same.content_hash == told.content_hash)
            .where(rounds.run_id == same.run_id, rounds.subject == same.subject)
            .where(rounds.k.between(same.k, same.k + QUIET_ROUNDS))
            .order_by(rounds.k)
        )
        for subject, k, time in rows:
            times.setdefault(subject, {})[k] = time
    return times


def _key(finding: Finding) -> RoundKey:
    return finding.record.subject, finding.record.post, finding.content_hash
