import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from earlyrisk import InputError
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.tables import metadata
from earlyrisk.records import digest
from earlyrisk.shipped import MIGRATIONS


def test_the_migrations_build_the_tables_that_the_code_expects(ledger_url):
    with open_ledger(ledger_url).connect() as connection:
        missing = [
            change[1].name for change in compare_metadata(MigrationContext.configure(connection), metadata)
        ]
    assert missing == ["assessments_checkpoints"] * ledger_url.startswith("sqlite")  # only Postgres has it


def test_a_ledger_from_a_later_release_is_refused(ledger_url):
    with open_ledger(ledger_url).begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer earlyrisk"):
        open_ledger(ledger_url)


def test_reading_creates_no_ledger_and_a_new_one_is_private(tmp_path):
    with pytest.raises(InputError, match="there is no ledger"):
        open_ledger(tmp_path / "new.db", create=False)
    open_ledger(tmp_path / "new.db")
    assert (tmp_path / "new.db").stat().st_mode & 0o077 == 0


def test_released_migrations_never_change():
    found = {path.name[:4]: digest(path.read_text())[:8] for path in (MIGRATIONS / "versions").glob("0*.py")}
    released = {"0001": "088ec706", "0002": "66bf2680", "0003": "ec08dc4a", "0004": "6d9142e3"}
    assert found.items() >= released.items()


def test_an_old_sqlite_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"needs SQLite 3\.35"):
        open_ledger(tmp_path / "new.db")
    assert not list(tmp_path.iterdir())


def test_a_postgres_that_cannot_hold_every_id_is_refused(postgres_url):
    engine = open_ledger(postgres_url)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(
            "CREATE DATABASE narrow ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0"
        )
    with pytest.raises(InputError, match="SQL_ASCII, and the ledger needs UTF8"):
        open_ledger(engine.url.set(database="narrow").render_as_string(hide_password=False))
