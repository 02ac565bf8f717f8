"""The rules of a challenge: which round is open, which answers count, and the results."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any

import msgspec

from earlyrisk.challenge.answers import Answer
from earlyrisk.challenge.protocols import Protocol
from earlyrisk.challenge.rehearsal.replies import SPELLINGS
from earlyrisk.collections import Collection
from earlyrisk.collections.formats import threads
from earlyrisk.errors import InputError
from earlyrisk.metrics.decisions import baselines, evaluate
from earlyrisk.metrics.ranking import CHECKPOINTS, evaluate_ranking


class Refusal(Exception):
    """An answer that breaks the rules. Nothing of it is stored."""


@dataclass
class Record:
    """What one run has said."""

    rounds: int = 0
    alerts: dict[str, int] = field(default_factory=dict)
    scores: dict[int, dict[str, float]] = field(
        default_factory=dict
    )  # at each checkpoint, or the last before it

    def add(self, answers: dict[str, Answer]) -> None:
        self.rounds += 1
        for subject, answer in answers.items():
            if answer.decision:
                self.alerts.setdefault(subject, self.rounds)
        if scores := {subject: score for subject, (_, score) in answers.items() if score is not None}:
            self.scores |= {checkpoint: scores for checkpoint in CHECKPOINTS if checkpoint >= self.rounds}


class Contest:
    def __init__(self, collection: Collection, protocol: Protocol, runs: int) -> None:
        if collection.threaded and protocol.format is not threads:
            raise InputError(
                "this collection's rounds are threads: only --protocol discussions can serve them"
            )
        self.protocol = protocol
        self.records = [Record() for _ in range(runs)]
        self._labels = collection.labels
        self._waves = collection.waves()
        self._serials = count(1)
        self._k = 0
        self._fetched = False
        self._subjects = self._open_round()

    def fetch(self) -> bytes:
        self._fetched = True
        return self._reply

    def submit(self, run: int, body: bytes) -> None:
        if not self._fetched or self.over:
            raise Refusal("no round is open: it has not been fetched, or the task is over")
        if self.records[run].rounds == self._k:
            raise Refusal(f"run {run} has already answered this round")
        try:
            answers = self.protocol.answers.decode(body)
        except (msgspec.DecodeError, ValueError) as error:
            raise Refusal(str(error)) from None
        if answers.keys() != self._subjects:
            missing, unknown = len(self._subjects - answers.keys()), len(answers.keys() - self._subjects)
            raise Refusal(f"{missing} subjects of the first round are missing, and {unknown} are unknown")
        self.records[run].add(answers)
        if all(record.rounds == self._k for record in self.records):
            self._open_round()

    def results(self) -> dict[str, Any]:
        labels = self._labels
        runs = [
            {
                "alerts": len(record.alerts),
                "metrics": evaluate(record.alerts, labels) if labels else None,
                "rankings": [
                    {"rounds": k, **evaluate_ranking(scores, labels)}
                    for k, scores in record.scores.items()
                    if labels
                ],
            }
            for record in self.records
        ]
        totals = {"subjects": len(self._subjects), "rounds": self._k - 1}
        return {**totals, "runs": runs, "baselines": baselines(labels) if labels else {}}

    def _open_round(self) -> set[str]:
        """Move to the next round, and return its subjects."""
        rounds = list(next(self._waves, ()))
        spell, number = SPELLINGS[self.protocol.format.NAME], self.protocol.first_number + self._k
        self._reply = msgspec.json.encode([spell(round, number, next(self._serials)) for round in rounds])
        self._k += 1
        self.over = not rounds
        return {round.subject for round in rounds}
