"""Time every view, Grafana panel and request of the page on a large invented ledger.

python -m benchmarks.dashboard postgresql://HOST/EMPTY_DATABASE [--subjects 100000]
python -m benchmarks.dashboard FILE.db [--subjects 10000]

In Postgres a subject has 100 assessments on average, and in SQLite 21. Half of the subjects have an alert and
two follow-ups. The alert of each of those has been reviewed, and the follow-ups wait in the queue.
A database that already holds the run is timed as it is.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx
from sqlalchemy import Engine, text

from benchmarks.commands import measure
from earlyrisk import shipped
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.queries import VIEWS, reading
from earlyrisk.ledger.runs import list_runs, start_run
from tests.fixtures.scripted import play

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
WHERE luck >= 0.5;
INSERT INTO alerts
SELECT :stream, subject, id, run_id, k, score, post, message, received_at, committed_at,
       committed_at + random(), 'topic'
FROM findings;
INSERT INTO findings (run_id, subject, k, id, follows, score, post, received_at, committed_at, message)
SELECT run_id, subject, k + 10 * n, id || n, id, score, post, received_at + n, committed_at + n,
       jsonb_set(message::jsonb, '{follows}', to_jsonb(id))
FROM findings, generate_series(1, 2) n;
INSERT INTO followups
SELECT :stream, subject, 1 + right(id, 1)::int, id, run_id, k, message, committed_at, committed_at, 'topic'
FROM findings WHERE follows IS NOT NULL;
INSERT INTO cases (stream_id, subject, alert_id, notices, last_run_id, last_k, covered, reviews, sign,
                   gravity, waiting_since)
SELECT :stream, subject, id, 3, :run, k + 20, 0, 0,
       (ARRAY['active', 'self_harm', 'passive', 'past'])[k % 5 + 1], k % 5, committed_at
FROM alerts;
INSERT INTO batches
SELECT :run, 100, at - random(), at
FROM generate_series(1, :subjects) i, LATERAL (SELECT :start + i * 0.03 AS at) t
"""
REVIEW = (
    """INSERT INTO reviews (stream_id, subject, number, verdict, covers, sign, wait_seconds, reviewed_at)
    SELECT stream_id, subject, 1, CASE WHEN last_k % 2 = 0 THEN 'confirmed' ELSE 'unsure' END, 1, sign,
           last_k, waiting_since + 60000 * (last_k % 100)
    FROM cases""",
    "UPDATE cases SET covered = 1, reviews = 1",
)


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


def build(db: str, engine: Engine, subjects: int) -> None:
    if engine.dialect.name == "sqlite":
        histories = {f"subject{n}": [0.9 * (n % 2)] * 21 for n in range(subjects)}
        play(db, "large", histories, {subject: int(n % 7 == 0) for n, subject in enumerate(histories)})
    else:
        run = start_run(engine, "large", None, "invented", "invented", "threshold:0.5")
        with engine.begin() as connection:
            values = {"subjects": subjects, "run": run.id, "stream": run.stream_id, "start": START}
            connection.execute(text(FILL), values)
    with engine.begin() as connection:
        for statement in REVIEW:
            connection.execute(text(statement))
    if engine.dialect.name == "postgresql":
        with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")  # as autovacuum soon would


def show(name: str, job: Callable[[], object], repeats: int = REPEATS) -> None:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - began)
    print(f"{statistics.median(seconds):7.3f} s  (worst {max(seconds):.3f})  {name}", flush=True)


def views(db: str, engine: Engine) -> None:
    with reading(engine) as connection:
        subject = connection.scalar(text("SELECT min(subject) FROM alerts"))
        queries = {f"view {view}": f"SELECT * FROM {view} WHERE run = 'large'" for view in VIEWS}
        queries["view timelines"] += f" AND subject = '{subject}'"
        if engine.dialect.name == "postgresql":
            queries |= {
                f"panel {name}": sql for name, sql in panel_queries("large", START, START + 3600).items()
            }
        for name, sql in queries.items():
            show(name, lambda sql=sql: connection.execute(text(sql)).all())


def page(db: str, engine: Engine) -> None:
    command = [sys.executable, "-m", "earlyrisk", "dashboard", "--db", db, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, ExitStack() as ending:
        ending.callback(server.terminate)
        address, _, token = server.stdout.readline().strip().partition("?token=")
        client = httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)

        def get(topic: str) -> object:
            return client.get(
                f"{address}api/{topic}{'&' if '?' in topic else '?'}run=large"
            ).raise_for_status()

        def post(action: str, **fields: object) -> dict:
            return (
                client.post(f"{address}api/{action}", json={"run": "large", **fields})
                .raise_for_status()
                .json()
            )

        lists = [f"subjects?show={name}&at=last" for name in ("alerts", "reviewed", "fn", "all")]
        story = f"story?subject={post('next')['subject']}"
        for topic in (
            "status",
            "queue",
            story,
            "overview",
            "comparison",
            *lists,
            "subjects?show=all&search=B1",
        ):
            show(f"page {topic}", partial(get, topic))
        show("page next and review", lambda: post("review", verdict="unsure", **post("next")))


def commands(db: str, engine: Engine) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for command in ("status", "export alerts", "export followups", "export reviews", "report"):
            print(f"{measure(f'{command} --db {db}', folder, memory=False):>9}  {command}", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (views, page, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("db")
    parser.add_argument("--subjects", type=int, default=100_000)
    parser.add_argument("--only", nargs="*", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    db = arguments.db if "://" in arguments.db else str(Path(arguments.db).resolve())
    engine = open_ledger(db)
    if not list_runs(engine):
        build(db, engine, arguments.subjects)
    for name in arguments.only:
        parts[name](db, engine)


if __name__ == "__main__":
    main()
