"""The page in real Chromium, as a file and from the server."""

import shutil

import pytest
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.support.wait import WebDriverWait

from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.runs import list_runs
from earlyrisk.web.report import write_report
from tests.fixtures.scripted import play
from tests.web.trial import ODD_ID, WORDS, play_trial


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def open(self, address, route, expected):
        self.driver.get(f"{address}#{route}")
        self.wait_for(expected)

    def wait(self, condition):
        WebDriverWait(self.driver, 60, 0.02, [StaleElementReferenceException]).until(lambda _: condition())

    def wait_for(self, text):
        self.wait(lambda: text in self.script("document.body.innerText"))

    def script(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def texts(self, selector):
        return self.script(f"[...document.querySelectorAll('{selector}')].map(node => node.textContent)")

    def series(self):
        """Return what the charts have drawn, by name."""
        traces = "[...document.querySelectorAll('.plot')].flatMap(plot => plot.data)"
        return {name: (x, y) for name, x, y in self.script(f"{traces}.map(t => [t.name, t.x, t.y])")}

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, element_id):
        for _ in range(60):
            if self.script("document.activeElement.id") == element_id:
                return
            self.press(Keys.TAB)
        raise AssertionError(f"the keyboard cannot reach {element_id}")

    def download(self, button, filename):
        self.tab_to(button)
        self.press(Keys.ENTER)
        path = self.downloads / filename
        self.wait(lambda: path.exists() and path.stat().st_size)
        content = path.read_text()
        path.unlink()
        return content

    def emulate(self, width, scheme):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    assert all(programs), "these tests need chromium and chromedriver on PATH"
    downloads = tmp_path_factory.mktemp("downloads")
    options = ChromeOptions()
    options.binary_location = programs[0]
    # The sandbox refuses to start as root, and the browser opens only this project's page.
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "no-proxy-server"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with Chrome(options, ChromeService(programs[1])) as driver:
        yield Page(driver, downloads)


@pytest.fixture
def page(browser):
    """A script error, a failed request or one that the page's policy blocked fails the test."""
    browser.emulate(1280, "light")
    yield browser
    assert browser.driver.get_log("browser") == []


@pytest.fixture(scope="module", params=["report", "dashboard"])
def address(request, tmp_path_factory, serve):
    folder = tmp_path_factory.mktemp("page")
    db = folder / "ledger.db"
    play_trial(db)
    play_trial(db, "strict", policy="threshold:0.8")
    play(db, "no-labels", {"a": [0.9]})
    play(db, "no-alerts", {"a": [0.1]}, {"a": 1})
    play(db, "no-posts", {}, {"a": 1, "b": 0})
    play(db, "nothing", {})
    if request.param == "dashboard":
        return serve(db)
    engine = open_ledger(db)
    write_report(engine, list_runs(engine), folder / "report.html", with_text=True)
    return (folder / "report.html").as_uri()


def test_the_overview_shows_the_metrics_and_their_charts(page, address):
    page.open(address, "run=trial", "31 of 40 labelled")
    assert dict(zip(page.texts(".tiles dt"), page.texts(".value"), strict=True))["Recall"] == "0.968"
    assert page.texts("tr.baseline th") == ["alert everyone", "never alert"]
    assert len(page.texts(".plot .xaxislayer-above")) == 4
    assert page.series()["True alerts"] == ([1, 2, 3, 4, 5], [6, 6, 7, 6, 5])

    page.tab_to("Data Delays")
    page.press(Keys.ENTER)
    assert page.texts("figure tbody tr:first-child > *") == ["1", "6", "2", "1"]
    assert page.download("SVG Delays", "delays.svg").startswith("<svg")


def test_the_keyboard_leads_from_the_alerts_to_the_evidence_and_all_stays_text(page, address):
    page.open(address, "view=alerts&run=trial", "Page 1 of 2")
    page.tab_to("next")
    page.press(Keys.ENTER)
    page.wait_for("Page 2 of 2")
    assert (len(page.texts("tbody tr")), page.script("document.activeElement.id")) == (8, "next")

    page.driver.find_element("id", "search").send_keys(" üNAL</b> & 100%_ ")
    page.wait(lambda: page.texts("tbody th") == [ODD_ID])
    page.tab_to(f"subject {ODD_ID}")
    page.press(Keys.ENTER)
    page.wait_for("Round 3")
    assert (page.texts("h1 .id"), page.texts("blockquote")) == ([ODD_ID], [f"0.95 {WORDS}"])
    assert page.texts("main b, main i") == []
    series = page.series()
    assert series["Score"] == ([1, 2, 3, 4], [0.1, 0.45, 0.95, 0.3])
    assert series["Alert"] == series["Evidence"] == ([3], [0.95])
    assert {"Threshold", "Depression", "Stress", "Severity"} < series.keys()

    page.driver.back()
    page.wait_for("1 in all")
    assert page.script("document.getElementById('search').value") == " üNAL</b> & 100%_ "


