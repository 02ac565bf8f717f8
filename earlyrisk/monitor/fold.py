"""From a subject's state and newly scored rounds to assessments, an alert, follow-ups and the next state."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from earlyrisk.monitor.model import Reading
from earlyrisk.monitor.policies import Policy
from earlyrisk.monitor.state import Lead, Report, State
from earlyrisk.records import (
    Alert,
    Assessment,
    Evidence,
    Followup,
    Post,
    Round,
    Sign,
    Signals,
    Signs,
    digest,
    epoch,
    gravity,
    storable,
)

MAX_EVIDENCE = 3
MAX_EXCERPT = 2000
WEAKEST_EVIDENCE = 0.5  # as a share of the strongest's weight
QUIET_SECONDS = 24 * 3600  # between two reports of one subject, unless the second is graver
QUIET_ROUNDS = 10  # the same, where a post has no time and those between them do not show a day


class Arrival(Struct, gc=False):
    """A round on its way to the ledger. `readings` are filled in once, and survive a retried commit."""

    round: Round
    received_at: float
    partition: int | None = None
    offset: int | None = None
    content_hash: int = 0
    readings: Sequence[Reading] | None = None
    overtaken: bool = False  # it was rejected at first, and later rounds of its subject may have gone ahead


class Finding(Struct, frozen=True, gc=False):
    """A run's alert or follow-up, with what the ledger keeps of the round that raised it."""

    record: Alert
    content_hash: int
    written_at: float | None
    received_at: float
    excerpts: Sequence[str] = ()

    @property
    def report(self) -> Report:
        return Report(self.record.k, self.written_at, self.record.sign)


class Advance(Struct, frozen=True, gc=False):
    """One subject's part of a batch. `moved` says that a round came on another partition than the last."""

    subject: str
    read_version: int
    state: State
    arrivals: Sequence[Arrival]
    assessments: list[Assessment]
    findings: Sequence[Finding] = ()
    moved: bool = False


@dataclass(frozen=True)
class Fold:
    policy: Policy
    stream: str
    run: str
    run_uuid: str
    keep_text: bool = False

    def advance(
        self, state: State, arrivals: Sequence[Arrival], scores: Sequence[float], memory: bytes, version: int
    ) -> Advance:
        _, k, posts, unjudged, late, score, peak, held, alerted, latest, _, leads, reported, partition, _ = (
            astuple(state)
        )
        subject, policy = arrivals[0].round.subject, self.policy
        assessments, findings, moved = [], [], False
        for arrival, before, score in zip(arrivals, [state.score, *scores[:-1]], scores, strict=True):
            round, readings = arrival.round, arrival.readings or ()
            k += 1
            judged, is_late = False, arrival.overtaken and state.k > 0
            bar = policy.bar(k)
            own_bar = policy.followup_bar(k) if alerted else 0
            for post, reading in zip(round.posts, readings, strict=True):
                posts += 1
                if post.time is not None:
                    time = epoch(post.time)
                    if latest is not None and time < latest:
                        is_late = True
                    else:
                        latest = time
                if not reading.judged:
                    unjudged += 1
                    continue
                judged = True
                # A score can stay high long after the post that raised it, so a follow-up needs a new one.
                if (not alerted or own_risk(reading) >= own_bar) and _ranks(reading.weight, leads):
                    leads = strongest([*leads, self._lead(round, k, post, reading)])
            late += is_late
            if score > peak:
                peak = score
            if arrival.partition != partition and arrival.partition is not None:
                moved, partition = moved or partition is not None, arrival.partition
            signals, alert, followup = _highest(readings), None, None
            if reported:
                reported = aged(reported, written_at(round))
            if not alerted:
                counted = policy.counted(score, before, signals.risk)
                alerted, held = policy.decide(held, k, counted, signals, judged)
                if alerted:
                    alert = self.alert(subject, k, score, round.id, leads)
            elif leads and is_due(reported, Report(k, written_at(round), gravest(leads))):
                followup = self.followup(subject, k, score, round.id, leads)
            if record := alert or followup:
                texts = [lead.text or "" for lead in leads] if self.keep_text else ()
                findings.append(
                    Finding(record, arrival.content_hash, written_at(round), arrival.received_at, texts)
                )
                reported = findings[-1].report
            if alerted:
                leads = ()
            assessments.append(
                Assessment(subject, k, round.id, score, bar, signals, judged, is_late, alert, followup)
            )
        after = State(version, k, posts, unjudged, late, score, peak, held, alerted, latest, memory, leads,
                      reported, partition, state.moved or moved)  # fmt: skip
        return Advance(subject, state.version, after, arrivals, assessments, findings, moved)

    def alert(self, subject: str, k: int, score: float, post: str, leads: Sequence[Lead]) -> Alert:
        identity, evidence = digest(self.run_uuid, subject), tuple(lead.evidence for lead in leads)
        now = datetime.now(UTC)
        return Alert(identity, self.stream, self.run, subject, k, score, post, now, evidence, gravest(leads))

    def followup(self, subject: str, k: int, score: float, post: str, leads: Sequence[Lead]) -> Followup:
        alert_id, *fields = astuple(self.alert(subject, k, score, post, leads))
        return Followup(digest(alert_id, str(k)), *fields, follows=alert_id)

    def _lead(self, round: Round, k: int, post: Post, reading: Reading) -> Lead:
        start, end = reading.span
        evidence = Evidence(
            post.id or round.id,
            k,
            start,
            end,
            reading.signals,
            as_date(epoch(post.time) if post.time else None),
        )
        text = storable(post.content[start : min(end, start + MAX_EXCERPT)]) if self.keep_text else None
        return Lead(reading.weight, evidence, text)


