import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import make_url

from earlyrisk import InputError, Post
from earlyrisk.engine.step import Batch
from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import ledger_id, open_ledger, writing
from earlyrisk.ledger.erasure import apply_erasures, erasures, forget
from earlyrisk.ledger.reviews import add_review
from tests.fixtures.scripted import play, scripted

PEOPLE = {name: ["0.9 passive", "0.9 active"] for name in ("marmalade", "stays")}
NAMING = [
    table.name for table in tables.metadata.sorted_tables if "subject" in table.c and table.name != "erasing"
]


def fill(url):
    """Put both people in every table that names a subject."""
    play(url, "r", PEOPLE, dict.fromkeys(PEOPLE, 1), keep_text=True)
    with scripted(db=url, run="r") as monitor:
        batch = Batch([], topic_id="topic")
        for offset, subject in enumerate(PEOPLE):
            add_review(monitor.ledger, monitor.run, subject, "confirmed", note=f"rang {subject}")
            batch.reject_message(0, offset, "unreadable", subject)
        monitor.step.assess(batch)


def test_forget_empties_every_table(ledger, ledger_url, sql):
    fill(ledger_url)
    told = sql("SELECT stream_id, id FROM alerts UNION ALL SELECT stream_id, id FROM followups")
    with writing(ledger) as connection:
        bulk.insert(connection, tables.deliveries, [(stream, "hook", id, 0, None) for stream, id in told])
    assert all(forget(ledger, "marmalade").values())
    assert {table: sql(f"SELECT DISTINCT subject FROM {table}") for table in NAMING} == {
        table: [("stays",)] for table in NAMING
    }
    assert len(sql("SELECT * FROM deliveries")) == 2


def test_an_unknown_id_is_silenced_only_on_request():
    monitor = scripted()
    with pytest.raises(InputError, match="nothing is stored under that id"):
        forget(monitor.ledger, "typo")
    forget(monitor.ledger, "asked", unknown_too=True)
    assert not any(forget(monitor.ledger, "asked").values())
    assert [each.subject for each in monitor.feed([Post("typo", "0.9"), Post("asked", "0.9")])] == ["typo"]


def copy_database(ledger, name):
    """Return the URL of a copy, as a dump and its restore would make it."""
    url = make_url(ledger.url)
    if ledger.dialect.name == "sqlite":
        with closing(sqlite3.connect(url.database)) as source:
            source.execute("VACUUM INTO ?", [f"{url.database}.{name}"])
        return f"{url.database}.{name}"
    ledger.dispose()
    with ledger.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {url.database}_{name} TEMPLATE {url.database}")
    return url.set(database=f"{url.database}_{name}").render_as_string(hide_password=False)


def test_a_restored_dump_brings_nobody_back(ledger, ledger_url, cli):
    fill(ledger_url)
    restored = copy_database(ledger, "restored")
    forget(ledger, "marmalade")
    assert [line["subject"] for line in cli("export", "alerts", "--db", restored).lines] == ["stays"]
    with scripted(db=restored, run="r") as monitor:
        assert monitor.feed(Post("marmalade", "0.9")) == []
        assert ledger_id(monitor.ledger) == ledger_id(ledger) != ledger_id(open_ledger(None))


def test_another_ledgers_erasures_apply_here_too(ledger, ledger_url, sql, tmp_path):
    fill(ledger_url)
    other = open_ledger(None)
    forget(other, "marmalade", unknown_too=True)
    assert [apply_erasures(ledger, erasures(other)) for _ in range(2)] == [1, 0]
    play(ledger_url, "r", PEOPLE)
    assert sql("SELECT subject FROM states") == [("stays",)]
    assert not any(b"marmalade" in path.read_bytes() for path in tmp_path.iterdir())
