"""The pages of results in real Chromium, as a file and from the server."""

import threading
import unicodedata

import pytest
from selenium.webdriver import Keys

from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.runs import list_runs
from earlyrisk.web import server
from earlyrisk.web.report import write_report
from tests.fixtures.scripted import play
from tests.web.trial import ODD_ID, POST_URL, TOKEN, WORDS, play_trial, play_variety

CLICK_AS_THE_LIST_ARRIVES = """(real => JSON.parse = text => {
    if (text.includes('"rows"')) [JSON.parse] = [real, document.getElementById("to-queue").click()];
    return real(text);
})(JSON.parse)"""


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return play_variety(tmp_path_factory.mktemp("page") / "ledger.db")


@pytest.fixture(scope="module")
def report(db):
    engine, path = open_ledger(db), db.with_name("report.html")
    write_report(engine, list_runs(engine), path, with_text=True, post_url=POST_URL)
    return path.as_uri()


@pytest.fixture(scope="module")
def dashboard(db, serve):
    return serve(db, post_url=POST_URL)


@pytest.fixture(params=["report", "dashboard"])
def address(request, page):
    address = request.getfixturevalue(request.param)
    return page.sign_in(address, TOKEN) if request.param == "dashboard" else address


@pytest.fixture
def live(page, serve, tmp_path):
    """Serve the ledger that a test is writing."""
    return lambda: page.sign_in(serve(tmp_path / "ledger.db"), TOKEN)


def test_the_overview_shows_the_metrics_and_their_charts(page, report):
    page.open(report, "run=trial", "31 of 40 labelled")
    assert dict(zip(page.texts(".tiles dt"), page.texts(".value"), strict=True))["Recall"] == "0.968"
    assert page.texts("tr.baseline th") == ["alert everyone", "never alert"]
    assert page.series()["True alerts"] == ([1, 2, 3, 4, 5], [6, 6, 7, 6, 5])
    assert page.texts(".plot .annotation-text") == ["this run: 0.5"]

    page.tab_to("Data Delays")
    page.press(Keys.ENTER)
    assert page.texts("figure tbody tr:first-child > *") == ["1", "6", "2", "1"]

    page.click("The trade-off across thresholds: Precision")
    svg = page.download("SVG The trade-off across thresholds", "the-trade-off-across-thresholds.svg")
    assert all(words in svg for words in ("Recall", "in-sample", "this run: 0.5"))
    assert "Precision" not in svg


def test_the_keyboard_leads_from_the_alerts_to_the_reason_and_all_stays_text(page, address):
    page.open(address, "view=alerts&run=trial", "1 to 25 of 33")
    page.tab_to("Next")
    page.press(Keys.ENTER)
    page.wait_for("26 to 33 of 33")
    assert page.script("[document.activeElement.id, scrollY]") == ["Next", 0]

    typed = unicodedata.normalize("NFD", " üNAL</b> & 100%_ ")
    page.node("search").send_keys(typed)
    page.wait(lambda: page.texts("tbody th") == [ODD_ID])
    page.tab_to(f"subject {ODD_ID}")
    page.press(Keys.ENTER)
    page.wait_for("Round 3")
    assert (page.texts("h1 .id"), page.texts("blockquote")) == ([ODD_ID], [f"0.95 {WORDS}"])
    assert page.texts("main b, main i") == []
    escaped = "%3Cb%3E%C3%9Cnal%3C%2Fb%3E%20%26%20100%25_%20%3C%2Fscript%3E%23%3F'%22"
    assert page.each(".source a", "node.href") == [f"https://forum.example/u/{escaped}/post3"]
    series = page.series()
    assert series["Score"] == ([1, 2, 3, 4], [0.1, 0.45, 0.95, 0.3])
    assert series["Alert"] == series["Evidence"] == ([3], [0.95])
    assert {"Threshold", "Depression", "Stress", "Severity"} < series.keys()

    page.driver.back()
    page.wait_for("1 to 1 of 1")
    assert page.each("#search", "node.value") == [typed]


def test_a_link_sets_the_controls_and_back_returns_to_the_same_row(page, dashboard):
    address = page.sign_in(dashboard, TOKEN)
    page.open(address, "view=alerts&run=trial&show=fp&search=false", "1 to 2 of 2")
    page.open(address, "view=alerts&run=trial&search=quiet3", "Rightly quiet")
    assert page.each("#search, #show", "node.value") == ["quiet3", "all"]

    page.open(address, "view=alerts&run=trial", "1 to 25 of 33")
    top = page.script("(scrollTo(0, 9999), scrollY)")
    row = page.each("tbody a", "node.id")[-1]
    page.click(row)
    page.wait_for("Rounds seen")
    assert page.script("scrollY") == 0 < top
    page.driver.back()
    page.wait_for("1 to 25 of 33")
    assert page.script("[scrollY, document.activeElement.id]") == [top, row]