def aged(last: Report, time: float | None) -> Report:
    """Return the last report after one more round, harmless or not, that was written at `time`."""
    if time is None or last.lapsed:
        return last
    start = last.clock if last.time is None else last.time
    if start is None:
        return replace(last, clock=time)
    return replace(last, lapsed=True) if _a_day_apart(start, time) else last


def is_due(last: Report | None, new: Report) -> bool:
    """Whether a follow-up is to be raised, given what was last reported of the subject."""
    if last is None or gravity(new.sign) < gravity(last.sign):
        return True
    if new.time is None or last.time is None:
        return last.lapsed or new.k - last.k >= QUIET_ROUNDS
    return _a_day_apart(last.time, new.time)


def _a_day_apart(one: float, other: float) -> bool:
    # In either direction, so that one post dated far ahead cannot silence all later ones.
    return abs(one - other) >= QUIET_SECONDS


def own_risk(reading: Reading) -> float:
    return reading.weight if reading.signals.risk is None else reading.signals.risk


def written_at(round: Round) -> float | None:
    time = round.posts[-1].time if round.posts else None
    return None if time is None else epoch(time)


def gravest(leads: Sequence[Lead]) -> Sign | None:
    each = (lead.evidence.signals.signs for lead in leads)
    return min((signs.gravest for signs in each if signs), key=gravity, default=None)


def as_date(seconds: float | None) -> datetime | None:
    """Dates at the calendar's very ends stand for no date, and may not fit in UTC."""
    return datetime.fromtimestamp(seconds, UTC) if seconds is not None and -6e10 < seconds < 2.5e11 else None


def _ranks(weight: float, leads: Sequence[Lead]) -> bool:
    if not leads:
        return True
    has_room = len(leads) < MAX_EVIDENCE or weight > leads[-1].weight
    return has_room and weight >= WEAKEST_EVIDENCE * leads[0].weight


def strongest(leads: list[Lead]) -> tuple[Lead, ...]:
    first, *rest = sorted(leads, key=lambda lead: -lead.weight)[:MAX_EVIDENCE]
    return (first, *[lead for lead in rest if lead.weight >= WEAKEST_EVIDENCE * first.weight])


def _highest(readings: Sequence[Reading]) -> Signals:
    if len(readings) == 1:
        return readings[0].signals
    columns = zip(*[astuple(reading.signals) for reading in readings], strict=True)
    return Signals(*[_most([value for value in column if value is not None]) for column in columns])


def _most(values: list[Any]) -> Any:
    if values and isinstance(values[0], Signs):
        return Signs(*[max(column) for column in zip(*map(astuple, values), strict=True)])
    return max(values, default=None)
