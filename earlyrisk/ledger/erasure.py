"""Erasing a subject, and recognising them afterwards by a keyed hash alone."""

from collections.abc import Collection, Iterable
from hashlib import blake2b

from sqlalchemy import Connection, Engine, delete, exists, insert, select

from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import writing
from earlyrisk.records import check_id


def forget(engine: Engine, subject: str) -> dict[str, int]:
    """Delete the subject from every run and stream. Return the rows deleted from each table."""
    check_id("subject", subject)
    owners = {"run_id": tables.runs, "stream_id": tables.streams}
    deleted = {}
    with writing(engine, alone=True) as connection:
        connection.execute(insert(tables.erasing).values(subject=subject))
        for table in reversed(tables.metadata.sorted_tables):  # children before parents
            if "subject" in table.c and table is not tables.erasing:
                owner = table.c[0]  # naming every owner lets the primary key find the rows
                rows = delete(table).where(
                    owner.in_(select(owners[owner.name].c.id)), table.c.subject == subject
                )
                deleted[table.name] = connection.execute(rows).rowcount
        connection.execute(delete(tables.erasing))
        bulk.insert(connection, tables.forgotten, [tuple(_digests(connection, [subject]))], "skip")
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:  # the write-ahead log still holds the old pages
            connection.connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return deleted


def forgotten_among(connection: Connection, subjects: Collection[str]) -> set[str]:
    if not subjects or not connection.scalar(select(exists(tables.forgotten))):
        return set()
    digests = _digests(connection, subjects)
    known = tables.forgotten.c.digest
    found = connection.scalars(select(known).where(bulk.among(connection, known, digests)))
    return {digests[digest] for digest in found}


def _digests(connection: Connection, subjects: Iterable[str]) -> dict[str, str]:
    key = bytes.fromhex(connection.execute(select(tables.secrets)).scalar_one())
    return {blake2b(subject.encode(), key=key, digest_size=16).hexdigest(): subject for subject in subjects}
