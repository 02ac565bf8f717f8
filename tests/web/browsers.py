"""Real browsers, and what the tests do with a page in one."""

import json
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from itertools import count

import websocket
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.support.wait import WebDriverWait

# The page refreshes after seconds. Here it does so at once, and counts the times.
HURRY = """
const later = setTimeout;
window.refreshes = 0;
window.setTimeout = (job, pause) => pause < 3000 ? later(job, pause) : later(() => (refreshes++, job()), 300);
"""


class Page:
    """What works in any browser, given `script` and `get`."""

    def open(self, address, route, expected):
        self.get(f"{address}#{route}")
        self.wait_for(expected)

    def wait(self, condition):
        return WebDriverWait(None, 60, 0.05).until(lambda _: condition(), "the page never got there")

    def wait_for(self, text):
        self.wait(lambda: text in self.text())

    def text(self):
        return self.script("document.body.innerText")

    def each(self, selector, expression):
        return self.script(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(node => {expression})"
        )

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def series(self):
        """Return what the charts have drawn, by name."""
        drawn = "node.querySelector('.xtick') && node.data.map(trace => [trace.name, trace.x, trace.y])"
        plots = self.wait(lambda: all(found := self.each(".plot", drawn)) and found)
        return {name: (x, y) for plot in plots for name, x, y in plot}


class Chromium(Page):
    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.get = driver, downloads, driver.get

    def script(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def sign_in(self, address, token):
        """Open the address that the command prints. Return it without the token, as the page leaves it."""
        self.get(f"{address}?token={token}")
        self.wait_for("Live · ")
        assert token not in self.driver.current_url
        return address

    def node(self, element_id):
        return self.driver.execute_script("return document.getElementById(arguments[0])", element_id)

    def click(self, element_id):
        self.wait(lambda: (node := self.node(element_id)) and node.get_attribute("aria-disabled") != "true")
        self.node(element_id).click()

    def point_at(self, element_id):
        ActionChains(self.driver, duration=0).move_to_element(self.node(element_id)).perform()

    def tap(self, element_id):
        self.wait(lambda: (node := self.node(element_id)) and node.get_attribute("aria-disabled") != "true")
        (box,) = self.each(f"[id={json.dumps(element_id)}]", "node.getBoundingClientRect()")
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind, points in (("touchStart", [point]), ("touchEnd", [])):
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, element_id):
        for _ in range(80):
            if self.script("document.activeElement.id") == element_id:
                return
            self.press(Keys.TAB)
        raise AssertionError(f"the keyboard cannot reach {element_id}")

    def download(self, button, filename):
        self.click(button)
        path = self.downloads / filename
        self.wait(lambda: path.exists() and path.stat().st_size)
        content = path.read_text()
        path.unlink()
        return content

    def refreshed(self):
        """Wait until the page has drawn an answer to a question that it asked after this call."""
        enough = self.script("refreshes") + 2
        self.wait(lambda: self.script("refreshes") >= enough)

    def emulate(self, width, scheme="light", media=""):
        screen = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})

    def complaints(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]


class Firefox(Page):
    """Driven by WebDriver BiDi, which Firefox speaks itself. Debian has no geckodriver."""

    def __init__(self, socket):
        self.socket, self.numbers, self.complaints = socket, count(), []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.context = self.call("browsingContext.getTree")["contexts"][0]["context"]

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.numbers), "method": method, "params": params}))
        while (message := json.loads(self.socket.recv()))["type"] == "event":
            self.complaints.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def get(self, address):
        self.call("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def script(self, expression):
        wrapped, target = f"JSON.stringify(({expression}) ?? null)", {"context": self.context}
        answer = self.call("script.evaluate", expression=wrapped, target=target, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def resize(self, width):
        self.call(
            "browsingContext.setViewport", context=self.context, viewport={"width": width, "height": 700}
        )


def program(name):
    path = shutil.which(name)
    assert path, f"these tests need {name} on PATH: run tests/install-programs.sh"
    return path


@contextmanager
def chromium(downloads):
    options = ChromeOptions()
    options.binary_location = program("chromium")
    # The sandbox refuses to start as root, and the browser opens only this project's page.
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "no-proxy-server"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with Chrome(options, ChromeService(program("chromedriver"))) as driver:
        driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": HURRY})
        yield Chromium(driver, downloads)


@contextmanager
def firefox(profile):
    # The report is a file, so the browser has no need to look up any name.
    (profile / "user.js").write_text(
        'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'
    )
    command = [program("firefox"), "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(
                found[1] for line in process.stderr if (found := re.search(r"ws://127.0.0.1:(\d+)", line))
            )
            options = {"suppress_origin": True, "http_no_proxy": ["127.0.0.1"], "timeout": 60}
            with closing(websocket.create_connection(f"ws://127.0.0.1:{port}/session", **options)) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
