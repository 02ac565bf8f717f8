"""From a subject's state and newly scored rounds to assessments, at most one alert, and the next state."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from earlyrisk.monitor.model import Reading
from earlyrisk.monitor.policies import Policy
from earlyrisk.monitor.state import Lead, State
from earlyrisk.records import (
    Alert,
    Assessment,
    Evidence,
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


class Arrival(Struct, gc=False):
    """A round on its way to the ledger. `readings` are filled in once, and survive a retried commit."""

    round: Round
    received_at: float
    partition: int | None = None
    offset: int | None = None
    content_hash: int = 0
    readings: Sequence[Reading] | None = None


class Advance(Struct, frozen=True, gc=False):
    """One subject's part of a batch."""

    subject: str
    read_version: int
    state: State
    arrivals: Sequence[Arrival]
    assessments: list[Assessment]
    excerpts: Sequence[str] = ()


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
        _, k, posts, unjudged, late, score, peak, streak, alerted, latest, _, leads = astuple(state)
        subject = arrivals[0].round.subject
        assessments = []
        excerpts: list[str] = []
        for arrival, score in zip(arrivals, scores, strict=True):
            round, readings = arrival.round, arrival.readings or ()
            k += 1
            judged = is_late = False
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
                if not alerted and _ranks(reading.weight, leads):
                    evidence = Evidence(
                        post.id or round.id, k, *reading.span, reading.signals, _utc(post.time)
                    )
                    leads = _strongest([*leads, self._lead(reading.weight, evidence, post.content)])
            late += is_late
            peak = max(peak, score)
            streak = self.policy.streak(streak, k, score)
            alert = None
            if not alerted and streak >= self.policy.patience:
                alert = self._alert(round, k, score, leads)
                excerpts = [lead.text or "" for lead in leads] if self.keep_text else []
                alerted, leads = True, ()
            bar, signals = self.policy.bar(k), _highest(readings)
            assessments.append(Assessment(subject, k, round.id, score, bar, signals, judged, is_late, alert))
        after = State(version, k, posts, unjudged, late, score, peak, streak, alerted, latest, memory, leads)
        return Advance(subject, state.version, after, arrivals, assessments, excerpts)

    def _lead(self, weight: float, evidence: Evidence, content: str) -> Lead:
        end = min(evidence.end, evidence.start + MAX_EXCERPT)
        return Lead(weight, evidence, storable(content[evidence.start : end]) if self.keep_text else None)

    def _alert(self, round: Round, k: int, score: float, leads: Sequence[Lead]) -> Alert:
        identity = digest(self.run_uuid, round.subject)
        evidence = tuple(lead.evidence for lead in leads)
        now = datetime.now(UTC)
        return Alert(
            identity,
            self.stream,
            self.run,
            round.subject,
            k,
            score,
            round.id,
            now,
            evidence,
            gravest(evidence),
        )


def gravest(evidence: Sequence[Evidence]) -> Sign | None:
    return min(
        (each.signals.signs.gravest for each in evidence if each.signals.signs), key=gravity, default=None
    )


def _utc(time: datetime | None) -> datetime | None:
    """The calendar's first and last years stand for no date, and a change of zone there can overflow."""
    return datetime.fromtimestamp(epoch(time), UTC) if time and MINYEAR < time.year < MAXYEAR else None


def _ranks(weight: float, leads: Sequence[Lead]) -> bool:
    if not leads:
        return True
    has_room = len(leads) < MAX_EVIDENCE or weight > leads[-1].weight
    return has_room and weight >= WEAKEST_EVIDENCE * leads[0].weight


def _strongest(leads: list[Lead]) -> tuple[Lead, ...]:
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