def test_an_answer_that_comes_just_after_a_click_does_not_undo_it(page, dashboard):
    page.open(page.sign_in(dashboard, TOKEN), "view=alerts&run=trial", "1 to 25 of 33")
    page.script(CLICK_AS_THE_LIST_ARRIVES)
    page.wait_for("Review queue")


def test_runs_are_compared_and_their_table_saved(page, address):
    page.open(address, "view=compare", "Difference from trial")
    assert "there are no labels: no-labels, nothing" in page.text()
    assert "threshold:0.8" in page.texts("td")
    assert page.node("run") is None
    assert page.texts("[id='table Results (2)'] tbody th")[0] == "cut-short (unfinished)"
    assert "\nstrict,40,31,10,0,21,9," in page.download("CSV", "results.csv")
    assert page.download("LaTeX", "results.tex").startswith(r"\begin{tabular}")

    assert page.texts("[id='table Shadows'] tbody tr > *")[:5] == ["eager", "trial", "33", "1", "0"]
    page.click("only eager trial")
    page.wait_for("Without the subjects whom trial alerted")
    assert page.texts("tbody th") == ["missed"]


def test_the_dashboard_compares_with_any_run(page, dashboard):
    page.open(page.sign_in(dashboard, TOKEN), "view=compare", "Difference from trial")
    page.node("against").send_keys("strict")
    page.wait_for("Difference from strict")


def test_pages_with_little_or_doubtful_data_say_why(page, address):
    for route, expected in {
        "run=no-labels": "Review queue",
        "run=no-labels&view=overview": "no labels",
        "run=no-alerts": "No alert has been raised",
        "run=nothing": "Nobody is waiting",
        "run=nothing&view=overview": "No post has been assessed",
        "run=nothing&view=alerts": "None so far",
        "run=trial&view=alerts&show=fn": "missed",
        "run=no-posts&view=subject&subject=a": "none of this subject's posts",
        "run=trial&view=subject&subject=quiet1": "Rightly quiet",
        "run=trial&view=subject&subject=nobody": "no such subject",
        "run=trial&view=alerts&at=last": "9 to 33 of 33",
        "run=trial&view=alerts&at=x&show=constructor&without=absent": "1 to 25 of 33",
        "run=eager&view=queue": "Only a live run has a queue",
        "run=eager&view=subject&subject=missed": "is a shadow",
        "run=absent": "no such run",
        **{
            f"run=cut-short&view={view}": "is unfinished"
            for view in ("queue", "overview", "alerts", "subject")
        },
    }.items():
        page.open(address, route, expected)
        assert not any(word in page.texts("main")[0] for word in ("undefined", "NaN", "null"))
    for run, expected in {
        "no-posts": "Labelled, with no posts\n2",
        "strangers": "the labels match none of the subjects",
        "controls": "no label is positive",
    }.items():
        page.open(address, f"run={run}", expected)
        assert "ERDE" not in page.text()


def test_binned_delays_name_their_rounds_and_list_the_exact_ones(page, live, tmp_path):
    play(tmp_path / "ledger.db", "long", {"a": [0.1] * 10 + [0.9], "b": [0.1] * 99 + [0.9]})
    page.open(live(), "view=overview", "Delays")
    assert [bar for bar in zip(*page.series()["Alerts"], strict=True) if bar[1]] == [
        ("11–12", 1),
        ("99–100", 1),
    ]
    page.click("Data Delays")
    assert page.texts("figure tbody th") == ["11", "100"]
    assert "2 rounds a bar" in page.download("SVG Delays", "delays.svg")


def test_many_runs_with_long_names_can_be_told_apart(page, live, tmp_path):
    names = [f"{'a-very-long-name-' * 4}{number}" for number in range(9)]
    for name in names:
        play(tmp_path / "ledger.db", name, {"a": [0.9], "b": [0.1]}, {"a": 1, "b": 0})
    page.open(live(), "view=compare", "Recall against k")
    page.series()
    assert len(set(page.each(".plot", "node.data.map(trace => trace.line.color)")[1])) == 9
    assert page.texts("figure:last-child .key button") == names
    svg = page.download("SVG Recall against k", "recall-against-k.svg")
    assert all(f">{name}<" in svg for name in names)


