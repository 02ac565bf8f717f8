import json
import random
import sqlite3
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from threading import Timer

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from earlyrisk import InputError, Monitor, Post, Round, Signs
from earlyrisk.engine import scoring
from earlyrisk.errors import ServiceError
from earlyrisk.ledger import bulk
from earlyrisk.ledger.erasure import forget
from earlyrisk.ledger.reviews import add_review
from earlyrisk.models.bundle import Bundle
from earlyrisk.monitor.model import fold_peak
from tests.fixtures.scripted import Scripted, scripted


def rows(monitor, query):
    with monitor.ledger.connect() as connection:
        return [tuple(row) for row in connection.execute(text(query))]


@pytest.fixture
def monitor(light_bundle, ledger_url):
    with Monitor(light_bundle, db=ledger_url, run="first") as monitor:
        yield monitor


def test_a_subject_alerts_once_and_scoring_goes_on(monitor):
    made = monitor.feed(Post("ann", words) for words in ["a walk", "such gloom", "more gloom", "tea"])
    assert [(each.k, each.alert is not None) for each in made] == [(1, 0), (2, 1), (3, 0), (4, 0)]
    assert rows(monitor, "SELECT subject, k FROM alerts") == [("ann", 2)]
    assert [(each.post, each.start, each.end) for each in made[1].alert.evidence] == [(made[1].post, 0, 10)]


def test_assessments_come_in_the_order_given(monitor):
    made = monitor.feed(Post(subject, "tea") for subject in ["7", "007", "7", "b", "007"])
    assert [(each.subject, each.k) for each in made] == [("7", 1), ("007", 1), ("7", 2), ("b", 1), ("007", 2)]


def test_a_repeated_post_is_dropped_and_an_edit_is_assessed_once(monitor):
    assert len(monitor.feed([Post("a", "tea", "1"), Post("a", "tea", "1"), Post("b", "cake", "1")])) == 2
    edit = Post("b", "gloom", "1")
    made = monitor.feed([Post("a", "tea", "1"), edit, edit, Post("b", "cake", "1"), Post("b", "jam", "2")])
    assert [(each.subject, each.k, each.post) for each in made] == [("b", 2, "1"), ("b", 3, "2")]
    assert made[0].alert.post == "1"
    assert monitor.feed(edit) == rows(monitor, "SELECT * FROM rejections") == []


def test_a_thread_is_one_round_even_when_the_subject_is_silent(monitor):
    thread = Round("a", "t2", (Post("a", "tea", "p1"), Post("a", "gloom", "p2")))
    silent, spoken = monitor.feed([Round("a", "t1", ()), thread])
    assert (silent.k, silent.judged, silent.signals.risk) == (1, False, None)
    assert (spoken.k, spoken.post, spoken.alert.evidence[0].post) == (2, "t2", "p2")
    assert spoken.signals.risk > 0.9


