"""Opening a ledger, and bringing its schema up to date."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    StaticPool,
    Table,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError

from earlyrisk import shipped
from earlyrisk.errors import InputError
from earlyrisk.ledger import tables
from earlyrisk.records import digest

_MEMORY = (None, "", ":memory:")
_OLDEST_SQLITE = (3, 35)
# A server's address that is no URL: `host=...`, `user:password@host`, `host:5432`, `postgresql:/host`.
_ADDRESS = re.compile(
    r"(^|[\s;])(host|hostaddr|server|port|dbname|database|user|password|service)\s*=|^[^/\\]+:[^/\\]*@"
    r"|^[\w.-]+:\d+(/|$)|^(postgres|sqlite)[\w+]*:",
    re.IGNORECASE,
)
_LEDGER_LOCK = 0x6561726C79  # Postgres advisory lock: shared by commits, exclusive for migrations and erasure
_BUSY_SECONDS = 60  # that SQLite waits for another writer
_ALEMBIC = Lock()  # its `op` and `context` are global to the process, whichever ledger is migrated


class NoLedgerError(InputError):
    """There is no ledger at that address yet."""


def open_ledger(url: str | Path | None, *, create: bool = True) -> Engine:
    """Open a SQLAlchemy URL, a SQLite file or (None) memory. Without `create`, the ledger must exist."""
    from earlyrisk.ledger.erasure import erase_again  # which imports this module

    target = _parse(url)
    if target.get_backend_name() == "sqlite":
        engine = _sqlite(target, create)
    else:
        patience = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
        settings = {**patience, "client_encoding": "utf8"}
        engine = create_engine(target, hide_parameters=True, pool_pre_ping=True, connect_args=settings)
    try:
        _migrate(engine, create)
        if stored(url):
            erase_again(engine)
    except Exception:
        engine.dispose()
        raise
    return engine


def stored(url: str | Path | URL | None) -> bool:
    """Whether that ledger outlives the process."""
    target = url if isinstance(url, URL) else _parse(url)
    return target.get_backend_name() != "sqlite" or target.database not in _MEMORY


def ledger_id(engine: Engine) -> str:
    """Identify the ledger, and every dump of it."""
    with engine.connect() as connection:
        return digest("ledger", own_key(connection))


def own_key(connection: Connection) -> str:
    return connection.execute(select(tables.secrets.c.forget_key).where(tables.secrets.c.own)).scalar_one()


def may_read(connection: Connection, table: Table) -> bool:
    allowed = select(func.has_table_privilege(table.name, "SELECT"))
    return connection.dialect.name == "sqlite" or bool(connection.scalar(allowed))


def check_output(engine: Engine, path: Path) -> None:
    """Refuse to write a report or an export over the ledger."""
    if engine.dialect.name == "sqlite" and engine.url.database not in _MEMORY:
        own = [Path(f"{engine.url.database}{ending}") for ending in ("", "-wal", "-shm")]
        if path.exists() and any(file.exists() and file.samefile(path) for file in own):
            raise InputError(f"{path} is the ledger itself: choose another name for -o")


@contextmanager
def writing(engine: Engine, *, alone: bool = False) -> Iterator[Connection]:
    """Run one write transaction. With `alone`, no other runs beside it."""
    with engine.execution_options(writing=True).begin() as connection:
        if engine.dialect.name == "postgresql":
            lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
            # A frozen process must not hold its locks against the one that takes over its work.
            connection.exec_driver_sql(
                f"SET LOCAL idle_in_transaction_session_timeout = '20s'; SELECT {lock}({_LEDGER_LOCK})"
            )
        yield connection


def _parse(url: str | Path | None) -> URL:
    if url == "":
        raise InputError("--db is empty: give a SQLite file, or a URL such as postgresql://host/name")
    if url is None or "://" not in str(url):
        if isinstance(url, str) and _ADDRESS.search(url) and not Path(url).exists():
            raise InputError(
                "--db looks like a server's address: write it as postgresql://user:password@host:5432/name"
            )
        return URL.create("sqlite", database=None if url is None else str(url))
    try:
        target = make_url(str(url))
    except (ArgumentError, ValueError):
        raise InputError("--db is not a URL such as sqlite:///runs.db or postgresql://host/name") from None
    if target.get_backend_name() in ("postgres", "postgresql"):
        return target.set(drivername="postgresql+psycopg2")
    if target.get_backend_name() != "sqlite":
        raise InputError(f"--db: {target.get_backend_name()} is not supported; use sqlite or postgresql")
    return target


def _check_sqlite() -> None:
    with closing(sqlite3.connect(":memory:")) as probe:
        try:
            able = sqlite3.sqlite_version_info >= _OLDEST_SQLITE and probe.execute("SELECT tanh(0), json(0)")
        except sqlite3.OperationalError:
            able = False
    if not able:
        raise InputError(
            f"the ledger needs SQLite 3.35 or later with its math and JSON functions, and this Python's "
            f"({sqlite3.sqlite_version}) lacks them: use a newer Python, or Postgres with --db"
        )


def _sqlite(url: URL, create: bool) -> Engine:
    _check_sqlite()
    if url.database in _MEMORY:
        engine = create_engine(
            url, hide_parameters=True, poolclass=StaticPool, connect_args={"check_same_thread": False}
        )
    else:
        path = Path(url.database or "")
        if not path.exists():
            if not create:
                raise NoLedgerError(f"there is no ledger at {path}: check --db")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        engine = create_engine(url, hide_parameters=True, connect_args={"timeout": _BUSY_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(driver: sqlite3.Connection, _: object) -> None:
        driver.isolation_level = None  # `begin` below starts transactions, so that they cover DDL and reads
        if driver.execute("PRAGMA journal_mode").fetchall() != [("wal",)]:
            _switch_to_wal(driver)
        for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            driver.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        writes = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _switch_to_wal(driver: sqlite3.Connection) -> None:
    """For this one statement, SQLite fails at once beside another writer, whatever its timeout."""
    from tenacity import Retrying, retry_if_exception_message, stop_after_delay, wait_random

    busy = retry_if_exception_message("database is locked")
    patiently = Retrying(
        retry=busy, stop=stop_after_delay(_BUSY_SECONDS), wait=wait_random(0, 0.1), reraise=True
    )
    patiently(driver.execute, "PRAGMA journal_mode=WAL")


def _migrate(engine: Engine, create: bool) -> None:
    # Revisions are the numbers that open the files' names, so the usual case never loads Alembic.
    revisions = sorted(path.name[:4] for path in (shipped.MIGRATIONS / "versions").glob("[0-9]*.py"))
    with engine.connect() as connection:
        known = inspect(connection).has_table("alembic_version")
        current = connection.scalar(text("SELECT version_num FROM alembic_version")) if known else None
    if current == revisions[-1]:
        return
    if current is None and not create:
        raise NoLedgerError("that database holds no ledger: check --db")
    if current is not None and current not in revisions:
        raise InputError("that database was written by a newer earlyrisk, or by another program")
    if current is None and engine.dialect.name == "postgresql":
        with engine.connect() as connection:
            if (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
                raise InputError(
                    f"that database's encoding is {encoding}, and the ledger needs UTF8: "
                    "make one with `createdb --encoding UTF8 --template template0 NAME`"
                )

    from alembic import command
    from alembic.config import Config

    with _ALEMBIC, writing(engine, alone=True) as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(shipped.MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
