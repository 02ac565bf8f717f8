"""What each release wrote still opens. The samples in `released/` are never made again."""

import shutil
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest
from sqlalchemy import make_url

from earlyrisk import Monitor, Post, read
from earlyrisk.ledger import tables
from earlyrisk.ledger.commit import next_offsets
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.deliveries import backlogs
from earlyrisk.ledger.erasure import forget
from earlyrisk.ledger.outbox import retryable, unpublished
from earlyrisk.ledger.queries import query, reading, run_alerts, run_counts, run_followups, run_summary
from earlyrisk.ledger.reviews import add_review, kept_text, reviews_of
from earlyrisk.ledger.runs import find_run, list_runs
from earlyrisk.stream import messages
from tests.fixtures.scripted import scripted

FIRST, SECOND = (Path(__file__).with_name("released") / version for version in ("0.1.0", "0.2.0"))


def test_a_released_run_resumes_from_its_bundle_ledger_and_messages(tmp_path):
    ledger = shutil.copy(FIRST / "ledger.db", tmp_path)
    with Monitor(FIRST / "bundle", db=ledger, run="sample", keep_text=True) as monitor:
        sent = [
            messages.decode(line, "unused") for line in (FIRST / "messages.jsonl").read_bytes().splitlines()
        ]
        assert monitor.feed([*read(FIRST / "posts.jsonl").rounds(), *sent]) == []
        assert run_counts(monitor.ledger, monitor.run)["rejected"] == 0
        (made,) = monitor.feed(Post("b", "gloom", "new"))  # the streak and the evidence began in that release
        assert sorted(evidence.k for evidence in made.alert.evidence) == [2, 3]
        assert [(alert.subject, alert.k) for alert in run_alerts(monitor.ledger, monitor.run)] == [
            ("a", 2),
            ("b", 3),
        ]
        assert run_summary(monitor.ledger, monitor.run)["metrics"]["tp"] == 2


@pytest.fixture
def two_runs(ledger_url):
    """A worker's run and a later one on its stream, with an edit and a message rejected, and one erasure."""
    return restored(FIRST / "two-runs", ledger_url)


