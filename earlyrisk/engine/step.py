"""The batch step. Every driver hands its rounds to `Step.assess`, so none can drift from another."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from random import SystemRandom
from typing import Protocol

from sqlalchemy import Engine

from earlyrisk.engine import scoring
from earlyrisk.errors import ServiceError
from earlyrisk.ledger.commit import Span, StaleError, commit, known_posts, stored_states
from earlyrisk.ledger.erasure import forgotten_among
from earlyrisk.ledger.runs import Run
from earlyrisk.monitor.fold import Advance, Arrival, Fold
from earlyrisk.monitor.model import Model
from earlyrisk.monitor.state import NEW, State
from earlyrisk.records import Rejection, digest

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

    def reject(self, arrival: Arrival, reason: str) -> None:
        round = arrival.round
        if self.topic_id:
            self.reject_message(arrival.partition, arrival.offset, reason, round.subject)
        else:
            identity = digest("", round.subject, round.id, str(arrival.content_hash))
            self.rejections.append(Rejection(identity, reason, round.subject))

    def reject_message(
        self, partition: int | None, offset: int | None, reason: str, subject: str | None = None
    ) -> None:
        identity = digest(self.topic_id, str(partition), str(offset))
        self.rejections.append(Rejection(identity, reason, subject, partition, offset))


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
            # 1. Read the states, then drop what the ledger has. In that order: a state that proves to be
            #    current at the commit then vouches for the list of known posts too.
            states = self._recall(batch, cached)
            # 2. Encode and fold.
            advances = self._advance(batch, states)
            # 3. Commit, only from the versions that were read.
            try:
                commit(self.ledger, self.run, advances, batch.rejections, batch.spans)
            except StaleError:
                cached = {}
                continue
            # 4. Write the cache.
            self._remember(advances)
            return advances
        raise ServiceError(f"other writers changed this batch's subjects {MAX_ATTEMPTS} times in a row")

    def _recall(self, batch: Batch, cached: dict[str, State]) -> dict[str, State]:
        """Return the states. Leave in the batch only rounds that are new, of subjects not forgotten."""
        keys = [(arrival.round.subject, arrival.round.id) for arrival in batch.arrivals]
        missing = {subject for subject, _ in keys if subject not in cached}
        with self.ledger.connect() as connection:
            states = cached | stored_states(connection, self.run.id, missing)
            known = known_posts(connection, self.run.id, [key for key in keys if key[0] in states])
            erased = forgotten_among(connection, [subject for subject in missing if subject not in states])
        fresh = []
        for key, arrival in zip(keys, batch.arrivals, strict=True):
            if key[0] in erased:
                continue
            arrival.content_hash = arrival.content_hash or arrival.round.content_hash()
            if key not in known:
                known[key] = arrival.content_hash
                fresh.append(arrival)
            elif known[key] != arrival.content_hash:
                batch.reject(arrival, f"the id {key[1]!r} is already that of a post with other content")
        batch.arrivals = fresh
        return states

    def _advance(self, batch: Batch, states: Mapping[str, State]) -> list[Advance]:
        subjects: dict[str, list[Arrival]] = {}
        for arrival in batch.arrivals:
            subjects.setdefault(arrival.round.subject, []).append(arrival)
        try:
            folded = scoring.score(self.model, subjects, states)
        except Exception as error:
            for culprit in scoring.blame(self.model, batch.arrivals, error):
                batch.reject(culprit, f"the model fails on the post {culprit.round.id!r}")
                batch.arrivals.remove(culprit)
            return self._advance(batch, states)
        version = SystemRandom().randrange(1, 2**63)
        return [
            self.fold.advance(states.get(subject, NEW), arrivals, scores, memory, version)
            for (subject, arrivals), (memory, scores) in zip(subjects.items(), folded, strict=True)
        ]

    def _remember(self, advances: Sequence[Advance]) -> None:
        if self.cache and advances:
            states = {advance.subject: advance.state for advance in advances}
            self.cache.write(states)
            with self.ledger.connect() as connection:  # `forget` may have run since the commit
                self.cache.drop(forgotten_among(connection, states))
