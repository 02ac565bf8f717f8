"""What MentalRiskES asks a team to report of its computing."""

import csv
import os
from contextlib import suppress
from pathlib import Path

from earlyrisk.errors import InputError

Emissions = dict[str, float | str | None]

_FIELDS = (
    "duration emissions cpu_energy gpu_energy ram_energy energy_consumed "
    "cpu_count gpu_count cpu_model gpu_model ram_total_size country_iso_code"
)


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
