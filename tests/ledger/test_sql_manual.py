"""The manual's SQL and metrics pages, against a real ledger."""

import re
from pathlib import Path

from sqlalchemy import text

from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.queries import VIEWS
from tests.web.trial import play_trial

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language):
    (code,) = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    return code


def test_each_example_query_returns_rows(ledger_url):
    play_trial(ledger_url)
    with open_ledger(ledger_url).connect() as connection:
        for sql in example("sql.md", "sql").split("\n\n"):
            assert connection.execute(text(sql)).all(), sql


def test_the_documented_columns_are_the_views_columns(ledger_url):
    rows = [
        re.findall(r"`(\w+)`", line)
        for line in (DOCS / "sql.md").read_text().splitlines()
        if line[:3] == "| `"
    ]
    with open_ledger(ledger_url).connect() as connection:
        actual = {view: set(connection.execute(text(f"SELECT * FROM {view}")).keys()) for view in VIEWS}
    assert {view: {"run", *columns} for view, *columns in rows} == actual


def test_the_metrics_example_holds():
    names = {}
    exec(example("metrics.md", "python"), names)
    assert names["low"] <= names["difference"] <= names["high"]