def test_an_older_post_is_scored_and_counted_as_late(monitor):
    made = monitor.feed(Post("a", "tea", time=datetime(2020, 1, day, tzinfo=UTC)) for day in (2, 1, 2))
    assert [each.late for each in made] == [False, True, False]
    assert rows(monitor, "SELECT late FROM states") == [(1,)]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Post(7, "tea"), "subject must be a string"),
        (Post("", "tea"), "subject has 0 characters"),
        (Post("a\0", "tea"), "NUL"),
        (Post("a", None), "must be strings"),
        (Post("a", "tea", time="2020"), "time must be a datetime"),
        (Post("a", "x" * (4 * 2**20 + 1)), "the limit is 4,194,304"),
        ({"subject": "a"}, "expected a Post"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_post_is_named_and_nothing_is_committed(light_bundle, bad, cause):
    monitor = Monitor(light_bundle)
    with pytest.raises(InputError, match=f"post 2: .*{cause}"):
        monitor.feed([Post("a", "tea"), bad])
    assert monitor.feed(Post("a", "tea"))[0].k == 1


def test_a_later_monitor_carries_on_but_not_with_another_policy(monitor, light_bundle, ledger_url):
    monitor.feed(Post("a", "tea"))
    assert Monitor(light_bundle, db=ledger_url, run="first").feed(Post("a", "jam"))[0].k == 2
    with pytest.raises(InputError, match="began with the policy"):
        Monitor(light_bundle, "published", db=ledger_url, run="first")


CHANGES = [
    "UPDATE alerts SET k = 9",
    "DELETE FROM alerts",
    "UPDATE assessments SET score = 0",
    "DELETE FROM assessments",
    "UPDATE findings SET k = k + 20",
    "DELETE FROM findings",
    "UPDATE followups SET message = ''",
    "DELETE FROM followups",
    "UPDATE reviews SET verdict = 'unsure'",
    "DELETE FROM reviews",
]


def test_the_database_refuses_to_change_a_result(monitor):
    monitor.feed([Post("a", "gloom")] * 11)
    add_review(monitor.ledger, monitor.run, "a", "confirmed")
    for change in CHANGES:
        with pytest.raises(DBAPIError, match="final"), monitor.ledger.begin() as connection:
            connection.execute(text(change))


@pytest.mark.parametrize("keep_text", [False, True])
def test_text_is_stored_only_on_request(light_bundle, tmp_path, keep_text):
    with Monitor(light_bundle, db=tmp_path / "l.db", keep_text=keep_text) as monitor:
        monitor.feed([Post("a", "marmalade gloom\0\ud800"), Post("b", "marmalade")])
        assert rows(monitor, "SELECT text FROM excerpts") == [("marmalade gloom\ufffd\ufffd",)] * keep_text
        assert "marmalade" not in json.dumps(rows(monitor, "SELECT message FROM alerts"))
    assert (b"marmalade" in (tmp_path / "l.db").read_bytes()) == keep_text


def test_a_forgotten_subject_stays_forgotten_when_their_posts_come_again(monitor):
    posts = [Post("ann", "gloom", "1"), Post("bo", "gloom", "1")]
    monitor.feed(posts)
    assert forget(monitor.ledger, "ann")["alerts"] == 1
    assert [each.subject for each in monitor.feed([*posts, Post("ann", "x"), Post("bo", "x")])] == ["bo"]
    for table in ("states", "assessments", "alerts"):
        assert rows(monitor, f"SELECT DISTINCT subject FROM {table}") == [("bo",)]


def test_an_alert_names_the_gravest_sign_of_its_evidence_and_each_posts_date():
    monitor = Monitor(Bundle("scripted", "0", "consecutive:0.5,2", Scripted()))
    written = datetime(2020, 1, 1, 3, tzinfo=timezone(timedelta(hours=2)))
    monitor.feed(Post("a", "0.6 self_harm", time=written))
    (made,) = monitor.feed(Round("a", "t", (Post("a", "0.9 passive"), Post("a", "0.1 active"))))
    assert made.signals.signs == Signs(0.9, 0.9, 0, 0)
    assert (made.alert.sign, [each.time for each in made.alert.evidence]) == ("self_harm", [None, written])


def test_context_reaches_a_model_that_asks_for_it_and_is_never_evidence():
    class Threaded(Scripted):
        wants_context = True

        def read(self, texts, contexts):
            return super().read([context[0].text if context else "0.1" for context in contexts])

    thread = Round("a", "t", (Post("a", "0.2", "mine"),), (Post("other", "0.9", "theirs"),))
    asking, plain = (
        Monitor(Bundle("m", "0", "threshold:0.5", model)).feed([Post("a", "0.2"), thread])
        for model in (Threaded(), Scripted())
    )
    assert [each.score for each in (*asking, *plain)] == [0.1, 0.9, 0.2, 0.2]
    assert [each.post for each in asking[1].alert.evidence] == ["mine"]


class Counting(Scripted):
    """It remembers a subject's peak, cannot take the text "poison", and fails for good after "fatal"."""

    def __init__(self):
        self.calls, self.dead = [], False

    def read(self, texts):
        self.calls.append(len(texts))
        self.dead |= "fatal" in texts
        if self.dead or "poison" in texts:
            raise RuntimeError
        return super().read([text if text[0].isdigit() else "0" for text in texts])

    def fold(self, histories):
        return fold_peak(histories, 0.9)


def test_a_large_batch_reaches_the_model_in_parts_and_gives_the_same_results(ledger_url, monkeypatch):
    chance = random.Random(0)
    rounds = [
        Round(subject, str(n), tuple(Post(subject, str(chance.random() ** 4)) for _ in range(n % 3)))
        for n, subject in enumerate(chance.choices("abc", k=60))
    ]
    rounds[31] = Post("a", "poison", "31")

    def results(model, run):
        with scripted(model=model, db=ledger_url, run=run) as monitor:
            made = monitor.feed(iter(rounds + rounds[:5]))
            stored = rows(monitor, f"SELECT subject, k, score FROM timelines WHERE run = '{run}'")
            assert sorted(stored) == sorted((each.subject, each.k, each.score) for each in made)
            return [(each.post, each.k, each.score, bool(each.alert), bool(each.followup)) for each in made]

    whole = results(Counting(), "whole")
    monkeypatch.setattr(scoring, "MAX_ROUNDS", 7)
    monkeypatch.setattr(bulk, "_ROWS_AT_ONCE", 2)
    assert results(model := Counting(), "parts") == whole
    assert (len(whole), max(model.calls)) == (59, 8)


def test_nothing_is_committed_when_the_model_dies_in_a_later_part(monkeypatch):
    monkeypatch.setattr(scoring, "MAX_CHARACTERS", 6)
    monitor = scripted(model=(model := Counting()))
    with pytest.raises(ServiceError, match="not committed"):
        monitor.feed([*[Post("a", "", title="0.9")] * 4, Post("a", "fatal")])
    assert model.calls[:2] == [2, 2]
    assert rows(monitor, "SELECT * FROM states") == rows(monitor, "SELECT * FROM alerts") == []


@pytest.mark.parametrize("files", [[None] * 4, "abcd", "aaaa"], ids=["memory", "a file each", "one file"])
def test_threads_make_monitors_at_once(tmp_path, files):
    def alerts(file):
        with scripted(db=file and tmp_path / file) as monitor:
            return [bool(each.alert) for each in monitor.feed([Post("a", "0.1"), Post("a", "0.9")])]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(alerts, files)) == [[False, True]] * 4


def test_a_new_ledger_waits_for_another_program_that_is_making_it(tmp_path):
    with closing(sqlite3.connect(tmp_path / "new.db", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        Timer(0.3, other.rollback).start()
        with scripted(db=tmp_path / "new.db") as monitor:
            assert monitor.feed(Post("a", "0.9"))[0].alert


def test_threads_that_feed_one_monitor_take_turns():
    with scripted() as monitor, ThreadPoolExecutor(4) as pool:
        made = [each for (each,) in pool.map(monitor.feed, [Post("a", "0.9")] * 60)]
    assert sorted(each.k for each in made) == list(range(1, 61))
    assert [each.k for each in made if each.alert] == [1]


def test_closing_frees_the_model_and_may_be_repeated(light_bundle):
    with Monitor(light_bundle) as monitor:
        model = weakref.ref(monitor.bundle.model)
        monitor.feed(Post("a", "tea"))
    assert model() is None
    monitor.close()
    with pytest.raises(InputError, match="closed"):
        monitor.feed(Post("a", "tea"))
