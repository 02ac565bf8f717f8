"""A run's results as JSON Lines, CSV or eRisk's files."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import Engine

from earlyrisk.collections.decisions import Decision, decision_lines
from earlyrisk.ledger.exports import SCORE_COLUMNS, run_outcomes, run_scores
from earlyrisk.ledger.results import run_alerts
from earlyrisk.ledger.runs import Run

_ALERT_COLUMNS = ("subject", "k", "score", "post", "time", "id", "run", "stream")
# Where a cell could begin, and a formula would.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@＝＋－＠])|^(?=[\t\r])""")


def decisions(ledger: Engine, run: Run) -> list[Decision]:
    return [Decision(row["subject"], row["k"], row["rounds"]) for row in run_outcomes(ledger, run)]


def exported(ledger: Engine, run: Run, what: str, as_csv: bool) -> Iterable[bytes]:
    """Return the lines of `alerts`, `scores` or `decisions`."""
    if what == "decisions":
        return [line.encode() for line in decision_lines(decisions(ledger, run))]
    rows = map(msgspec.to_builtins, run_alerts(ledger, run)) if what == "alerts" else run_scores(ledger, run)
    if as_csv:
        return csv_lines(_ALERT_COLUMNS if what == "alerts" else SCORE_COLUMNS, rows)
    encode = msgspec.json.Encoder().encode
    return (encode(row) + b"\n" for row in rows)


def csv_lines(columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """Yield CSV in which no text is a formula, whichever separator the spreadsheet expects."""
    line = io.StringIO()
    writer = csv.writer(line)
    for cells in chain([columns], ([_inert(row[column]) for column in columns] for row in rows)):
        writer.writerow(cells)
        yield line.getvalue().encode()
        line.seek(0)
        line.truncate()


def _inert(value: Any) -> Any:
    return _FORMULA.sub("'", value) if isinstance(value, str) else value
