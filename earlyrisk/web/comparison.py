"""Several runs side by side."""

from collections.abc import Sequence

from sqlalchemy import Connection

from earlyrisk.ledger.queries import Row, query
from earlyrisk.ledger.runs import Run
from earlyrisk.metrics.intervals import paired_test
from earlyrisk.web.overview import marks, performance
from earlyrisk.web.results_table import as_csv, as_latex

_LABELLED = "SELECT subject, label, rounds, k FROM subject_outcomes WHERE run = :run AND label IS NOT NULL"
_ONLY_ONE = """
    SELECT count(k) AS only_shadow, count(live_k) AS only_live
    FROM shadow_differences WHERE run = :run AND live_run = :live
"""


def comparison(connection: Connection, runs: Sequence[Run]) -> Row:
    """Group the runs that have seen the same labelled subjects, and test each against its group's first."""
    results = {run.name: performance(connection, run) for run in runs}
    groups: dict[frozenset[tuple[str, int, bool]], tuple[list[Row], dict[str, int]]] = {}
    unscored: dict[str, list[Row]] = {}
    for run in runs:
        result = results[run.name]
        if not result["metrics"]:
            unscored.setdefault(result["unscored"], []).append(marks(run))
            continue
        outcomes = query(connection, _LABELLED, run=run.name)
        alerts = {row["subject"]: row["k"] for row in outcomes if row["k"]}
        seen = frozenset((row["subject"], row["label"], row["rounds"] > 0) for row in outcomes)
        members, reference = groups.setdefault(seen, ([], alerts))
        if members:
            tests = paired_test(alerts, reference, {row["subject"]: row["label"] for row in outcomes})
            result["against_first"] = {key: test._asdict() for key, test in tests.items()}
        members.append(result)
    tables = [members for members, _ in groups.values()]
    shadows = [
        _shadowing(connection, results[shadow.name], results[live.name])
        for shadow in runs
        for live in runs
        if live.live and not shadow.live and live.stream_id == shadow.stream_id
    ]
    files = {"csv": as_csv(tables), "tex": as_latex(tables)}
    return {"groups": tables, "unscored": unscored, "shadows": shadows, **files}


def _shadowing(connection: Connection, shadow: Row, live: Row) -> Row:
    (counts,) = query(connection, _ONLY_ONE, run=shadow["run"], live=live["run"])
    brief = ("run", "unfinished", "posts")
    return counts | {
        "both": shadow["alerts"] - counts["only_shadow"],
        "shadow": {key: shadow[key] for key in brief},
        "live": {key: live[key] for key in brief},
    }