def test_a_narrow_dark_screen(page, report):
    page.emulate(360, "dark")
    for route, expected in {
        "run=trial&view=queue": "Review queue",
        "run=trial&view=alerts": "1 to 25",
        "run=trial&view=compare": "Difference from",
        "run=trial&view=subject&subject=hit04": "Rounds seen",
        "run=trial": "Scroll sideways for more columns",
    }.items():
        page.open(report, route, expected)
        assert page.script("document.documentElement.scrollWidth") <= 360
    page.each("[id='table Results']", "node.scrollLeft = 9999")
    first, *_, last = page.each(
        "[id='table Results'] tbody tr:first-child > *", "node.getBoundingClientRect()"
    )
    assert 0 < first["left"] < first["right"] <= last["left"] < last["right"] < 360
    page.series()
    card = "getComputedStyle(document.querySelector('figure')).backgroundColor"
    plot = "document.querySelector('.main-svg').style.backgroundColor"
    assert page.script(card) == page.script(plot) == "rgb(25, 29, 37)"

    page.emulate(1280)
    page.wait(lambda: all(width > 400 for width in page.each(".nsewdrag", "node.getBBox().width")))


def test_on_paper_every_column_fits(page, report):
    page.emulate(700, media="print")
    page.open(report, "view=compare", "Difference from")
    assert max(page.each("table", "node.getBoundingClientRect().right")) <= 700


def test_a_refresh_keeps_the_focus_a_selection_and_a_scrolled_table(page, live, tmp_path):
    db = tmp_path / "ledger.db"
    page.open(live(), "view=overview", "no run yet")
    play(db, "growing", {f"a{k}": [0.1] * k + [0.9] for k in range(20)})
    page.wait_for("Delays")
    page.click("Data Delays")
    page.each("[id='table Delays']", "node.scrollTop = 200")
    page.each("[id='table Delays'] tbody tr:nth-child(9) th", "getSelection().selectAllChildren(node)")
    for i in range(12):
        play(db, "growing", {f"b{i}": [0.1, 0.9]})
    page.wait(lambda: page.series()["Alerts"][1][:2] == [1, 13])
    assert len(page.series()["Posts per second"][0]) == 3
    assert page.script("[document.activeElement.id, String(getSelection())]") == ["Data Delays", "9"]
    (frame,), (heading, *_) = (
        page.each(f"[id='table Delays'] {part}", "[node.scrollTop, node.getBoundingClientRect().top]")
        for part in ("", "thead th")
    )
    assert (frame[0], heading[1]) == (200, pytest.approx(frame[1], abs=1))


def test_new_alerts_move_no_row_under_the_pointer_and_repeat_none_on_the_next_page(page, live, tmp_path):
    db = tmp_path / "ledger.db"
    play_trial(db)
    page.open(live(), "view=alerts", "1 to 25 of 33")
    page.point_at("to-alerts")
    play(db, "trial", {"first": [0.9]}, keep_text=True)
    page.wait_for("1 to 25 of 34")

    page.point_at("subject first")
    before = page.each("tbody th", "[node.textContent, node.getBoundingClientRect().top]")
    play(db, "trial", {"second": [0.9], "third": [0.9]}, keep_text=True)
    page.wait_for("2 new subjects")
    assert page.each("tbody th", "[node.textContent, node.getBoundingClientRect().top]") == before
    page.click("Next")
    page.wait_for("28 to 36 of 36")
    assert not set(page.texts("tbody th")) & {subject for subject, _ in before}


def test_a_stalled_server_shows_wherever_the_reader_is_and_the_page_recovers(
    page, live, tmp_path, monkeypatch
):
    db = tmp_path / "ledger.db"
    play_trial(db)
    live()
    page.script("scrollTo(0, 9999)")
    stalled, resume, answer = threading.Event(), threading.Event(), server.status
    monkeypatch.setattr(server, "status", lambda *given: (stalled.set(), resume.wait(60), answer(*given))[-1])
    try:
        stalled.wait(60)
        page.script("(now => Date.now = () => now() + 20_000)(Date.now)")
        page.wait_for("Waiting for the dashboard")
        assert "Live" not in page.texts("header")[0]
        assert "Last updated 20" in page.texts(".stale")[0]
        assert 0 < page.each(".stale", "node.getBoundingClientRect().top")[0] < 100 < page.script("scrollY")

        page.script("window.timeout = AbortSignal.timeout.bind(AbortSignal)")
        page.script("AbortSignal.timeout = () => timeout(patience)")
        page.script("(window.patience = 100, document.dispatchEvent(new Event('visibilitychange')))")
        page.wait_for("slow to answer")
        page.script("window.patience = 60_000")
        play(db, "trial", {"meanwhile": [0.9]}, keep_text=True)
    finally:
        resume.set()
    page.wait_for("Alerts\n34")
    page.wait_for("Live · ")
