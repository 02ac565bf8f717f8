"""Erasing a subject, and recognising them afterwards by a keyed hash alone.

The hashes are also kept in a file outside the database, so that a restored dump brings nobody back.
"""

import logging
import os
import re
from collections.abc import Collection, Iterable
from hashlib import blake2b
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Engine, Table, delete, exists, select, union

from earlyrisk.errors import InputError
from earlyrisk.files import private_file
from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import ledger_id, may_read, own_key, stored, writing
from earlyrisk.records import check_id

log = logging.getLogger(__name__)

Erasure = tuple[str, str]  # a key, and the subject's hash under that key

_OWNERS = {"run_id": tables.runs, "stream_id": tables.streams}
_CHILDREN_FIRST = [
    table
    for table in reversed(tables.metadata.sorted_tables)
    if "subject" in table.c and table is not tables.erasing
]


def forget(engine: Engine, subject: str, unknown_too: bool = False) -> dict[str, int]:
    """Delete the subject from every run and stream. Return the rows deleted from each table."""
    check_id("subject", subject)
    with writing(engine, alone=True) as connection:
        deleted = _delete(connection, [subject])
        if not (any(deleted.values()) or unknown_too or forgotten_among(connection, [subject])):
            raise InputError(
                "nothing is stored under that id, so nothing was changed. Check its spelling and --db; "
                "to ignore all its posts from now on anyway, give --even-if-unknown"
            )
        key = own_key(connection)
        _remember(connection, [(key, erasure_digest(key, subject))])
    _finish(engine)
    return deleted


def erasure_digest(key: str, subject: str) -> str:
    return blake2b(subject.encode(), key=bytes.fromhex(key), digest_size=16).hexdigest()


def erasures(engine: Engine) -> set[Erasure]:
    with engine.connect() as connection:
        return _stored(connection)


def _stored(connection: Connection) -> set[Erasure]:
    return {(row.forget_key, row.digest) for row in connection.execute(select(tables.forgotten))}


def apply_erasures(engine: Engine, given: Iterable[Erasure]) -> int:
    """Take in erasures that were kept elsewhere. Return how many subjects that deleted."""
    if not (new := set(given) - erasures(engine)):
        return 0
    holders = (tables.states, tables.labels, tables.cases, tables.unassessed, tables.rejections)
    with writing(engine, alone=True) as connection:
        _remember(connection, new)
        everyone = connection.scalars(union(*[select(table.c.subject) for table in holders]))
        subjects = forgotten_among(connection, [subject for subject in everyone if subject])
        _delete(connection, subjects)
    _finish(engine)
    return len(subjects)


def erase_again(engine: Engine) -> None:
    """Apply the erasures that the ledger's file has and the ledger lacks. A read-only role cannot."""
    if not any(_folder(engine).glob("earlyrisk-*.forgotten")):
        return
    with engine.connect() as connection:
        if not may_read(connection, tables.secrets):
            return
    try:
        kept = _kept(_file(engine))
    except OSError as error:  # another user may have written it
        log.warning("cannot check the erasures in %s: %s", error.filename, error.strerror)
        return
    if count := apply_erasures(engine, kept):
        log.warning("this ledger was restored from before an erasure: %d subjects were erased again", count)


def forgotten_among(connection: Connection, subjects: Collection[str]) -> set[str]:
    if not subjects:
        return set()
    keys = connection.scalars(select(tables.secrets.c.forget_key).where(exists(tables.forgotten))).all()
    if not (digests := {erasure_digest(key, subject): subject for key in keys for subject in subjects}):
        return set()
    known = tables.forgotten.c.digest
    found = connection.scalars(select(known).where(bulk.among(connection, known, digests)))
    return {digests[digest] for digest in found}


def _delete(connection: Connection, subjects: Collection[str]) -> dict[str, int]:
    def rows_of(table: Table) -> ColumnElement[bool]:
        owner = table.c[0]  # naming every owner lets the primary key find the rows
        return owner.in_(select(_OWNERS[owner.name].c.id)) & bulk.among(connection, table.c.subject, subjects)

    notices = union(
        *[select(table.c.id).where(rows_of(table)) for table in (tables.alerts, tables.followups)]
    )
    connection.execute(delete(tables.deliveries).where(tables.deliveries.c.id.in_(notices)))
    bulk.insert(connection, tables.erasing, [(subject,) for subject in subjects])
    deleted = {
        table.name: connection.execute(delete(table).where(rows_of(table))).rowcount
        for table in _CHILDREN_FIRST
    }
    connection.execute(delete(tables.erasing))
    return deleted


def _remember(connection: Connection, new: Collection[Erasure]) -> None:
    bulk.insert(connection, tables.secrets, [(key, False) for key in {key for key, _ in new}], "skip")
    bulk.insert(connection, tables.forgotten, [(digest, key) for key, digest in new], "skip")


def _finish(engine: Engine) -> None:
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:  # the write-ahead log still holds the old pages
            connection.connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
    if not stored(engine.url):
        return
    path = _file(engine)
    try:
        with writing(engine, alone=True) as connection:  # so that two erasures do not write the file at once
            lines = sorted(_kept(path) | _stored(connection))
            with private_file(path) as file:
                file.writelines(f"{key} {digest}\n".encode() for key, digest in lines)
    except OSError as error:
        log.warning("cannot keep the erasure in %s (%s): a restored dump could undo it", path, error.strerror)


def _folder(engine: Engine) -> Path:
    if engine.dialect.name == "sqlite":
        return Path(engine.url.database or "").resolve().parent
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "earlyrisk")  # noqa: PTH111


def _file(engine: Engine) -> Path:
    return _folder(engine) / f"earlyrisk-{ledger_id(engine)[:16]}.forgotten"


def _kept(path: Path) -> set[Erasure]:
    lines = path.read_text(errors="replace") if path.exists() else ""
    return set(re.findall(r"([0-9a-f]{64}) ([0-9a-f]{32})", lines))
