"""Throughput and lag over a run's last day of work, in steps that suit a chart."""

from sqlalchemy import Connection

from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.views import Row, query

_SECONDS = 24 * 3600
_MAX_STEPS = 240
_COMMITS_PER_STEP = 4  # with fewer, a steady worker would look as if it stopped between commits

# Through the view, finding the newest commit would read all the others.
_SPAN = """
    SELECT min(committed_at - lag) AS first, max(committed_at) AS last, count(*) AS commits,
           min(committed_at) AS since
    FROM commits
    WHERE run = :run AND committed_at >= (SELECT max(committed_at) FROM batches WHERE run_id = :id) - :seconds
"""
_STEPS = """
    SELECT CAST(floor((committed_at - :first) / :width) AS integer) AS step,
           sum(posts) AS posts, avg(lag) AS mean_lag, max(lag) AS max_lag
    FROM commits WHERE run = :run AND committed_at >= :since GROUP BY 1
"""


def activity(connection: Connection, run: Run) -> list[Row]:
    """Return equal steps from the first post received to the last commit, idle ones included."""
    (span,) = query(connection, _SPAN, run=run.name, id=run.id, seconds=_SECONDS)
    if not span["commits"]:
        return []
    count = min(_MAX_STEPS, max(1, span["commits"] // _COMMITS_PER_STEP))
    first = min(span["first"], span["since"])  # a clock that was set back gives a negative lag
    width = (span["last"] - first + 1e-4) / count  # the margin keeps the last commit inside the last step
    rows = query(connection, _STEPS, run=run.name, since=span["since"], first=first, width=width)
    busy = {row.pop("step"): row for row in rows}
    steps = [busy.get(step, {"posts": 0, "mean_lag": None, "max_lag": None}) for step in range(count)]
    return [
        {"time": first + (step + 0.5) * width, "posts_per_second": row["posts"] / width, **row}
        for step, row in enumerate(steps)
    ]
