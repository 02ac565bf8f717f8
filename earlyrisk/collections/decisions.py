"""eRisk's file of decisions: a line of `<subject> <0|1> <delay>` for each subject."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from earlyrisk.collections.gold import SUBJECT_NAMES
from earlyrisk.collections.lists import open_file, open_list
from earlyrisk.collections.values import BadValue, as_count, as_id, quoted
from earlyrisk.errors import InputError

_FIELDS = {"subject": SUBJECT_NAMES, "decision": ("decision", "alert"), "delay": ("delay", "k", "latency")}


class Decision(NamedTuple):
    subject: str
    k: int | None  # the round of the alert
    rounds: int


def read_decisions(path: Path) -> dict[str, int | None]:
    """Return the round of each subject's alert, or None where there is no alert."""
    alerts: dict[str, int | None] = {}
    for source in open_file(path):
        document = open_list(source, _FIELDS)
        with document.placing_errors():
            for record in document:
                subject, k = as_id(record["subject"], "the subject"), _alert(record)
                if alerts.setdefault(subject, k) != k:
                    raise BadValue(f"{quoted(subject)} has another decision on an earlier line")
    if not alerts:
        raise InputError(f"{path} holds no decisions")
    return alerts


def decision_lines(decisions: Iterable[Decision]) -> Iterator[str]:
    """Without an alert, the delay is the whole history."""
    for subject, k, rounds in decisions:
        yield f"{one_word(subject)} {int(k is not None)} {k or rounds}\n"


def one_word(subject: str) -> str:
    if subject.split() != [subject]:
        raise InputError(
            f"eRisk's files cannot hold the id {subject!r}, which has white space; export alerts instead"
        )
    return subject


def _alert(record: dict[str, str]) -> int | None:
    decision = as_count(record["decision"], "the decision")
    if decision > 1:
        raise BadValue(f"the decision is {decision}, not 0 or 1")
    if not decision:
        return None
    if k := as_count(record["delay"], "the delay"):
        return k
    raise BadValue(
        "an alert's delay is 0, but it counts the rounds seen, from 1; a server's sequence is one less"
    )
