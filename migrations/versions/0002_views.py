"""What the views need of the tables on Postgres. `env.py` makes the views themselves."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        # Autovacuum would never analyse so small a table, and the planner would then assume 200 tiny runs.
        op.execute("ALTER TABLE runs SET (autovacuum_analyze_threshold = 0)")
        # Only four rounds of a history enter this index, so it costs a commit next to nothing.
        op.execute(
            "CREATE INDEX assessments_checkpoints ON assessments (run_id, k, subject, score)"
            " WHERE k IN (1, 100, 500, 1000)"
        )
