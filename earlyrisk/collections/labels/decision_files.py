"""eRisk's decisions: one file of `<subject> <0|1> <delay>` lines, or the ten chunk files of 2017-2018."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from earlyrisk.collections.files.source import Source
from earlyrisk.collections.files.walking import walk
from earlyrisk.collections.labels.gold import SUBJECT_NAMES
from earlyrisk.collections.labels.subject_lists import open_file, open_list
from earlyrisk.collections.report import Report
from earlyrisk.collections.values import BadValue, as_count, as_id, quoted
from earlyrisk.errors import InputError
from earlyrisk.files import private_file

_FIELDS = {"subject": SUBJECT_NAMES, "decision": ("decision", "alert"), "delay": ("delay", "k", "latency")}

CHUNKS = range(1, 11)
WAIT, RISK, NO_RISK = 0, 1, 2
COUNTS = "writings-per-subject"

_NAME = re.compile(r"(.+)_(10|[1-9])\.txt", re.IGNORECASE)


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


def delay(count: int, chunk: int) -> int:
    """Return how many of a subject's writings have been released by a chunk, as the organisers count."""
    return count if chunk == CHUNKS[-1] else count // len(CHUNKS) * chunk


def write_chunks(folder: Path, team: str, decisions: Sequence[Decision]) -> None:
    """Write the ten files and the counts. An alert falls in the first chunk that releases its round."""

    def code(decision: Decision, chunk: int) -> int:
        if decision.k is not None and (decision.k <= delay(decision.rounds, chunk) or chunk == CHUNKS[-1]):
            return RISK
        return NO_RISK if chunk == CHUNKS[-1] else WAIT

    subjects = [one_word(decision.subject) for decision in decisions]
    files = {f"{team}_{chunk}.txt": [code(decision, chunk) for decision in decisions] for chunk in CHUNKS}
    files[f"{COUNTS}.txt"] = [decision.rounds for decision in decisions]
    for name, numbers in files.items():
        lines = (f"{subject}\t\t{number}\n" for subject, number in zip(subjects, numbers, strict=True))
        with private_file(folder / name) as file:
            file.write("".join(lines).encode())


def read_chunks(folder: Path, counts: Path | None, near: Path) -> dict[str, int | None]:
    """Return each subject's delay, or None. Counts that are not named lie in the folder or under `near`."""
    codes = _read_codes(folder)
    counts = counts or _find_counts(folder, near)
    (totals,) = (_read_numbers(source, "count") for source in open_file(counts))
    alerts: dict[str, int | None] = {}
    for subject in dict.fromkeys(subject for chunk in CHUNKS for subject in codes[chunk]):
        chunk = next((chunk for chunk in CHUNKS if codes[chunk].get(subject, WAIT) != WAIT), None)
        if chunk is None:
            raise InputError(f"{folder}: {quoted(subject)} has no final code, 1 or 2, by the tenth chunk")
        if subject not in totals:
            raise InputError(f"{counts} has no count for {quoted(subject)}")
        # Under ten writings the organisers' formula gives 0, but an alert has seen one.
        alerts[subject] = max(1, delay(totals[subject], chunk)) if codes[chunk][subject] == RISK else None
    return alerts


def _read_codes(folder: Path) -> Mapping[int, Mapping[str, int]]:
    teams: dict[str, dict[int, dict[str, int]]] = {}
    for source in walk(folder, Report()):
        if match := _NAME.fullmatch(source.path.name):
            team = str(source.path.parent / match[1])
            teams.setdefault(team, {})[int(match[2])] = _read_numbers(source, "code", (WAIT, RISK, NO_RISK))
    if len(teams) != 1:
        found = ", ".join(teams) or "none"
        raise InputError(f"{folder} must hold one system's NAME_1.txt to NAME_10.txt; it has: {found}")
    ((team, codes),) = teams.items()
    if missing := [f"{Path(team).name}_{chunk}.txt" for chunk in CHUNKS if chunk not in codes]:
        raise InputError(f"{folder} lacks {', '.join(missing)}")
    return codes


def _read_numbers(source: Source, field: str, allowed: Iterable[int] | None = None) -> dict[str, int]:
    document = open_list(source, {"subject": SUBJECT_NAMES, field: (field,)})
    numbers: dict[str, int] = {}
    with document.placing_errors():
        for record in document:
            subject, number = as_id(record["subject"], "the subject"), as_count(record[field], f"the {field}")
            if allowed and number not in allowed:
                raise BadValue(f"the {field} is {number}, not one of {allowed}")
            if numbers.setdefault(subject, number) != number:
                raise BadValue(f"{quoted(subject)} has another {field} on an earlier line")
    return numbers


def _find_counts(folder: Path, near: Path) -> Path:
    found = sorted(folder.glob(f"{COUNTS}*")) or sorted(
        [*near.glob(f"{COUNTS}*"), *near.glob(f"*/{COUNTS}*")]
    )
    if len(found) != 1:
        choices = "".join(f"\n  {path}" for path in found)
        raise InputError(f"chunk files need each subject's number of writings: give --counts FILE{choices}")
    return found[0]
