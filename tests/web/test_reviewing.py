"""Reviewers at work in real Chromium."""

import getpass

import pytest
from selenium.webdriver import Keys

from earlyrisk import Post
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.erasure import forget
from earlyrisk.ledger.queries import reading
from earlyrisk.ledger.reviews import hold, reviews_of, take_next
from earlyrisk.ledger.runs import find_run
from earlyrisk.web.access import Access
from tests.stream.conftest import rig  # noqa: F401
from tests.web.trial import POST_URL, TOKEN, write

NOTE = "called <i>her</i> & 2 others, safe for now"
# The server stores the next review, but the page never hears that it did.
LOSE_AN_ANSWER = """(real => window.fetch = async (path, options) => {
    const answer = await real(path, options);
    if (path !== "api/review") return answer;
    window.fetch = real;
    throw new TypeError();
})(fetch)"""


@pytest.fixture
def db(tmp_path):
    path = tmp_path / "ledger.db"
    write(
        path,
        ("vague", 1, "0.9 an invented post"),
        ("weary", 2, "0.7 passive invented words"),
        ("urgent", 3, "0.8 active invented words"),
        ("later", 4, "0.9 active invented words"),
        ("calm", 5, "0.1 an invented post"),
    )
    return path


def recorded(db, *columns):
    engine = open_ledger(db)
    run = find_run(engine, None)
    with reading(engine) as connection:
        rows = sorted(reviews_of(connection, run), key=lambda row: row["reviewed_at"])
    engine.dispose()
    return [tuple(row[column] for column in columns) for row in rows]


def ready_for(page, subject):
    page.wait(
        lambda: page.texts("h1 .id") == [subject] and page.each("#Unsure", "node.ariaDisabled") == ["false"]
    )


def test_the_queue_is_worked_through_by_keyboard(page, serve, db):
    page.sign_in(serve(db), TOKEN)
    assert page.texts("tbody th") == ["urgent", "later", "weary", "vague"]
    assert page.script("document.title").startswith("(4) ")

    page.press("n")
    ready_for(page, "urgent")
    assert page.texts(".reason .sign") == ["Thinks of ending their life"]
    assert "Written 2025-03-03 08:30 UTC" in page.texts(".reason")[0]
    assert page.each("blockquote", "node.getBoundingClientRect().bottom")[0] < 300
    page.press(NOTE)
    page.refreshed()
    page.press(Keys.ESCAPE, "1", Keys.ENTER, Keys.ENTER)
    ready_for(page, "later")
    page.press("2 stray words", Keys.ESCAPE, "4", Keys.ENTER)
    ready_for(page, "weary")
    page.press("2", Keys.ENTER)
    ready_for(page, "vague")
    page.press("3", Keys.ENTER)
    page.wait_for("Those you skipped are still waiting")
    assert page.texts("tbody th") == ["later"]
    assert recorded(db, "subject", "verdict", "reviewer", "note") == [
        ("urgent", "confirmed", getpass.getuser(), NOTE),
        ("weary", "false-alarm", getpass.getuser(), None),
        ("vague", "unsure", getpass.getuser(), None),
    ]

    page.click("to-overview")
    page.wait_for("Confirmed by sign")
    assert page.texts("[id='table Confirmed by sign'] td:nth-child(2)") == ["100%", "0%", "0%"]
    page.open(page.script("location.origin + '/'"), "view=subject&subject=urgent", "1 review")
    assert page.texts(".note") == [NOTE]
    page.click("blur")
    assert "safe for now" not in page.texts("main")[0]


def test_on_a_phone_the_text_stays_blurred_until_asked_for_and_the_verdicts_are_in_reach(page, serve, db):
    page.emulate(360)
    page.sign_in(serve(db, Access("127.0.0.1", reviewers=[f"first={TOKEN}"])), TOKEN)
    page.tap("blur")
    page.wait(lambda: page.each("#blur", "node.checked") == [True])
    page.driver.refresh()
    page.tap("subject weary")
    ready_for(page, "weary")
    assert "invented" not in page.texts("main")[0]
    page.tap(page.each(".veiled button", "node.id")[0])
    page.wait_for("invented words")
    for box in page.each(".verdicts button", "node.getBoundingClientRect()"):
        assert box["height"] >= 44 and box["bottom"] <= 700 and box["right"] <= 360
    page.tap("Confirmed")
    ready_for(page, "urgent")
    assert "invented" not in page.texts("main")[0]
    assert recorded(db, "subject", "reviewer") == [("weary", "first")]


