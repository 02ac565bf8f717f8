"""Many rows in one statement, without SQLAlchemy's cost for each row."""

from collections.abc import Iterable
from functools import cache
from itertools import islice, starmap
from typing import Any, Literal

import msgspec
from sqlalchemy import Column, ColumnElement, Connection, LargeBinary, Table, any_, func, literal, select
from sqlalchemy.dialects import postgresql

Conflict = Literal["fail", "skip", "update"]

_ROWS_AT_ONCE = 5000


def insert(
    connection: Connection, table: Table, rows: Iterable[tuple[Any, ...]], on_conflict: Conflict = "fail"
) -> int:
    """Insert tuples that follow the table's columns, in order. Return how many were written."""
    sqlite, remaining, written = connection.dialect.name == "sqlite", iter(rows), 0
    while part := list(islice(remaining, _ROWS_AT_ONCE)):
        values = part if sqlite else (msgspec.json.encode(list(starmap(_record(table), part))).decode(),)
        written += connection.exec_driver_sql(_statement(table, on_conflict, sqlite), values).rowcount
    return written


def among(connection: Connection, field: ColumnElement[str], values: Iterable[str]) -> ColumnElement[bool]:
    """Return `field IN values` for any number of strings, in a form that always uses the field's index."""
    payload = msgspec.json.encode(list(values)).decode()
    if connection.dialect.name == "sqlite":
        return field.in_(select(func.json_each(payload).table_valued("value").c.value))
    return field == any_(func.array(select(func.json_array_elements_text(payload)).scalar_subquery()))


def owned(field: Column[int], owner: int) -> ColumnElement[bool]:
    """Return `field = owner`, with the value hidden from the planner.

    A run or stream that is newer than the statistics looks empty, so Postgres would scan it for each batch.
    """
    return field == select(literal(owner)).scalar_subquery()


@cache
def _record(table: Table) -> type[msgspec.Struct]:
    """A null is left out of the JSON, which Postgres then need not parse."""
    fields = [(str(field.name), Any, None) for field in table.c]
    return msgspec.defstruct(table.name, fields, gc=False, omit_defaults=True)


@cache
def _statement(table: Table, on_conflict: Conflict, sqlite: bool) -> str:
    if sqlite:
        source = f"VALUES ({', '.join('?' * len(table.columns))})"
    else:
        values, types = [], []
        for field in table.columns:
            binary = isinstance(field.type, LargeBinary)  # JSON carries bytes as base64
            values.append(f"decode({field.name}, 'base64')" if binary else field.name)
            types.append(f"{field.name} {'text' if binary else field.type.compile(postgresql.dialect())}")
        source = f"SELECT {', '.join(values)} FROM json_to_recordset(%s) AS rows({', '.join(types)})"
    key = ", ".join(table.primary_key.columns.keys())
    changes = ", ".join(f"{field.name} = excluded.{field.name}" for field in table.c if not field.primary_key)
    ending = {
        "fail": "",
        "skip": "ON CONFLICT DO NOTHING",
        "update": f"ON CONFLICT ({key}) DO UPDATE SET {changes}",
    }
    return f"INSERT INTO {table.name} ({', '.join(table.columns.keys())}) {source} {ending[on_conflict]}"
