"""The batch step. Every driver hands its rounds to `Step.assess`, so none can drift from another."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from random import SystemRandom
from typing import Protocol

from sqlalchemy import Engine

from earlyrisk.engine import scoring
from earlyrisk.errors import ServiceError
from earlyrisk.ledger.commit import Span, StaleError, commit
from earlyrisk.ledger.erasure import forgotten_among
from earlyrisk.ledger.outbox import rejection_id
from earlyrisk.ledger.recall import known_rounds, stored_states
from earlyrisk.ledger.runs import Run
from earlyrisk.monitor.fold import Advance, Arrival, Fold
from earlyrisk.monitor.model import Model
from earlyrisk.monitor.state import NEW, State
from earlyrisk.records import Rejection, Round, digest

MAX_ATTEMPTS = 100


class Cache(Protocol):
    """A copy of the states. It may be stale or empty at any time."""

    def read(self, subjects: Collection[str]) -> dict[str, State]: ...

    def write(self, states: Mapping[str, State]) -> None: ...

    def drop(self, subjects: Collection[str]) -> None: ...


@dataclass
class Batch:
    arrivals: list[Arrival]
    rejections: list[Rejection] = field(default_factory=list)
    spans: Sequence[Span] = ()
    topic_id: str = ""
    retried: Collection[str] = ()  # the ids of the earlier rejections that these messages try again

    def reject(self, arrival: Arrival, reason: str) -> None:
        round = arrival.round
        if self.topic_id:
            self.reject_message(arrival.partition, arrival.offset, reason, round.subject)
        else:
            self.rejections.append(Rejection(round_rejection_id(round), reason, round.subject))

    def reject_message(
        self, partition: int | None, offset: int | None, reason: str, subject: str | None = None
    ) -> None:
        identity = rejection_id(self.topic_id, partition, offset)
        self.rejections.append(Rejection(identity, reason, subject, partition, offset))


def round_rejection_id(round: Round) -> str:
    """Identify a rejected round that came from no topic."""
    return digest("", round.subject, round.id, str(round.content_hash()))


@dataclass(frozen=True)
class Step:
    model: Model
    fold: Fold
    ledger: Engine
    run: Run
    cache: Cache | None = None

    def assess(self, batch: Batch) -> list[Advance]:
        """Commit the batch's new rounds. It is safe to repeat after any failure, and beside other writers."""
        subjects = {arrival.round.subject for arrival in batch.arrivals}
        cached = self.cache.read(subjects) if self.cache else {}
        for _ in range(MAX_ATTEMPTS):
            # 1. Read the states, then drop what the ledger has. The states come first, so that the
            #    version check at the commit also covers the known rounds.
            states = self._recall(batch, cached)
            # 2. Encode and fold.
            advances = self._advance(batch, states)
            # 3. Commit, only from the versions that were read.
            try:
                commit(self.ledger, self.run, advances, batch.rejections, batch.spans, batch.retried)
            except StaleError:
                cached = {}
                continue
            # 4. Write the cache.
            self._remember(advances)
            return advances
        raise ServiceError(f"other writers changed this batch's subjects {MAX_ATTEMPTS} times in a row")

    def _recall(self, batch: Batch, cached: dict[str, State]) -> dict[str, State]:
        """Return the states. Leave in the batch only new rounds and edits, of subjects not forgotten."""
        for arrival in batch.arrivals:
            arrival.content_hash = arrival.content_hash or arrival.round.content_hash()
        keys = [(each.round.subject, each.round.id, each.content_hash) for each in batch.arrivals]
        missing = {key[0] for key in keys if key[0] not in cached}
        with self.ledger.connect() as connection:
            states = cached | stored_states(connection, self.run.id, missing)
            known = known_rounds(connection, self.run.id, [key for key in keys if key[0] in states])
            erased = forgotten_among(connection, [subject for subject in missing if subject not in states])
        fresh: dict[tuple[str, str, int], Arrival] = {}
        for key, arrival in zip(keys, batch.arrivals, strict=True):
            if key not in known and key[0] not in erased:
                fresh.setdefault(key, arrival)
        batch.arrivals = list(fresh.values())
        return states

    def _advance(self, batch: Batch, states: Mapping[str, State]) -> list[Advance]:
        scored, failed = scoring.score(self.model, batch.arrivals, states)
        for arrival, cause in failed:
            batch.reject(arrival, f"the model fails on the post {arrival.round.id!r} ({cause})")
        if rejected := {id(arrival) for arrival, _ in failed}:
            batch.arrivals = [arrival for arrival in batch.arrivals if id(arrival) not in rejected]
        version = SystemRandom().randrange(1, 2**63)
        return [
            self.fold.advance(states.get(subject, NEW), arrivals, scores, memory, version)
            for subject, (arrivals, memory, scores) in scored.items()
        ]

    def _remember(self, advances: Sequence[Advance]) -> None:
        if self.cache and advances:
            states = {advance.subject: advance.state for advance in advances}
            self.cache.write(states)
            with self.ledger.connect() as connection:  # `forget` may have run since the commit
                self.cache.drop(forgotten_among(connection, states))
