"""Roles for runs, each run's own findings, follow-ups, reviews, edits, signs, retention and deliveries."""

import json
import re
from datetime import UTC, datetime
from hashlib import blake2b
from itertools import groupby

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

FOLLOWUP_CONTENT = "stream_id, subject, number, id, run_id, k, message, committed_at"

# An ID is text that sorts by code point on both databases.
TABLES = """
CREATE TABLE bars (
    run_id integer NOT NULL REFERENCES runs (id), k integer NOT NULL, threshold double precision,
    PRIMARY KEY (run_id, k)
);
CREATE TABLE findings (
    run_id integer NOT NULL REFERENCES runs (id), subject ID NOT NULL, k integer NOT NULL,
    id text NOT NULL, follows text, score double precision NOT NULL, sign text, post ID NOT NULL,
    received_at double precision NOT NULL, committed_at double precision NOT NULL, message text NOT NULL,
    PRIMARY KEY (run_id, subject, k)
);
CREATE UNIQUE INDEX findings_alert ON findings (run_id, subject) WHERE follows IS NULL;
CREATE TABLE followups (
    stream_id integer NOT NULL REFERENCES streams (id), subject ID NOT NULL, number integer NOT NULL,
    id text NOT NULL, run_id integer NOT NULL REFERENCES runs (id), k integer NOT NULL,
    message text NOT NULL, committed_at double precision NOT NULL,
    published_at double precision, published_to text,
    PRIMARY KEY (stream_id, subject, number), UNIQUE (id)
);
CREATE INDEX followups_outbox ON followups (stream_id) WHERE published_to IS NULL;
CREATE TABLE cases (
    stream_id integer NOT NULL REFERENCES streams (id), subject ID NOT NULL,
    alert_id text NOT NULL, notices integer NOT NULL,
    last_run_id integer NOT NULL, last_k integer NOT NULL, last_written_at double precision, last_sign text,
    covered integer NOT NULL, reviews integer NOT NULL, sign text, gravity integer NOT NULL,
    waiting_since double precision, taken_by text, taken_until double precision,
    PRIMARY KEY (stream_id, subject)
);
CREATE INDEX cases_queue ON cases (stream_id, gravity, waiting_since, subject)
    WHERE waiting_since IS NOT NULL;
CREATE INDEX cases_taken ON cases (stream_id, taken_by) WHERE taken_by IS NOT NULL;
CREATE TABLE reviews (
    stream_id integer NOT NULL REFERENCES streams (id), subject ID NOT NULL, number integer NOT NULL,
    id text, verdict text NOT NULL, reviewer text, covers integer NOT NULL, sign text,
    wait_seconds double precision NOT NULL, reviewed_at double precision NOT NULL, note text,
    PRIMARY KEY (stream_id, subject, number)
);
CREATE TABLE excerpts (
    run_id integer NOT NULL REFERENCES runs (id), subject ID NOT NULL, k integer NOT NULL,
    place integer NOT NULL, text text NOT NULL,
    PRIMARY KEY (run_id, subject, k, place)
);
CREATE TABLE unassessed (
    run_id integer NOT NULL REFERENCES runs (id), id text NOT NULL, subject ID NULL, message text NOT NULL,
    PRIMARY KEY (run_id, id)
);
CREATE TABLE read_marks (
    run_id integer NOT NULL REFERENCES runs (id), topic_id text NOT NULL, partition integer NOT NULL,
    marked_at double precision NOT NULL, next_offset bigint NOT NULL,
    PRIMARY KEY (run_id, topic_id, partition, marked_at)
);
CREATE TABLE followers (
    stream_id integer NOT NULL REFERENCES streams (id), name text NOT NULL,
    receiver text NOT NULL, retired boolean NOT NULL,
    PRIMARY KEY (stream_id, name)
);
CREATE TABLE deliveries (
    stream_id integer NOT NULL REFERENCES streams (id), follower text NOT NULL, id text NOT NULL,
    delivered_at double precision, error text,
    PRIMARY KEY (stream_id, follower, id)
)
"""


def upgrade() -> None:
    add_columns()
    create_tables()
    copy_results()
    recover_suppressed_alerts()
    keep_final = op.get_context().script.get_revision("0001").module.keep_final
    keep_final("findings", "UPDATE")
    keep_final("reviews", "UPDATE")
    keep_final("followups", f"UPDATE OF {FOLLOWUP_CONTENT}")