@pytest.fixture(autouse=True)
def own_erasure_files(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


def restored(sample, url):
    if url.startswith("sqlite"):
        shutil.copy(sample.with_suffix(".db"), make_url(url).database)
    else:
        execute(url, sample.with_suffix(".sql").read_text())
    return url


def execute(url, script):
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(script)
        return cursor.fetchall() if script.startswith("SELECT") else None


def test_runs_that_shared_their_alerts_get_their_own_and_go_on(two_runs):
    with Monitor(FIRST / "bundle", "threshold:0.5", db=two_runs, run="first", keep_text=True) as monitor:
        ledger, (first, second) = monitor.ledger, list_runs(monitor.ledger)
        assert [(run.role, run.driver) for run in (first, second)] == [("live", "worker"), ("live", None)]
        assert [[(each.subject, each.k) for each in run_alerts(ledger, run)] for run in (first, second)] == [
            [("a", 1), ("c", 1)],
            [("a", 2), ("d", 2)],
        ]
        assert [each.offset for each in retryable(ledger, first, "topic")] == [6, 7]
        with reading(ledger) as connection:
            assert list(kept_text(connection, second, ["c"]).values()) == ["gloom"]
        assert (
            unpublished(ledger, tables.alerts, first.stream_id) == run_counts(ledger, first)["waiting"] == 3
        )

        made = monitor.feed([Post("gone", "gloom"), Post("b", "gloom", "p1"), Post("c", "gloom")])
        assert [(each.subject, bool(each.alert), bool(each.followup)) for each in made] == [
            ("b", 1, 0),
            ("c", 0, 1),
        ]
        assert unpublished(ledger, tables.followups, first.stream_id) == 1
        assert forget(ledger, "a")["findings"] == 2


def test_an_upgrade_keeps_users_views_and_lets_readers_see_the_new_ones(postgres_url):
    execute(postgres_url, (FIRST / "two-runs.sql").read_text())
    execute(postgres_url, 'CREATE ROLE "Old reader"; GRANT SELECT ON run_summary TO "Old reader"')
    execute(postgres_url, "CREATE VIEW mine AS SELECT run, count(*) FROM run_alerts GROUP BY run")
    open_ledger(postgres_url).dispose()
    assert execute(postgres_url, "SELECT * FROM mine ORDER BY 1") == [("first", 2), ("second", 2)]
    allowed = "SELECT has_table_privilege('Old reader', name, 'SELECT') FROM unnest(ARRAY{}) name"
    names = ["run_summary", "review_queue", "run_alerts", "reviews"]
    assert execute(postgres_url, allowed.format(names)) == [(True,), (True,), (False,), (False,)]


def test_a_ledger_with_signs_followups_reviews_and_roles_goes_on(tmp_path):
    db = shutil.copy(SECOND / "ledger.db", tmp_path)
    with scripted("consecutive:0.5,2", db=db, run="live", keep_text=True) as monitor:
        ledger = monitor.ledger
        roles = {run.name: run.role for run in list_runs(ledger)}
        assert roles == {"old": "retired", "live": "live", "decided": "shadow"}
        thread = messages.decode((SECOND / "messages.jsonl").read_bytes(), "unused")
        assert [post.subject for post in thread.context] == ["other"]
        made = monitor.feed(
            [thread, Post("gone", "0.9"), Post("a", "0.9 passive"), Post("a", "0.9 active"), Post("b", "0.9")]
        )
        assert [(bool(each.alert), bool(each.followup)) for each in made] == [(0, 0), (0, 1), (1, 0)]
        assert (made[2].alert.sign, made[2].alert.evidence[0].time.year) == ("past", 2024)
        assert [each.sign for each in run_followups(ledger, monitor.run)] == ["self_harm", "active"]
        assert add_review(ledger, monitor.run, "a", "confirmed")["number"] == 2
        assert run_counts(ledger, find_run(ledger, "decided"))["alerts"] == 2


def test_a_workers_ledger_with_a_users_rule_a_hold_and_a_webhook_goes_on(ledger_url):
    db, rule = restored(SECOND / "ruled", ledger_url), f"{SECOND / 'rules.py'}:second_time"
    with Monitor(FIRST / "bundle", rule, db=db, run="ruled", keep_text=True) as monitor:
        ledger, run = monitor.ledger, monitor.run
        made = monitor.feed([Post("gone", "gloom"), Post("a", "gloom", "p12"), Post("b", "gloom")])
        assert [(each.subject, each.alert.k) for each in made] == [("b", 2)]  # the rule remembers the first
        assert next_offsets(ledger, run.id, "topic") == {0: 18}
        assert [each.offset for each in retryable(ledger, run, "topic")] == [17]
        assert [(each.name, each.undelivered) for each in backlogs(ledger, run.stream_id)] == [("hook", 3)]
        assert [each.k for each in run_followups(ledger, run)] == [12]
        assert [each.k for each in run_alerts(ledger, find_run(ledger, "decided"))] == [1, 1, 1]
        with reading(ledger) as connection:
            assert [(each["covers"], each["note"]) for each in reviews_of(connection, run)] == [
                (1, "A note.")
            ]
            held = query(connection, "SELECT subject, taken_in FROM cases WHERE taken_by = 'second'")
        assert held == [{"subject": "c", "taken_in": "window"}]


def test_a_released_file_of_erasures_still_applies_to_an_older_copy_of_its_ledger(tmp_path):
    for file in [SECOND / "ruled.db", *SECOND.glob("*.forgotten")]:
        shutil.copy(file, tmp_path)
    ledger = open_ledger(tmp_path / "ruled.db")
    assert [each.subject for each in run_alerts(ledger, find_run(ledger, "ruled"))] == ["a"]
