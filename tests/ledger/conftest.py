import pytest
from sqlalchemy import text

from earlyrisk.ledger.database import open_ledger


@pytest.fixture
def ledger(ledger_url):
    engine = open_ledger(ledger_url)
    yield engine
    engine.dispose()


@pytest.fixture
def sql(ledger):
    def rows(query):
        with ledger.connect() as connection:
            return [tuple(row) for row in connection.execute(text(query))]

    return rows
