"""The tables, and the triggers that keep results final."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
UNPUBLISHED = sa.text("published_to IS NULL")
ALERT_CONTENT = "stream_id, subject, id, run_id, k, score, post, message, received_at, committed_at"
FINAL = "a committed result is final; only `earlyrisk forget` deletes one"
NOT_ERASING = "NOT EXISTS (SELECT 1 FROM erasing WHERE subject = OLD.subject)"


def upgrade() -> None:
    create_tables()
    op.execute(f"INSERT INTO secrets VALUES ('{secrets.token_hex(32)}')")
    keep_final("alerts", f"UPDATE OF {ALERT_CONTENT}")
    keep_final("assessments", "UPDATE")


def keep_final(table: str, update: str) -> None:
    if op.get_bind().dialect.name == "sqlite":
        refuse = f"BEGIN SELECT RAISE(ABORT, '{FINAL}'); END"
        op.execute(f"CREATE TRIGGER {table}_update BEFORE {update} ON {table} {refuse}")
        op.execute(f"CREATE TRIGGER {table}_delete BEFORE DELETE ON {table} WHEN {NOT_ERASING} {refuse}")
        return
    op.execute(f"""
        CREATE OR REPLACE FUNCTION keep_final() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_OP <> 'DELETE' OR {NOT_ERASING} THEN RAISE EXCEPTION '{FINAL}'; END IF;
            RETURN OLD;
        END $$;
        CREATE TRIGGER {table}_change BEFORE {update} OR DELETE ON {table}
            FOR EACH ROW EXECUTE FUNCTION keep_final();
        CREATE TRIGGER {table}_truncate BEFORE TRUNCATE ON {table} EXECUTE FUNCTION keep_final()
    """)


def create_tables() -> None:
    op.create_table(
        "assessments",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("subject", ID, nullable=False),
        sa.Column("k", sa.Integer(), nullable=False),
        sa.Column("post", ID, nullable=False),
        sa.Column("content_hash", sa.BigInteger(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("threshold", sa.Double()),
        sa.Column("risk", sa.Double()),
        sa.Column("depression", sa.Double()),
        sa.Column("stress", sa.Double()),
        sa.Column("severity", sa.Integer()),
        sa.Column("judged", sa.Boolean(), nullable=False),
        sa.Column("late", sa.Boolean(), nullable=False),
        sa.Column("written_at", sa.Double()),
        sa.Column("received_at", sa.Double(), nullable=False),
        sa.Column("committed_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "subject", "k"),
    )
    op.create_index("assessments_post", "assessments", ["run_id", "subject", "post"], unique=True)
    op.create_table(
        "batches",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("posts", sa.Integer(), nullable=False),
        sa.Column("received_at", sa.Double(), nullable=False),
        sa.Column("committed_at", sa.Double(), nullable=False),
    )
    op.create_index("batches_time", "batches", ["run_id", "committed_at"])
    op.create_table("erasing", sa.Column("subject", ID, nullable=False), sa.PrimaryKeyConstraint("subject"))
    op.create_table(
        "forgotten", sa.Column("digest", sa.Text(), nullable=False), sa.PrimaryKeyConstraint("digest")
    )
    op.create_table(
        "secrets", sa.Column("forget_key", sa.Text(), nullable=False), sa.PrimaryKeyConstraint("forget_key")
    )
    op.create_table(
        "states",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("subject", ID, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("k", sa.Integer(), nullable=False),
        sa.Column("posts", sa.Integer(), nullable=False),
        sa.Column("unjudged", sa.Integer(), nullable=False),
        sa.Column("late", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("peak", sa.Double(), nullable=False),
        sa.Column("state", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "subject"),
    )
    op.create_table(
        "streams",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", ID, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "excerpts",
        sa.Column("stream_id", sa.Integer(), nullable=False),
        sa.Column("subject", ID, nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stream_id"],
            ["streams.id"],
        ),
        sa.PrimaryKeyConstraint("stream_id", "subject", "place"),
    )
    op.create_table(
        "labels",
        sa.Column("stream_id", sa.Integer(), nullable=False),
        sa.Column("subject", ID, nullable=False),
        sa.Column("label", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stream_id"],
            ["streams.id"],
        ),
        sa.PrimaryKeyConstraint("stream_id", "subject"),
    )
    op.create_table(
        "rejections",
        sa.Column("stream_id", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("subject", ID),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("committed_at", sa.Double(), nullable=False),
        sa.Column("published_at", sa.Double()),
        sa.Column("published_to", sa.Text()),
        sa.ForeignKeyConstraint(
            ["stream_id"],
            ["streams.id"],
        ),
        sa.PrimaryKeyConstraint("stream_id", "id"),
    )
    op.create_index(
        "rejections_outbox",
        "rejections",
        ["stream_id"],
        postgresql_where=UNPUBLISHED,
        sqlite_where=UNPUBLISHED,
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Text(), nullable=False),
        sa.Column("name", ID, nullable=False),
        sa.Column("stream_id", sa.Integer(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("model_hash", sa.Text(), nullable=False),
        sa.Column("policy", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stream_id"],
            ["streams.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "alerts",
        sa.Column("stream_id", sa.Integer(), nullable=False),
        sa.Column("subject", ID, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("k", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("post", ID, nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("received_at", sa.Double(), nullable=False),
        sa.Column("committed_at", sa.Double(), nullable=False),
        sa.Column("published_at", sa.Double()),
        sa.Column("published_to", sa.Text()),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["runs.id"],
        ),
        sa.ForeignKeyConstraint(
            ["stream_id"],
            ["streams.id"],
        ),
        sa.PrimaryKeyConstraint("stream_id", "subject"),
        sa.UniqueConstraint("id"),
    )
    op.create_index(
        "alerts_outbox", "alerts", ["stream_id"], postgresql_where=UNPUBLISHED, sqlite_where=UNPUBLISHED
    )
    op.create_table(
        "offsets",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("topic_id", sa.Text(), nullable=False),
        sa.Column("partition", sa.Integer(), nullable=False),
        sa.Column("next_offset", sa.BigInteger(), nullable=False),
        sa.Column("missed", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["runs.id"],
        ),
        sa.PrimaryKeyConstraint("run_id", "topic_id", "partition"),
    )
