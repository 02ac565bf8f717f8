from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from earlyrisk import InputError
from earlyrisk.ledger import reviews
from earlyrisk.ledger.queries import reading
from earlyrisk.ledger.reviews import add_review, hold, kept_text, review_figures, take_next
from tests.fixtures.scripted import play

QUEUE = "SELECT subject, sign, unreviewed FROM review_queue ORDER BY gravity, waiting_since, subject"


def test_the_gravest_wait_first_and_a_followup_brings_a_reviewed_person_back(ledger, ledger_url, sql):
    play(ledger_url, "r", {"z": ["0.9 passive"], "none": [0.9], "back": ["0.9 passive"]}, keep_text=True)
    run = play(ledger_url, "r", {"a": ["0.9 passive"], "worst": ["0.9 active"]})
    assert [row[0] for row in sql(QUEUE)] == ["worst", "back", "z", "a", "none"]
    for subject in ("worst", "back", "a", "none"):
        add_review(ledger, run, subject, "confirmed")
    graver = ["0.9 passive", "0.9 self_harm"]
    play(ledger_url, "r", {"back": graver, "z": graver}, keep_text=True)
    assert sql(QUEUE) == [("z", "self_harm", 2), ("back", "self_harm", 1)]
    with reading(ledger) as connection:
        kept = kept_text(connection, run, ["back"])
    told = sql("SELECT id FROM stream_notices WHERE subject = 'back' ORDER BY number")
    assert [kept[notice, 0].strip() for (notice,) in told] == graver


def test_a_followup_that_the_reviewer_did_not_see_keeps_the_person_waiting(ledger, ledger_url, sql):
    run = play(ledger_url, "r", {"a": ["0.9 passive", "0.9 active"]})
    first, repeat = (add_review(ledger, run, "a", "false-alarm", seen=1, id="click") for _ in range(2))
    assert (first, first["sign"], sql(QUEUE)) == (repeat, "passive", [("a", "active", 1)])
    assert (add_review(ledger, run, "a", "confirmed", seen=2)["number"], sql(QUEUE)) == (2, [])


def test_a_verdict_cannot_replace_one_on_a_followup_that_its_reviewer_never_saw(ledger, ledger_url, sql):
    run = play(ledger_url, "r", {"a": ["0.9 passive", "0.9 active"]})
    add_review(ledger, run, "a", "confirmed", seen=2)
    with pytest.raises(InputError, match="newer follow-up"):
        add_review(ledger, run, "a", "false-alarm", seen=1)
    assert sql("SELECT confirmed, false_alarms FROM review_summary") == [(1, 0)]


def test_two_reviewers_never_hold_one_person(ledger, ledger_url):
    run = play(ledger_url, "r", {f"s{n}": [0.9] for n in range(12)})

    def work(by):
        done = []
        while subject := take_next(ledger, run, by):
            done.append(add_review(ledger, run, subject, "unsure", by)["subject"])
        return done

    with ThreadPoolExecutor() as pool:
        done = [subject for part in pool.map(work, "abc") for subject in part]
    assert sorted(done) == sorted(f"s{n}" for n in range(12))


def test_a_hold_ends_when_its_holder_moves_on_or_lets_it_lapse(ledger, ledger_url, sql, monkeypatch):
    run = play(ledger_url, "r", {"a": [0.9], "b": [0.9]})
    assert [take_next(ledger, run, "ann"), hold(ledger, run, "a", "bo")] == ["a", False]
    assert [take_next(ledger, run, "ann", skip=["a"]), hold(ledger, run, "a", "bo")] == ["b", True]
    assert take_next(ledger, run, "cy") is None
    assert (take_next(ledger, run, "ann", window="2"), hold(ledger, run, "b", "ann", "2")) == (None, False)
    monkeypatch.setattr(reviews, "HOLD_SECONDS", -1)
    hold(ledger, run, "a", "bo")
    assert sql("SELECT taken_by FROM review_queue ORDER BY subject") == [(None,), ("ann",)]
    assert take_next(ledger, run, "cy") == "a"


def test_figures_count_a_corrected_verdict_once(ledger, ledger_url, sql, monkeypatch):
    run = play(
        ledger_url, "r", {"a": ["0.9 active"], "b": ["0.9 active"], "c": [0.9], "d": [0.9], "e": [0.9]}
    )
    ((raised,),) = sql("SELECT DISTINCT waiting_since FROM review_queue")
    verdicts = [("a", "unsure", 10), ("b", "false-alarm", 20), ("c", "confirmed", 40), ("d", "unsure", 90)]
    for subject, verdict, seconds in [*verdicts, ("a", "confirmed", 999)]:
        monkeypatch.setattr(reviews, "time", SimpleNamespace(time=lambda at=raised + seconds: at))
        add_review(ledger, run, subject, verdict)
    assert review_figures(ledger, run) == {
        **{"waiting": 1, "oldest_at": raised, "reviews": 4, "confirmed": 2, "false_alarms": 1, "unsure": 1},
        **{"median_seconds": pytest.approx(30), "confirmed_by_sign": {"active": 0.5, "none": 0.5}},
    }
    for (week,) in sql("SELECT week_at FROM review_verdicts"):
        assert datetime.fromtimestamp(week, UTC).strftime("%a %T") == "Mon 00:00:00"


def test_the_commands_review_and_export(cli):
    run = play("earlyrisk.db", "r", {"a": ["0.9 passive", "0.9 active"], "well": [0.1]})
    assert cli("review", "a", "--verdict", "false-alarm", "--by", "ann", "--note", "=a joke").code == 0
    (review,), (followup,), (alert,) = (
        cli("export", what).lines for what in ("reviews", "followups", "alerts")
    )
    assert [review[key] for key in ("subject", "verdict", "reviewer", "note")] == [
        "a",
        "false-alarm",
        "ann",
        "=a joke",
    ]
    assert [followup[key] for key in ("subject", "k", "follows", "run")] == ["a", 2, alert["id"], run.name]
    assert ",'=a joke," in cli("export", "reviews", "--format", "csv").out
    assert alert["id"] in cli("export", "followups", "--format", "csv").out
    for wrong, cause in (
        (["well"], "has no alert"),
        (["Well"], "no posts by"),
        (["a", "--note", "x" * 2001], "the limit is 2,000"),
    ):
        result = cli("review", "--verdict", "unsure", *wrong)
        assert (result.code, cause in result.err) == (2, True)
