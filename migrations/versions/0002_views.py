"""The documented views. Their text is in `migrations/views`."""

from pathlib import Path

from alembic import op

revision = "0002"
down_revision = "0001"

FOLDER = Path(__file__).resolve().parent.parent / "views"


def upgrade() -> None:
    connection = op.get_bind()
    for name in ("runs", "decisions", "scores", connection.dialect.name, "rankings", "timing"):
        for statement in (FOLDER / f"{name}.sql").read_text("utf-8").split(";\n")[:-1]:
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
