"""Grafana's panels and the page, through the read-only role on real Postgres."""

import time
from pathlib import Path
from uuid import uuid4

import pytest
from sqlalchemy import make_url, text
from sqlalchemy.exc import ProgrammingError

from benchmarks.dashboard import panel_queries
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.queries import VIEWS
from tests.web.trial import play_trial, write

PASSWORD = "it's 100% a :password"


@pytest.fixture
def reader_url(cli, postgres_url):
    play_trial(postgres_url)
    play_trial(postgres_url, "eager", policy="threshold:0.4", stream="trial", shadow=True)
    write(postgres_url, ("weary", 1, "0.9 passive gloomy"), ("weary", 3, "0.9 active gloomy"))
    review = ["hit00", "--run", "trial", "--verdict", "confirmed", "--note", "a gloomy note"]
    assert cli("review", *review, "--db", postgres_url).code == 0
    role = f"reader_{uuid4().hex}"
    for password in ("an earlier one", PASSWORD):
        assert cli("reader", role, "--db", postgres_url, "--password", password).code == 0
    return make_url(postgres_url).set(username=role, password=PASSWORD).render_as_string(hide_password=False)


def test_every_grafana_query_returns_rows(postgres_url, reader_url):
    with open_ledger(postgres_url).begin() as connection:
        connection.exec_driver_sql("UPDATE alerts SET published_at = committed_at + 1")
    queries = panel_queries("trial", time.time() - 3600, time.time() + 1)
    assert len(queries) == 18
    with open_ledger(reader_url).connect() as connection:
        for title, sql in queries.items():
            assert connection.exec_driver_sql(sql).all(), title


def test_the_role_reads_results_but_no_text_and_cannot_write(cli, reader_url):
    with open_ledger(reader_url).execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        for view in VIEWS:
            found = connection.execute(text(f"SELECT * FROM {view}")).all()
            assert found
            assert "gloomy" not in str(found)
        connection.exec_driver_sql("SET default_transaction_read_only = off")
        for refused in (
            "SELECT * FROM excerpts",
            "SELECT * FROM states",
            "SELECT * FROM secrets",
            "SELECT note FROM reviews",
            "DELETE FROM labels",
        ):
            with pytest.raises(ProgrammingError, match="permission denied"):
                connection.exec_driver_sql(refused)

    page = Path(cli("report", "--db", reader_url, "--json").json["report"]).read_text()
    assert "hit00" in page
    assert "gloomy" not in page


def test_a_dashboard_under_the_role_shows_the_queue_and_takes_no_review(client, serve, reader_url):
    address = serve(reader_url)
    assert client.get(f"{address}api/queue?run=trial").json()["waiting"] == 32
    story = client.get(f"{address}api/story?run=trial&subject=hit00").text
    assert ("confirmed" in story, "gloomy" in story) == (True, False)
    for action in ("review", "next"):
        response = client.post(
            f"{address}api/{action}", json={"run": "trial", "subject": "hit01", "verdict": "unsure"}
        )
        assert (response.status_code, response.text) == (403, "This dashboard is read-only.")


def test_the_owner_a_bad_name_and_sqlite_are_refused(cli, postgres_url):
    for role, db, message in (
        (make_url(postgres_url).username, postgres_url, "can already read"),
        ('two "words"', postgres_url, "cannot name a role"),
        ("analyst", "ledger.db", "need Postgres"),
    ):
        result = cli("reader", role, "--db", db, "--password", PASSWORD)
        assert result.code == 2
        assert message in result.err
    open_ledger(postgres_url).dispose()  # the owner's password is still the old one


def test_an_empty_password_is_refused_and_the_old_one_stays(cli, postgres_url, reader_url):
    result = cli("reader", make_url(reader_url).username, "--db", postgres_url, "--password", "")
    assert (result.code, "empty" in result.err) == (2, True)
    open_ledger(reader_url).dispose()
