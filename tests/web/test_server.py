import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.ledger.database import open_ledger
from earlyrisk.web import server
from tests.fixtures.scripted import play
from tests.web.trial import ODD_ID, WORDS, play_trial, write


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "ledger.db"
    play_trial(path)
    play(path, "other", {})
    return path


@pytest.fixture(scope="module")
def address(serve, db):
    return serve(db, only=["trial"])


def asker(client, address, run):
    return lambda topic, **question: client.get(
        f"{address}api/{topic}", params={"run": run, **question}
    ).json()


def test_subjects_are_found_paged_and_told(client, serve, ledger_url):
    play_trial(ledger_url)
    ask = asker(client, serve(ledger_url), "trial")

    def found(**question):
        return [row["subject"] for row in ask("subjects", **question)["rows"]]

    totals = {"alerts": 33, "tp": 30, "fp": 2, "unlabelled": 1, "fn": 1, "all": 41}
    assert {show: ask("subjects", show=show)["total"] for show in totals} == totals
    for show in ("alerts", "all"):
        first = ask("subjects", show=show)
        second = ask("subjects", show=show, at=first["next"])
        assert len({row["subject"] for row in first["rows"] + second["rows"]}) == totals[show]
        assert ask("subjects", show=show, at=second["previous"]) == first
        assert ask("subjects", show=show, at=second["next"]) == ask("subjects", show=show, at="last")
    assert found(search="%") == found(search="_") == found(search="<B>Ü") == found(search="'") == [ODD_ID]
    assert found(search="u\u0308NAL") == found(search="ＮＡＬ") == found(search=ODD_ID) == [ODD_ID]
    assert found(search="\0") == found(search=".") == found(search="^h") == found(search="[\\]-(ß") == []
    assert found(search="quiet3", show="all") == ["quiet3"]

    story = ask("story", subject=ODD_ID)["story"]
    assert (story["outcome"], story["k"], story["timeline"]["score"]) == ("tp", 3, [0.1, 0.45, 0.95, 0.3])
    assert [(each["k"], each["text"]) for each in story["reasons"][0]["evidence"]] == [(3, f"0.95 {WORDS}")]
    assert ask("story", subject="nobody\0") == {"story": None}

    overview = ask("overview")
    low, high = overview["intervals"]["f1"]
    assert low < overview["metrics"]["f1"] < high
    assert sum(step["posts"] for step in overview["activity"]) == overview["posts"]


def test_a_runs_pages_are_its_own_and_a_shadow_is_set_against_the_live_run(client, serve, ledger_url):
    gold = {"both": 1, "live only": 1, "shadow only": 0}
    play(ledger_url, "live", {"both": [0.9], "live only": [0.9], "shadow only": [0.1]}, gold)
    play(
        ledger_url,
        "trial",
        {"both": [0.9], "live only": [0.1], "shadow only": [0.9]},
        stream="live",
        shadow=True,
    )
    ask = asker(client, serve(ledger_url), "trial")

    assert (ask("overview")["metrics"]["tp"], ask("queue")["waiting"]) == (1, 0)
    assert ask("story", subject="live only")["story"]["reasons"] == []
    assert [reason["run"] for reason in ask("story", subject="both")["story"]["reasons"]] == ["trial"]
    (shadow,) = ask("comparison")["shadows"]
    assert (shadow["both"], shadow["only_shadow"], shadow["only_live"]) == (1, 1, 1)
    assert [row["subject"] for row in ask("subjects", without="live")["rows"]] == ["shadow only"]
    assert [row["subject"] for row in ask("subjects", run="live", without="trial")["rows"]] == ["live only"]


def test_after_a_take_over_the_reviewer_still_sees_why_a_person_waits(client, serve, ledger_url):
    write(ledger_url, ("weary", 1, "0.9 passive invented words"))
    play(ledger_url, "next", {}, stream="forum", take_over=True)
    ask = asker(client, serve(ledger_url), "next")
    assert [row["subject"] for row in ask("queue")["rows"]] == ["weary"]
    story = ask("story", subject="weary")["story"]
    (reason,) = story["reasons"]
    assert (story["alert"], reason["run"], reason["evidence"][0]["text"]) == (
        None,
        "forum",
        "0.9 passive invented words",
    )


