"""Run by `earlyrisk.ledger.database`, inside its transaction.

A released revision never changes. Views hold no data, so they are no part of one: after each upgrade they are
made again from `views/`. A change to a view needs a new revision, which may be empty, to set that off.
"""

import re
from pathlib import Path

from alembic import context
from sqlalchemy import inspect

connection = context.config.attributes["connection"]
dialect = connection.dialect.name
FILES = ("runs", "decisions", "scores", dialect, "rankings", "timing", "reviews")
VIEWS = {
    re.findall(r"CREATE VIEW (\w+)", statement)[0]: statement
    for name in FILES
    for statement in Path(__file__)
    .with_name("views")
    .joinpath(f"{name}.sql")
    .read_text("utf-8")
    .split(";\n")[:-1]
}


def execute(statement: str) -> None:
    connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


if dialect == "sqlite":  # it cannot rebuild a table that a view names
    for view in VIEWS:
        execute(f"DROP VIEW IF EXISTS {view}")
else:  # a revision may work on a large ledger's rows for longer than a commit is allowed to pause
    execute("SET LOCAL idle_in_transaction_session_timeout = 0")

earlier = set(inspect(connection).get_view_names())
context.configure(connection=connection)
context.run_migrations()

# Replacing a view keeps its grants and the views that users built on it, so new columns must come last.
for statement in VIEWS.values():
    execute(statement if dialect == "sqlite" else statement.replace("CREATE VIEW", "CREATE OR REPLACE VIEW"))

if dialect == "postgresql":  # whoever could read the results can read the new views too
    added = ", ".join(view for view in VIEWS if view not in earlier and not view.startswith("internal_"))
    readers = """
        SELECT DISTINCT CAST(CAST(grantee AS regrole) AS text) FROM pg_class, aclexplode(relacl)
        WHERE oid = CAST('run_summary' AS regclass) AND privilege_type = 'SELECT' AND grantee <> 0
    """
    for role in connection.exec_driver_sql(readers).scalars().all() if added else ():
        execute(f"GRANT SELECT ON {added} TO {role}")
