"""A rehearsal's rules: what each round holds, which answers count, and the results."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from heapq import merge
from itertools import count
from typing import Any
from zlib import crc32

import msgspec

from earlyrisk.challenge.protocols import Answer, Protocol
from earlyrisk.collections import Collection
from earlyrisk.collections.formats import mentalriskes, threads, writings
from earlyrisk.errors import InputError
from earlyrisk.metrics.decisions import baselines, evaluate
from earlyrisk.metrics.ranking import CHECKPOINTS, evaluate_ranking
from earlyrisk.records import Post, Round
from earlyrisk.text.clean import ENTITY

Item = dict[str, Any]

_UNDATED = datetime.fromtimestamp(0, UTC)
_NAMED = {"&": " amp;", "<": " lt;", ">": " gt;"}


def break_entities(text: str) -> str:
    """Spell a text as eRisk's server does: after four spaces, and with a space for each entity's `&`."""

    def entity(match: re.Match[str]) -> str:
        return _NAMED.get(match[0], f" #{ord(match[0])};") if match[0].isprintable() else match[0]

    # Text that only looks like an entity has its semicolon escaped, so that it comes back as it was.
    padded = re.sub(ENTITY, lambda match: f"{match[0][:-1]} #59;", f"    {text}")
    return re.sub("[&<>\xa1-\U0010ffff]", entity, padded)


def _writing(round: Round, number: int, serial: int) -> Item:
    (post,) = round.posts
    return {
        "id": serial,
        "number": number,
        "nick": round.subject,
        "redditor": crc32(round.subject.encode()),
        "title": break_entities(post.title),
        "content": break_entities(post.text),
        "date": _stamp(post.time).replace("+00:00", "+0000"),
    }


def _message(round: Round, number: int, serial: int) -> Item:
    (post,) = round.posts
    date = f"{post.time or _UNDATED:%Y-%m-%d %H:%M:%S}"
    return {
        "id_message": serial,
        "nick": round.subject,
        "round": number,
        "message": post.content,
        "date": date,
    }


def _thread(round: Round, number: int, serial: int) -> Item:
    """The subject opened the thread if their first post has a title, or if nobody else wrote."""
    own, others = _dated(round.posts), _dated(round.context)
    openers = own if own and (own[0][0].title or not others) else others
    opening, opened = openers.pop(0) if openers else (Post("unknown", ""), None)
    return {
        "submissionId": f"s{serial}",
        "author": opening.subject,
        "date": _stamp(opened),
        "title": opening.title,
        "body": opening.text,
        "number": number,
        "targetSubject": round.subject,
        "comments": [
            {
                "commentId": f"s{serial}c{place}",
                "author": post.subject,
                "date": _stamp(time),
                "body": post.content,
                "parent": f"s{serial}",
            }
            for place, (post, time) in enumerate(merge(own, others, key=lambda pair: pair[1] or _UNDATED))
        ],
    }


def _dated(posts: Sequence[Post]) -> list[tuple[Post, datetime | None]]:
    """An undated post keeps its place behind the one before it."""
    times: list[datetime | None] = []
    for post in posts:
        times.append(post.time or next(reversed(times), None))
    return list(zip(posts, times, strict=True))


def _stamp(time: datetime | None) -> str:
    return (time or _UNDATED).isoformat(timespec="milliseconds")


# By the name of the format that reads them back.
SPELLINGS: dict[str, Callable[[Round, int, int], Item]] = {
    writings.NAME: _writing,
    threads.NAME: _thread,
    mentalriskes.NAME: _message,
}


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