def add_columns() -> None:
    # Every existing run has been publishing, and stays live: no rule could tell a trial from the real one.
    add_filled("runs", "role", sa.Text(), "live")
    add_filled("runs", "unfinished", sa.Boolean(), sa.false())
    op.add_column("runs", sa.Column("driver", sa.Text()))
    op.add_column("runs", sa.Column("source_id", sa.Integer()))
    op.execute("UPDATE runs SET driver = 'worker' WHERE id IN (SELECT run_id FROM offsets)")
    op.add_column("streams", sa.Column("keep_posts", sa.Double()))
    for sign in ("active", "passive", "self_harm", "past"):
        op.add_column("assessments", sa.Column(sign, sa.Double()))
    op.drop_index("assessments_post")
    op.create_index(
        "assessments_post", "assessments", ["run_id", "subject", "post", "content_hash"], unique=True
    )
    add_filled("secrets", "own", sa.Boolean(), sa.true())
    key = op.get_bind().scalar(sa.text("SELECT forget_key FROM secrets"))
    add_filled("forgotten", "forget_key", sa.Text(), key)
    add_filled("states", "moved", sa.Boolean(), sa.false())
    # With no default, a worker of the last release that is still running fails at its next commit, and so
    # cannot raise an alert that the new tables lack.
    with op.batch_alter_table("states") as states:
        states.alter_column("moved", server_default=None)


def add_filled(table: str, name: str, kind: sa.types.TypeEngine, value: object) -> None:
    op.add_column(table, sa.Column(name, kind, nullable=False, server_default=value))


def create_tables() -> None:
    op.execute("CREATE TABLE old_excerpts AS SELECT * FROM excerpts")
    op.drop_table("excerpts")
    if op.get_bind().dialect.name == "postgresql":
        script = TABLES.replace(" ID ", ' text COLLATE "C" ')
    else:
        script = TABLES.replace(" ID ", " text ").replace("double precision", "double")
    for statement in script.split(";"):
        op.execute(statement)


def copy_results() -> None:
    op.execute("""
        INSERT INTO findings (run_id, subject, k, id, score, post, received_at, committed_at, message)
        SELECT run_id, subject, k, id, score, post, received_at, committed_at, message FROM alerts
    """)
    op.execute("""
        INSERT INTO cases (stream_id, subject, alert_id, notices, last_run_id, last_k, last_written_at,
                           covered, reviews, gravity, waiting_since)
        SELECT a.stream_id, a.subject, a.id, 1, a.run_id, a.k, r.written_at, 0, 0, 4, a.committed_at
        FROM alerts a LEFT JOIN assessments r ON r.run_id = a.run_id AND r.subject = a.subject AND r.k = a.k
    """)
    op.execute("""
        INSERT INTO excerpts (run_id, subject, k, place, text)
        SELECT run_id, subject, k, place, text FROM old_excerpts JOIN alerts USING (stream_id, subject)
    """)
    op.drop_table("old_excerpts")
    op.execute("""
        INSERT INTO unassessed (run_id, id, subject, message)
        SELECT r.id, j.id, j.subject, j.message FROM rejections j JOIN runs r ON r.stream_id = j.stream_id
    """)


def recover_suppressed_alerts() -> None:
    """A run stored no alert for a subject whom another had alerted. Its scores show when it had one."""
    connection = op.get_bind()
    runs = "SELECT r.*, t.name AS stream FROM runs r JOIN streams t ON t.id = r.stream_id"
    reached = """
        SELECT subject, k, score, post, received_at, committed_at FROM assessments
        WHERE run_id = :id AND score >= threshold
          AND subject IN (SELECT subject FROM alerts WHERE stream_id = :stream_id AND run_id <> :id)
        ORDER BY subject, k
    """
    insert = """
        INSERT INTO findings (run_id, subject, k, id, score, post, received_at, committed_at, message)
        VALUES (:run_id, :subject, :k, :id, :score, :post, :received_at, :committed_at, :message)
    """
    for run in connection.execute(sa.text(runs)).all():
        patience = int(found[1]) if (found := re.match(r"consecutive:.*n=(\d+)", run.policy)) else 1
        rows, alerts = connection.execute(sa.text(reached), run._asdict()), []
        for _, rounds in groupby(rows, lambda row: row.subject):
            streak = last = 0
            for row in rounds:
                streak, last = streak + 1 if row.k == last + 1 else 1, row.k
                if streak == patience:
                    alerts.append(finding(run, row))
                    break
        if alerts:
            connection.execute(sa.text(insert), alerts)


def finding(run: sa.Row, row: sa.Row) -> dict:
    named = f"{len(run.uuid)}:{run.uuid}{len(row.subject)}:{row.subject}"
    identity = blake2b(named.encode(), digest_size=16).hexdigest()
    alert = {"id": identity, "stream": run.stream, "run": run.name, "subject": row.subject, "k": row.k}
    raised = datetime.fromtimestamp(row.committed_at, UTC).isoformat()
    alert |= {"score": row.score, "post": row.post, "time": raised, "evidence": []}
    return {**row._asdict(), "run_id": run.id, "id": identity, "message": json.dumps(alert)}