def test_a_person_is_held_for_one_reviewer_until_they_leave(page, serve, db):
    engine = open_ledger(db)
    run = find_run(engine, None)
    assert take_next(engine, run, "second") == "urgent"
    page.sign_in(serve(db), TOKEN)
    assert "second is reviewing" in page.texts("tbody tr")[0]
    page.click("Review next")
    ready_for(page, "later")
    assert take_next(engine, run, "third") == "weary"

    page.driver.back()
    page.wait(lambda: hold(engine, run, "later", "third"))
    page.click("subject urgent")
    page.wait_for("second is reviewing this person now")


def test_a_follow_up_that_the_reviewer_has_not_seen_keeps_the_person_waiting(page, serve, db):
    page.open(page.sign_in(serve(db), TOKEN), "view=subject&subject=weary", "Your verdict")
    write(db, ("weary", 6, "0.9 active new words"))
    page.wait_for("A new follow-up")
    assert "new words" not in page.text()
    page.click("False alarm")
    page.wait_for("Recorded")
    page.click("to-queue")
    page.wait_for("1 follow-up · reviewed before")
    page.click("subject weary")
    page.wait_for("Reviewed earlier")
    assert page.texts(".reason .sign") == ["Thinks of ending their life", "Wishes to be dead"]
    assert recorded(db, "covers") == [(1,)]


def test_a_verdict_waits_until_every_reason_has_been_on_the_screen(page, serve, db):
    long = "0.9 passive " + "invented words " * 60
    run = write(db, ("weary", 9, long))
    assert hold(open_ledger(db), run, "weary", "first")  # in a browser that has since been closed
    page.emulate(375)
    address = page.sign_in(serve(db, Access("127.0.0.1", reviewers=[f"first={TOKEN}"])), TOKEN)
    assert "is reviewing" not in page.text()
    page.open(address, "view=subject&subject=weary", "2 to read")
    page.tap("Unsure")
    page.wait_for("1 more to read")
    assert recorded(db, "covers") == []
    page.tap("Unsure")
    page.wait_for("Recorded")
    assert recorded(db, "covers") == [(2,)]


def test_a_verdict_that_fails_says_so_and_keeps_the_note(page, serve, db):
    page.open(page.sign_in(serve(db), TOKEN), "view=subject&subject=weary", "Your verdict")
    page.node("note").send_keys(NOTE)
    page.script(LOSE_AN_ANSWER)
    page.click("Confirmed")
    page.wait_for("may not be recorded")
    assert page.each("#note", "node.value") == [NOTE]
    page.click("Confirmed")
    page.wait_for("Recorded")
    assert recorded(db, "verdict", "note") == [("confirmed", NOTE)]

    forget(open_ledger(db), "weary")
    page.wait_for("no such subject")


def test_a_read_only_page_offers_no_verdict(page, serve, db):
    page.sign_in(serve(db, read_only=True), TOKEN)
    assert "read-only" in page.text()
    assert page.node("Review next") is None
    page.click("subject urgent")
    page.wait_for("invented words")
    assert page.node("Confirmed") is None


def test_a_live_workers_alert_and_follow_up_reach_the_reviewer(page, rig):  # noqa: F811
    worker = rig.worker()
    dashboard = rig.start("dashboard", "--port", 0, "--reviewer", "first", "--post-url", POST_URL)
    page.wait(lambda: dashboard.out.read_text().count("\n") == 2)
    address, _, token = dashboard.out.read_text().split()[2].partition("?token=")
    worker.ready()
    page.sign_in(address, token)
    page.wait_for("Nobody is waiting")

    rig.send([Post("calm", "tea and rain", "1"), Post("low", "gloom", "1")])
    page.wait_for("High risk score")
    page.click("Review next")
    page.wait_for("No text is kept here")
    assert page.each(".source a", "node.href") == ["https://forum.example/u/low/1"]
    page.click("Confirmed")
    page.wait_for("Nobody is waiting")
    assert recorded(rig.urls["db"], "subject", "verdict", "reviewer") == [("low", "confirmed", "first")]

    rig.send([Post("low", f"gloom {number}", str(number)) for number in range(2, 12)])
    page.wait_for("1 follow-up · reviewed before")
    assert page.complaints() == []
    assert dashboard.stop() == 0
    page.wait_for("cannot be reached")
    page.get("about:blank")
    assert all("net::ERR_" in complaint for complaint in page.complaints())
    assert token not in dashboard.log.read_text()
