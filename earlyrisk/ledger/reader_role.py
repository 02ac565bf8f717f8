"""A Postgres role for analysts and Grafana: it reads results, and none of the tables that may hold text."""

import re

from psycopg2.extensions import encrypt_password
from sqlalchemy import Engine, func, select, text

from earlyrisk.errors import InputError
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.queries import VIEWS

# `report` and `dashboard` also read these tables, which show nothing that the views hide.
_READABLE = (*VIEWS, "runs", "streams", "labels", "batches", "alembic_version")
_WITH_TEXT = ("excerpts", "states", "reviews")
_SETTINGS = ("default_transaction_read_only = on", "jit = off")


def grant_reader(engine: Engine, role: str, password: str) -> None:
    """Create the role, or renew its password and grants."""
    if engine.dialect.name != "postgresql":
        raise InputError("roles need Postgres: whoever can open a SQLite file can read all of it")
    if not re.fullmatch(r"[a-z_][a-z0-9_]{0,62}", role):
        raise InputError(f"{role!r} cannot name a role: use up to 63 lower-case letters, digits and '_'")
    if not password:
        raise InputError("the password is empty, and Postgres lets nobody in with that")
    with writing(engine, alone=True) as connection:
        if not connection.scalar(text("SELECT 1 FROM pg_roles WHERE rolname = :role"), {"role": role}):
            connection.exec_driver_sql(f'CREATE ROLE "{role}"')
        for table in _WITH_TEXT:
            if connection.scalar(select(func.has_any_column_privilege(role, table, "SELECT"))):
                raise InputError(
                    f"the role {role} can already read {table}, which may hold text: choose another name"
                )
        # Hashed here, so that the server's log never holds the password.
        hashed = encrypt_password(password, role, connection.connection.driver_connection, "scram-sha-256")
        connection.exec_driver_sql(f'ALTER ROLE "{role}" LOGIN PASSWORD %s', (hashed,))
        for setting in _SETTINGS:
            connection.exec_driver_sql(f'ALTER ROLE "{role}" SET {setting}')
        connection.exec_driver_sql(f'GRANT SELECT ON {", ".join(_READABLE)} TO "{role}"')
