"""The challenge loop: fetch a round, commit it, answer it."""

import csv
import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from earlyrisk.challenge.connection import Connection, Served, Setback, persist
from earlyrisk.challenge.entrants import Team
from earlyrisk.errors import InputError

Emissions = dict[str, float | str | None]

_FIELDS = (
    "duration emissions cpu_energy gpu_energy ram_energy energy_consumed "
    "cpu_count gpu_count cpu_model gpu_model ram_total_size country_iso_code"
)

log = logging.getLogger(__name__)


def emissions(seconds: float, log: Path | None) -> Emissions:
    """Return the last row of CodeCarbon's log or, without one, the little that is known here."""
    if log is None:
        return {"duration": seconds, "cpu_count": os.cpu_count()}
    with log.open(encoding="utf-8", errors="replace", newline="") as file:
        rows = [row for row in csv.DictReader(file) if None not in row.values()]  # one may be half written
    if not rows or "emissions" not in rows[-1]:
        raise InputError(f"{log} has no complete row of CodeCarbon's measurements")
    return {field: _value(rows[-1].get(field, "")) for field in _FIELDS.split()}


def _value(cell: str) -> float | str | None:
    with suppress(ValueError):
        return int(cell) if cell.isdecimal() else float(cell)
    return cell or None


def take_part(
    connection: Connection, team: Team, save: Path | None = None, energy_log: Path | None = None
) -> None:
    """Answer every round to the end. A round is committed before any answer to it leaves."""
    protocol = connection.protocol
    served = connection.fetch()
    while served:
        started = time.perf_counter()
        k = served.number - protocol.first_number + 1
        untouched = not team.has_assessed(k)  # or else an earlier process may have answered part of it
        team.assess(k, served.rounds)
        cost = emissions(time.perf_counter() - started, energy_log)
        if save:
            _save(save, served)
        alerts = [sum(answer.decision for answer in entrant.answers.values()) for entrant in team.entrants]
        log.info("round %d: %d subjects, alerts by run %s", served.number, len(served.rounds), alerts)
        bodies = [protocol.answers.encode(entrant.answers, cost) for entrant in team.entrants]
        served = _deliver(connection, served.number, bodies, untouched)
    team.mark(unfinished=False)


def _deliver(connection: Connection, number: int, bodies: Sequence[bytes], untouched: bool) -> Served | None:
    """Send each run's answer until the server moves on, and return its next round.

    An answer does not name its round. Once it is unknown which runs the server has, any POST may be the
    one that opens the next round, and a further one would be taken for that round. So from then on, a
    GET follows every POST.
    """
    unsent = dict(enumerate(bodies))

    def attempt() -> Served | None:
        nonlocal untouched
        setbacks = []
        for run in list(unsent):
            try:
                connection.submit(run, unsent[run])
                del unsent[run]
            except Setback as setback:
                setbacks.append(str(setback))
                if untouched:
                    log.warning("round %d: %s", number, setback)
                untouched = False
            if unsent and not untouched and _moved_on(served := connection.fetch(), number):
                return served
        if not unsent and _moved_on(served := connection.fetch(), number):
            return served
        waiting = f"it has {len(bodies)} runs' answers, so the team may be registered for more (--runs)"
        raise Setback(f"the server stays in round {number}: {'; '.join(setbacks) or waiting}")

    return persist(attempt, connection.patience)


def _moved_on(served: Served | None, number: int) -> bool:
    return served is None or served.number != number


def _save(folder: Path, served: Served) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = folder / ".partial"
    partial.write_bytes(served.body)
    partial.replace(folder / f"round_{served.number}.json")
