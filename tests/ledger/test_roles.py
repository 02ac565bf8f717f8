"""Several runs on one stream: what each counts as its own, and what people are told."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from earlyrisk import InputError, Post
from earlyrisk.engine.step import Batch
from earlyrisk.ledger.queries import run_summary
from earlyrisk.ledger.reviews import add_review
from earlyrisk.ledger.runs import find_run, list_runs, promote, retire
from tests.fixtures.scripted import play, scripted

PEOPLE = {"both": [0.4, 0.9], "low": [0.4], "well": [0.1]}
TOLD = "SELECT subject, number, raised_by FROM stream_notices WHERE run = 'old' ORDER BY 1, 2"


def roles(ledger):
    return {run.name: run.role for run in list_runs(ledger)}


def test_a_shadow_tells_nobody_and_has_its_own_measures(ledger, ledger_url, sql):
    play(ledger_url, "old", PEOPLE, {"both": 1, "low": 1, "well": 0}, stream="s")
    eager = play(ledger_url, "eager", PEOPLE, stream="s", shadow=True, policy="threshold:0.3")
    never = play(ledger_url, "never", PEOPLE, stream="s", shadow=True, policy="threshold:1")
    with scripted("threshold:1", db=ledger_url, run="never") as monitor:
        batch = Batch([], topic_id="topic")
        batch.reject_message(0, 0, "unreadable")
        monitor.step.assess(batch)

    assert [run_summary(ledger, run)["metrics"]["f1"] for run in (eager, never)] == [1, 0]
    assert (sql(TOLD), sql("SELECT * FROM rejections")) == ([("both", 1, "old")], [])
    assert sql("SELECT run, subject FROM review_queue") == [("old", "both")]
    assert sql("SELECT run, subject, k, live_k FROM shadow_differences ORDER BY 1") == [
        ("eager", "low", 1, None),
        ("never", "both", None, 2),
    ]
    with pytest.raises(InputError, match="not live"):
        add_review(ledger, eager, "both", "confirmed")


def test_promotion_tells_what_is_new_once_and_keeps_the_queue(ledger, ledger_url, sql):
    people = PEOPLE | {"reviewed": [0.9], "soon after": [0.6, 0.9]}
    old = play(ledger_url, "old", people, stream="s")
    add_review(ledger, old, "reviewed", "confirmed")
    options = {"db": ledger_url, "stream": "s"}
    new = play(ledger_url, "new", people, stream="s", shadow=True, policy="published:0.3,0.3")
    with scripted(run="old", **options) as running:
        assert promote(ledger, new) == {"retired": ["old"], "alerts": 1, "followups": 0}
        assert promote(ledger, new) == {"retired": [], "alerts": 0, "followups": 0}
        assert running.feed(Post("after", "0.9"))[0].alert
    assert sql(TOLD) == [
        ("both", 1, "old"),
        ("low", 1, "new"),
        ("reviewed", 1, "old"),
        ("soon after", 1, "old"),
    ]
    assert sql("SELECT run, subject FROM review_queue ORDER BY 2") == [
        ("new", s) for s in ("both", "low", "soon after")
    ]

    scripted(run="old", take_over=True, **options).close()
    scripted("published:0.3,0.3", run="new", shadow=True, **options).close()
    assert roles(ledger) == {"old": "retired", "new": "live"}
    assert promote(ledger, old) == {"retired": ["new"], "alerts": 1, "followups": 0}


def test_a_successor_repeats_no_notice_and_reports_a_new_crisis_as_a_followup(ledger_url, sql):
    history = {"a": [0.9] * 25, "b": [0.6, 0.9]}
    play(ledger_url, "old", history | {"deleted": [0.9]}, stream="s")
    before = sql(TOLD)
    assert len(before) == 5
    play(ledger_url, "new", history, stream="s", take_over=True, policy="threshold:0.7")
    assert sql(TOLD) == before

    with scripted("threshold:0.7", db=ledger_url, run="new") as monitor:
        monitor.feed([*[Post("a", "0.9")] * 6, Post("deleted", "0.9", "years later")])
    assert sorted(set(sql(TOLD)) - set(before)) == [("a", 4, "new"), ("deleted", 2, "new")]
    for alert, message in sql("SELECT a.id, f.message FROM alerts a JOIN followups f USING (subject)"):
        assert json.loads(message)["follows"] == alert


def test_run_neither_joins_a_stream_unasked_nor_touches_a_workers_run(cli, light_bundle):
    Path("posts.jsonl").write_text('{"subject": "a", "text": "gloom"}\n')
    with scripted(db="earlyrisk.db", run="live", driver="worker") as monitor:
        command = ("run", "posts.jsonl", "--model", light_bundle, "--stream", "live", "--run")
        for options, cause in (
            (["live"], "belongs to a worker"),
            (["trial"], "give --shadow"),
            (["trial", "--take-over"], "nobody would be alerted"),
            (["trial", "--take-over", "--shadow"], "not both"),
        ):
            result = cli(*command, *options)
            assert (result.code, cause in result.err, roles(monitor.ledger)) == (2, True, {"live": "live"})
        assert cli(*command, "trial", "--shadow", "--json").json["role"] == "shadow"
        with pytest.raises(InputError, match="only live run"):
            retire(monitor.ledger, monitor.run)
        retire(monitor.ledger, find_run(monitor.ledger, "trial"))
        assert roles(monitor.ledger) == {"live": "live", "trial": "retired"}


def test_a_successor_tells_of_a_crisis_that_is_months_after_an_undated_alert(ledger_url, sql):
    january, june = (datetime(2026, month, 1, tzinfo=UTC) for month in (1, 6))
    posts = [
        Post(subject, text, str(k), time)
        for subject, last in (("months", june), ("same day", january))
        for k, (text, time) in enumerate([("0.6", None), ("0.1", january), ("0.4", last), ("0.1", june)])
    ]
    for run, policy in (("old", "threshold:0.5"), ("new", "delay:0.3,3")):
        with scripted(policy, db=ledger_url, run=run, stream="s", take_over=run == "new") as monitor:
            monitor.feed(posts)
    assert sql(TOLD) == [("months", 1, "old"), ("months", 2, "new"), ("same day", 1, "old")]


@pytest.mark.parametrize("promoted_first", [True, False])
def test_a_post_that_the_old_run_never_read_keeps_to_the_quiet_time(ledger, ledger_url, sql, promoted_first):
    def day(number):
        return datetime(2026, 1, number, tzinfo=UTC)

    alarm, crisis, calm = ("0.6", None), ("0.9", None), ("0.1", None)
    histories = {
        "soon": [alarm, *[calm] * 8, crisis],
        "ten rounds on": [alarm, *[calm] * 9, crisis],
        "days on": [alarm, ("0.1", day(1)), ("0.9", day(3))],
        "before": [("0.9", day(1)), ("0.6", day(3))],
    }
    posts = [
        Post(subject, text, str(k), time)
        for subject, history in histories.items()
        for k, (text, time) in enumerate(history)
    ]
    with scripted("threshold:0.5", db=ledger_url, run="old", stream="s") as old:
        old.feed([post for post in posts if post.text == "0.6"])
    with scripted("threshold:0.7", db=ledger_url, run="new", stream="s", shadow=True) as new:
        if promoted_first:
            promote(ledger, new.run)
        new.feed(posts)
        promote(ledger, new.run)
    assert [row for row in sql(TOLD) if row[2] == "new"] == [
        ("days on", 2, "new"),
        ("ten rounds on", 2, "new"),
    ]
