"""Time every view, Grafana panel and part of the page on a large invented ledger in Postgres.

python benchmarks/dashboard.py postgresql://HOST/EMPTY_DATABASE [--subjects 100000]

A subject has 100 assessments on average, and every subject is put in the review queue.
A database that already holds the run is timed as it is.
"""

import argparse
import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sqlalchemy import Engine, text

from earlyrisk import shipped
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.queries import VIEWS, reading
from earlyrisk.ledger.reviews import take_next
from earlyrisk.ledger.runs import Run, list_runs, start_run
from earlyrisk.web.overview import overview
from earlyrisk.web.queue import queue
from earlyrisk.web.report import write_report
from earlyrisk.web.subjects import find_subjects, stories

START = 1_700_000_000
REPEATS = 3

# Assessments lie round by round, as a stream leaves them. Their indexes are built last, which is quicker.
FILL = """
SELECT setseed(0);
CREATE TEMPORARY TABLE people AS
SELECT 'subject' || substr(md5(i::text), 1, 12) AS subject,
       CASE WHEN i % 20 = 0 THEN 1050 ELSE 50 END AS rounds,
       (random() < 0.15)::integer AS label, random() AS luck, random() AS pace
FROM generate_series(1, :subjects) i;
ALTER TABLE assessments DROP CONSTRAINT assessments_pkey;
DROP INDEX assessments_post;
INSERT INTO assessments
SELECT :run, subject, k, 'post' || k, k, random(), 0.5, random(), random(), random(), k % 4, true, false,
       :start + k, :start + k, :start + k
FROM generate_series(1, 1050) k, LATERAL (SELECT subject FROM people WHERE rounds >= k OFFSET 0) writing;
ALTER TABLE assessments ADD PRIMARY KEY (run_id, subject, k);
CREATE UNIQUE INDEX assessments_post ON assessments (run_id, subject, post, content_hash);
INSERT INTO labels SELECT :stream, subject, label FROM people;
INSERT INTO states
SELECT :run, subject, 1, rounds, rounds, 0, 0, random(), 0.55 * luck + 0.4 * label, repeat('s', 500)::bytea,
       false
FROM people;
INSERT INTO findings (run_id, subject, k, id, score, post, received_at, committed_at, message)
SELECT :run, subject, k, subject, 0.9, 'post' || k, at - random(), at,
       json_build_object('id', subject, 'stream', 'large', 'run', 'large', 'subject', subject, 'k', k,
                         'score', 0.9, 'post', 'post' || k, 'time', now(), 'evidence', '[]'::json,
                         'padding', repeat('e', 500))
FROM people, LATERAL (SELECT 1 + floor(pace ^ 3 * rounds)::integer AS k, :start + 3000 * pace AS at) raised
WHERE 0.55 * luck + 0.4 * label >= 0.5;
INSERT INTO alerts
SELECT :stream, subject, id, run_id, k, score, post, message, received_at, committed_at,
       committed_at + random(), 'topic'
FROM findings;
INSERT INTO cases (stream_id, subject, alert_id, notices, last_run_id, last_k, covered, reviews, sign,
                   gravity, waiting_since)
SELECT :stream, subject, subject, 1, :run, 1, 0, 0,
       (ARRAY['active', 'self_harm', 'passive', 'past'])[gravity + 1], gravity, :start + 3000 * pace
FROM people, LATERAL (SELECT floor(5 * luck)::integer AS gravity) sign;
INSERT INTO batches
SELECT :run, 100, at - random(), at
FROM generate_series(1, :subjects) i, LATERAL (SELECT :start + i * 0.03 AS at) t
"""


def panel_queries(run: str, start: float, end: float) -> dict[str, str]:
    """Return the SQL of each Grafana panel and variable, filled in as Grafana fills it."""
    board = json.loads((shipped.SERVICES / "grafana/provisioning/dashboards/earlyrisk.json").read_text())
    values = {
        "${run:sqlstring}": f"'{run}'",
        "${__from}": f"{start * 1000:.0f}",
        "${__to}": f"{end * 1000:.0f}",
        "$__interval_ms": "5000",
    }
    queries = {variable["name"]: variable["query"] for variable in board["templating"]["list"]}
    queries |= {panel["title"]: target["rawSql"] for panel in board["panels"] for target in panel["targets"]}
    variables = re.compile("|".join(map(re.escape, values)))
    return {title: variables.sub(lambda found: values[found[0]], sql) for title, sql in queries.items()}


def build(engine: Engine, subjects: int) -> Run:
    run = start_run(engine, "large", None, "invented", "invented", "threshold:0.5")
    with engine.begin() as connection:
        connection.execute(
            text(FILL), {"subjects": subjects, "run": run.id, "stream": run.stream_id, "start": START}
        )
    with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")  # as autovacuum soon would
    return run


def show(name: str, job: Callable[[], object], repeats: int = REPEATS) -> None:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - began)
    print(f"{statistics.median(seconds):7.3f} s  (worst {max(seconds):.3f})  {name}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("db")
    parser.add_argument("--subjects", type=int, default=100_000)
    arguments = parser.parse_args()
    engine = open_ledger(arguments.db)
    run = next((run for run in list_runs(engine) if run.name == "large"), None) or build(
        engine, arguments.subjects
    )

    with reading(engine) as connection:

        def fetch(sql: str) -> object:
            return connection.execute(text(sql)).all()

        subject = find_subjects(connection, run, "alerts")["rows"][0]["subject"]
        for view in VIEWS:
            one = f"AND subject = '{subject}'" if view == "timelines" else ""
            show(f"view {view}", partial(fetch, f"SELECT * FROM {view} WHERE run = 'large' {one}"))
        for title, sql in panel_queries(run.name, START, START + 3600).items():
            show(f"panel {title}", partial(fetch, sql))
        show("page: overview, all its queries and intervals", lambda: overview(connection, run))
        show("page: the queue", lambda: queue(connection, run))
        show("page: taking the next person", lambda: take_next(engine, run, "benchmark"))
        for name in ("alerts", "fn", "all"):
            show(f"page: end of {name}", partial(find_subjects, connection, run, name, at="last"))
            show(f"page: search of {name}", partial(find_subjects, connection, run, name, "AB"))
        show("page: one subject", lambda: stories(connection, run, [subject], with_text=True))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        show("report", lambda: write_report(engine, [run], path, with_text=True), repeats=1)
        print(f"{path.stat().st_size / 1e6:7.1f} MB report")


if __name__ == "__main__":
    main()
