"""Several runs side by side."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import labels
from earlyrisk.ledger.views import Row, query
from earlyrisk.metrics.intervals import paired_test
from earlyrisk.web.overview import performance
from earlyrisk.web.table_files import as_csv, as_latex


def comparison(connection: Connection, runs: Sequence[Run]) -> Row:
    """Group the runs that have the same labels, since only those can be compared, and test each against
    its group's first.
    """
    groups: dict[frozenset[tuple[str, int]], list[Run]] = {}
    for run in runs:
        known = select(labels.c.subject, labels.c.label).where(labels.c.stream_id == run.stream_id)
        groups.setdefault(
            frozenset((subject, label) for subject, label in connection.execute(known)), []
        ).append(run)
    unlabelled = groups.pop(frozenset(), [])
    tables = [_compare(connection, members, dict(gold)) for gold, members in groups.items()]
    return {
        "groups": tables,
        "unlabelled": [run.name for run in unlabelled],
        "csv": as_csv(tables),
        "tex": as_latex(tables),
    }


def _compare(connection: Connection, runs: Sequence[Run], gold: dict[str, int]) -> list[Row]:
    def alerts(run: Run) -> dict[str, int]:
        rows = query(connection, "SELECT subject, k FROM run_alerts WHERE run = :run", run=run.name)
        return {row["subject"]: row["k"] for row in rows}

    results = [performance(connection, run) for run in runs]
    reference = alerts(runs[0])
    for run, result in zip(runs[1:], results[1:], strict=True):
        tests = paired_test(alerts(run), reference, gold)
        result["against_first"] = {key: test._asdict() for key, test in tests.items()}
    return results
