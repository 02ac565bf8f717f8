"""A hold names the reviewer's window apart from the reviewer."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.execute("ALTER TABLE cases ADD COLUMN taken_in text")