def test_runs_are_compared_and_their_table_saved(page, address):
    page.open(address, "view=compare", "Difference from trial")
    assert "no-labels, nothing" in page.texts(".notice")[0]
    assert "threshold:0.8" in page.texts("td")
    assert "\nstrict,40,31,10,0,21,9," in page.download("CSV", "results.csv")
    assert page.download("LaTeX", "results.tex").startswith(r"\begin{tabular}")


def test_pages_with_little_to_show_say_why(page, address):
    for route, expected in {
        "run=no-labels": "no labels",
        "run=no-alerts": "No alert has been raised",
        "run=no-posts": "never alert",
        "run=nothing": "No post has been assessed",
        "run=nothing&view=alerts": "None so far",
        "run=trial&view=alerts&show=fn": "missed",
        "run=no-posts&view=subject&subject=a": "none of this subject's posts",
        "run=trial&view=subject&subject=quiet1": "Rightly quiet",
        "run=trial&view=subject&subject=nobody": "no such subject",
        "run=trial&view=alerts&page=99": "Page 2 of 2",
        "run=trial&view=alerts&page=x": "Page 1 of 2",
        "run=no-posts&view=overview": "Labelled, with no posts\n2",
        "run=absent": "no such run",
    }.items():
        page.open(address, route, expected)
        assert not any(word in page.texts("main")[0] for word in ("undefined", "NaN", "null"))


def test_a_bar_covers_only_its_own_rounds(page, serve, tmp_path):
    play(tmp_path / "ledger.db", "gaps", {"a": [0.9], "b": [0.1] * 4 + [0.9]})
    page.open(serve(tmp_path / "ledger.db"), "", "Delays")
    first, fifth = page.script("[...document.querySelectorAll('.bars path')].map(bar => bar.getBBox())")
    assert first["width"] < (fifth["x"] - first["x"]) / 4


def test_a_narrow_dark_screen(page, address):
    page.emulate(360, "dark")
    for route, expected in {
        "run=trial": "Ranking by score",
        "run=trial&view=alerts": "Page 1 of 2",
        "run=trial&view=compare": "Difference from",
        "run=trial&view=subject&subject=hit04": "Evidence",
    }.items():
        page.open(address, route, expected)
        assert page.script("document.documentElement.scrollWidth") <= 360
        assert page.script("document.querySelector('h1').offsetHeight") < 40  # one line
    card = "getComputedStyle(document.querySelector('figure')).backgroundColor"
    plot = "document.querySelector('.main-svg').style.backgroundColor"
    assert page.script(card) == page.script(plot) == "rgb(25, 29, 37)"


def test_legends_stay_above_their_charts_when_the_window_widens(page, address):
    page.emulate(360, "light")
    page.open(address, "run=strict", "Ranking by score")
    page.emulate(1280, "light")
    boxes = "[...document.querySelectorAll('.plot %s')].map(node => node.getBoundingClientRect())"
    page.wait(lambda: all(box["width"] > 400 for box in page.script(boxes % ".nsewdrag")))
    for legend, chart in zip(page.script(boxes % ".legend"), page.script(boxes % ".nsewdrag"), strict=True):
        assert legend["bottom"] <= chart["top"]


def test_the_live_page_follows_the_ledger_and_keeps_the_focus(page, serve, tmp_path):
    db = tmp_path / "ledger.db"
    page.open(serve(db), "", "no run yet")
    play(db, "growing", {"a": [0.9]})
    page.wait_for("Delays")
    page.tab_to("Data Delays")
    for i in range(12):
        play(db, "growing", {f"b{i}": [0.1, 0.9]})
    page.wait(lambda: page.series()["Alerts"] == ([1, 2], [1, 12]))
    assert len(page.series()["Posts per second"][0]) == 3
    assert page.script("document.activeElement.id") == "Data Delays"