def test_posts_too_soon_for_a_follow_up_are_listed_and_a_stale_verdict_is_marked(client, serve, ledger_url):
    history = ["0.9 passive", 0.1, "0.95 passive", 0.2]
    play(ledger_url, "forum", {"weary": history, "other": [0.9]})
    address = serve(ledger_url)
    ask = asker(client, address, "forum")
    (found,) = ask("story", subject="weary")["story"]["unreported"]["rounds"]
    assert (found["post"], found["sign"], found["risk"]) == ("post3", "passive", 0.95)

    client.post(f"{address}api/review", json={"run": "forum", "subject": "weary", "verdict": "unsure"})
    assert [row["waiting_again"] for row in ask("subjects", show="reviewed")["rows"]] == [False]
    play(ledger_url, "forum", {"weary": [*history, "0.9 active"]})
    assert [row["waiting_again"] for row in ask("subjects", show="reviewed")["rows"]] == [True]
    assert ask("story", subject="weary")["story"]["unreported"]["total"] == 1


@pytest.mark.parametrize(
    ("method", "path", "fields", "status", "message"),
    [
        ("GET", "api/overview?run=absent", None, 404, "no such run"),
        ("GET", "api/overview?run=other", None, 404, "no such run"),
        ("GET", "api/subjects?run=trial&without=other", None, 404, "no such run"),
        ("GET", "api/subjects?run=trial&show=everything", None, 400, "Choose from alerts, tp"),
        ("GET", "api/states", None, 404, "Not Found"),
        ("POST", "api/runs", None, 405, "Not Allowed"),
        ("POST", "api/review", {"run": "other"}, 404, "no such run"),
        ("POST", "api/review", {"subject": "quiet1"}, 400, "no alert"),
        ("POST", "api/review", {"verdict": "maybe"}, 400, "must be one of"),
        ("POST", "api/review", {"note": "n" * 2001}, 400, "the limit is 2,000"),
        ("POST", "api/review", {"name": "a\0"}, 400, "NUL"),
        ("POST", "api/review", {"seen": "all"}, 400, "not understood"),
    ],
)
def test_bad_requests_get_a_plain_refusal(client, address, method, path, fields, status, message):
    body = fields and {"run": "trial", "subject": "hit00", "verdict": "unsure"} | fields
    response = client.request(method, address + path, json=body)
    assert (response.status_code, message in response.text) == (status, True), response.text


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(["after", "before"]), st.floats(-2e9, 9), st.floats(-1, 1), st.text(max_size=5))
def test_any_place_in_a_list_gives_a_run_of_its_rows(client, address, side, major, minor, subject):
    ask = asker(client, address, "trial")
    first = ask("subjects")
    everyone = first["rows"] + ask("subjects", at=first["next"])["rows"]
    found = ask("subjects", at=json.dumps([side, major, minor, subject]))
    assert found["rows"] == everyone[found["before"] :][:25] != []


def test_a_ledger_that_cannot_be_read_is_reported_without_detail(client, serve, tmp_path):
    play(tmp_path / "ledger.db", "trial", {})
    address = serve(tmp_path / "ledger.db")
    with open_ledger(tmp_path / "ledger.db").begin() as connection:
        connection.exec_driver_sql("DROP VIEW delays")
    response = client.get(f"{address}api/overview?run=trial")
    assert (response.status_code, response.text) == (503, "The ledger cannot be read.")


def test_asking_again_adds_no_work_for_a_slow_ledger_but_a_write_is_seen_at_once(
    client, serve, tmp_path, monkeypatch
):
    write(tmp_path / "ledger.db", ("weary", 1, "0.9"))
    address = serve(tmp_path / "ledger.db")
    begun, resume, calls, answer = threading.Event(), threading.Event(), [], server.queue

    def slow_at_first(*given):
        calls.append(answer(*given))
        mine = calls[-1]
        if len(calls) == 1:
            begun.set()
            resume.wait(60)
        return mine

    monkeypatch.setattr(server, "queue", slow_at_first)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.get, f"{address}api/queue?run=forum", timeout=60)
        begun.wait(60)
        with pytest.raises(httpx.ReadTimeout):
            client.get(f"{address}api/queue?run=forum", timeout=0.2)
        client.post(f"{address}api/review", json={"run": "forum", "subject": "weary", "verdict": "unsure"})
        assert client.get(f"{address}api/queue?run=forum").json()["waiting"] == 0
        resume.set()
    assert (first.result().json()["waiting"], len(calls)) == (1, 2)


def test_runs_come_in_the_order_asked_for(client, serve, db):
    assert client.get(f"{serve(db, only=['other', 'trial', 'other'])}api/runs").json() == ["other", "trial"]
    assert client.get(f"{serve(db, only=['trial', 'other'])}api/runs").json() == ["trial", "other"]
