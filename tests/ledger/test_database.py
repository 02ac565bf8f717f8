import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from earlyrisk import InputError
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.tables import metadata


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
